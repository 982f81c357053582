-- Moves the credits of a top-up whose money went back. billing/payments/reconcile.py explains it.
-- Whoever calls one of these functions holds the account's lock.

-- True while the suspension is one that a shortfall made, and the operator has not taken it over.
ALTER TABLE accounts ADD suspended_for_shortfall boolean NOT NULL DEFAULT false;

-- A charge that was open at this time can still give back some of what was waived.
ALTER TABLE topups ADD waived_at timestamptz;
CREATE INDEX topups_with_waivers ON topups (account_id) WHERE waived_millicredits > 0;

-- One statement, so that the entry's triggers already see which top-up it belongs to.
CREATE FUNCTION post_topup_entry(topup uuid, entry_kind text, entry_amount bigint, entry_reason text,
                                 from_grant bigint DEFAULT NULL)
RETURNS void LANGUAGE sql AS $$
    WITH entry AS (
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, reason, reference, grant_id)
        SELECT account_id, entry_kind, entry_amount, entry_reason,
               CASE entry_kind WHEN 'grant' THEN 'topup:' || id END, from_grant
        FROM topups WHERE id = topup RETURNING account_id, id)
    INSERT INTO topup_entries SELECT account_id, id, topup FROM entry
$$;

-- Collecting

-- The credits that can make up for a top-up's money: paid ones, and for real money no test ones.
CREATE FUNCTION collectible_grants(topup topups)
RETURNS TABLE (id bigint, remaining_millicredits bigint, expires_at timestamptz, is_own boolean)
LANGUAGE sql STABLE AS $$
    SELECT g.id, g.remaining_millicredits, g.expires_at, (origin.id = topup.id) IS TRUE
    FROM grants g
    LEFT JOIN topup_entries link ON (link.account_id, link.entry_id) = (g.account_id, g.id)
    LEFT JOIN topups origin ON origin.id = link.topup_id
    WHERE g.account_id = topup.account_id AND g.has_credits AND g.category = 'paid'
        AND (g.expires_at <= now()) IS NOT TRUE
        AND (topup.mode = 'live' AND origin.mode = 'test') IS NOT TRUE
$$;

-- Each top-up's own credits pay for it first. Then the oldest shortfall is paid first.
CREATE FUNCTION collect_shortfalls(account bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    due record;
BEGIN
    LOOP
        SELECT t.id AS topup_id, g.id AS grant_id,
               least(t.shortfall_millicredits, g.remaining_millicredits) AS amount
            INTO due FROM topups t, collectible_grants(t) g
            WHERE t.account_id = account AND t.shortfall_millicredits > 0
            ORDER BY g.is_own DESC, t.created_at, g.expires_at, g.id LIMIT 1;
        EXIT WHEN NOT FOUND;
        UPDATE topups SET shortfall_millicredits = shortfall_millicredits - due.amount,
                          taken_millicredits = taken_millicredits + due.amount
            WHERE id = due.topup_id;
        PERFORM post_topup_entry(due.topup_id, 'adjustment', -due.amount, 'topup_reversed', due.grant_id);
    END LOOP;
    UPDATE accounts SET suspended = false, suspension_reason = NULL, suspended_for_shortfall = false
        WHERE id = account AND suspended_for_shortfall
            AND NOT EXISTS (SELECT FROM topups WHERE account_id = account AND shortfall_millicredits > 0);
END $$;

-- A waiver is for credits that were spent, which those of a refunded charge never were. So it makes
-- no difference whether the refund comes before the waiver or after it.
CREATE FUNCTION reduce_waivers(refund ledger_entries) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    returned allocations;
    due record;
BEGIN
    FOR returned IN SELECT * FROM allocations WHERE entry_id = refund.id ORDER BY grant_id LOOP
        WHILE returned.amount_millicredits > 0 LOOP
            SELECT t.id AS topup_id,
                   least(t.waived_millicredits, g.remaining_millicredits, returned.amount_millicredits)
                       AS amount
                INTO due FROM topups t, collectible_grants(t) g
                WHERE t.account_id = refund.account_id AND t.waived_millicredits > 0
                    AND t.waived_at >= (SELECT created_at FROM charges WHERE id = refund.charge_id)
                    AND g.id = returned.grant_id
                ORDER BY t.created_at LIMIT 1;
            EXIT WHEN NOT FOUND;
            UPDATE topups SET waived_millicredits = waived_millicredits - due.amount,
                              taken_millicredits = taken_millicredits + due.amount
                WHERE id = due.topup_id;
            PERFORM post_topup_entry(due.topup_id, 'adjustment', -due.amount, 'topup_reversed',
                                     returned.grant_id);
            returned.amount_millicredits := returned.amount_millicredits - due.amount;
        END LOOP;
    END LOOP;
END $$;

CREATE FUNCTION collect_added_credits() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.kind = 'refund' THEN
        PERFORM reduce_waivers(NEW);
    END IF;
    PERFORM collect_shortfalls(NEW.account_id);
    RETURN NULL;
END $$;

-- Triggers run in the order of their names, so this one follows `allocate_entry`.
CREATE TRIGGER collect_added_credits AFTER INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.amount_millicredits > 0) EXECUTE FUNCTION collect_added_credits();

-- Restoring

-- Credits go back to the grants that they were taken from, and so keep their category and expiry.
-- The top-up's own come last, as if less had been reversed in the first place.
CREATE FUNCTION restore_credits(topup uuid, amount bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    source record;
BEGIN
    FOR source IN SELECT g.id, -sum(a.amount_millicredits)::bigint AS taken
        FROM topup_entries link JOIN allocations a USING (entry_id) JOIN grants g ON g.id = a.grant_id
        WHERE link.topup_id = topup AND a.entry_id <> a.grant_id
        GROUP BY g.id HAVING sum(a.amount_millicredits) < 0
        ORDER BY g.id IN (SELECT entry_id FROM topup_entries WHERE topup_id = topup),
                 g.expires_at DESC, g.id DESC
    LOOP
        EXIT WHEN amount = 0;
        PERFORM post_topup_entry(topup, 'adjustment', least(amount, source.taken), 'topup_restored',
                                 source.id);
        amount := amount - least(amount, source.taken);
    END LOOP;
END $$;

-- A positive entry that has a `grant_id` adds to that grant, and makes none.
CREATE OR REPLACE FUNCTION allocate_entry() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    rest bigint := abs(NEW.amount_millicredits);
    source record;
    part bigint;
BEGIN
    IF NEW.kind = 'refund' THEN
        -- What was spent last returns first, as if the refunded pages had never been charged.
        FOR source IN SELECT g.id, -a.amount_millicredits AS taken
            FROM ledger_entries e JOIN allocations a ON a.entry_id = e.id JOIN grants g ON g.id = a.grant_id
            WHERE e.charge_id = NEW.charge_id AND e.kind = 'charge'
            ORDER BY g.expires_at DESC, g.category, g.id DESC
        LOOP
            part := least(rest, source.taken);
            UPDATE grants SET remaining_millicredits = remaining_millicredits + part WHERE id = source.id;
            INSERT INTO allocations VALUES (NEW.id, source.id, part);
            rest := rest - part;
            EXIT WHEN rest = 0;
        END LOOP;
        PERFORM expire_grants(NEW.account_id, clock_timestamp());
    ELSIF NEW.kind = 'expiry' THEN
        UPDATE grants SET remaining_millicredits = 0
            WHERE id = NEW.grant_id AND account_id = NEW.account_id
                AND remaining_millicredits = rest AND expires_at <= NEW.created_at;
        IF NOT FOUND THEN
            RAISE check_violation USING MESSAGE = 'an expiry takes what is left of an expired grant';
        END IF;
        INSERT INTO allocations VALUES (NEW.id, NEW.grant_id, -rest);
    ELSIF NEW.amount_millicredits > 0 AND NEW.grant_id IS NOT NULL THEN
        UPDATE grants SET remaining_millicredits = remaining_millicredits + rest
            WHERE id = NEW.grant_id AND account_id = NEW.account_id;
        IF NOT FOUND THEN
            RAISE check_violation USING MESSAGE = 'credits are restored to a grant of their account';
        END IF;
        INSERT INTO allocations VALUES (NEW.id, NEW.grant_id, rest);
        PERFORM expire_grants(NEW.account_id, clock_timestamp());
    ELSIF NEW.amount_millicredits > 0 THEN
        INSERT INTO grants (id, account_id, category, amount_millicredits, remaining_millicredits,
                            expires_at, created_at)
            VALUES (NEW.id, NEW.account_id, coalesce(NEW.category, 'paid'), rest, rest,
                    NEW.expires_at, NEW.created_at);
        INSERT INTO allocations VALUES (NEW.id, NEW.id, rest);
    ELSE
        -- The test is against the transaction's start, so a grant that outlasted `refresh_grants`
        -- earlier in the transaction cannot expire between the check of the balance and here.
        WHILE rest > 0 LOOP
            IF NEW.grant_id IS NOT NULL THEN
                SELECT id, remaining_millicredits INTO source FROM grants
                    WHERE id = NEW.grant_id AND account_id = NEW.account_id AND has_credits
                        AND (expires_at <= now()) IS NOT TRUE;
            END IF;
            IF NEW.grant_id IS NULL OR NOT FOUND THEN
                SELECT id, remaining_millicredits INTO source FROM grants
                    WHERE account_id = NEW.account_id AND has_credits
                        AND (expires_at <= now()) IS NOT TRUE
                    ORDER BY expires_at, category DESC, id LIMIT 1;
            END IF;
            IF NOT FOUND THEN
                RAISE check_violation USING MESSAGE = 'expired credits cannot be spent';
            END IF;
            part := least(rest, source.remaining_millicredits);
            UPDATE grants SET remaining_millicredits = remaining_millicredits - part WHERE id = source.id;
            INSERT INTO allocations VALUES (NEW.id, source.id, -part);
            rest := rest - part;
        END LOOP;
    END IF;
    RETURN NULL;
END $$;

-- What earlier versions stored

UPDATE accounts SET suspended_for_shortfall = true
    WHERE suspended AND suspension_reason = 'A top-up was refunded or disputed after its credits were spent.';

-- A waiver's time was not recorded. It followed the top-up's entries, and the charges that spent it.
UPDATE topups t SET waived_at = (
        SELECT max(e.created_at) FROM ledger_entries e
        WHERE e.account_id = t.account_id AND e.kind <> 'refund' AND e.id IN (
            SELECT link.entry_id FROM topup_entries link WHERE link.topup_id = t.id
            UNION ALL SELECT a.entry_id FROM topup_entries link
                JOIN allocations a ON a.grant_id = link.entry_id WHERE link.topup_id = t.id))
    WHERE waived_millicredits > 0;

SELECT collect_shortfalls(id) FROM accounts
    WHERE id IN (SELECT account_id FROM topups WHERE shortfall_millicredits > 0) FOR NO KEY UPDATE;

-- A table cannot be altered, as a later part of this transaction may want, while its checks are pending.
SET CONSTRAINTS check_topup_entries IMMEDIATE;
SET CONSTRAINTS check_topup_entries DEFERRED;
