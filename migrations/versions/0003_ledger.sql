-- Grants hold an account's credits, and each ledger entry is allocated to them.

-- A function stays compiled, but a CHECK's own expression is parsed again for every entry.
CREATE FUNCTION amount_fits_kind(kind text, amount bigint, charge uuid) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN CASE kind
        WHEN 'grant' THEN amount > 0 AND charge IS NULL
        WHEN 'adjustment' THEN amount <> 0
        WHEN 'charge' THEN amount <= 0 AND charge IS NOT NULL
        WHEN 'refund' THEN amount >= 0 AND charge IS NOT NULL
        WHEN 'expiry' THEN amount < 0 AND charge IS NULL
        ELSE false END;
END $$;

-- `category` and `expires_at` are the terms of the grant that an entry makes. `grant_id` names the
-- grant that a negative entry takes from first.
ALTER TABLE ledger_entries
    ADD category text,
    ADD expires_at timestamptz,
    ADD grant_id bigint,
    DROP CONSTRAINT amount_fits_kind,
    ADD CONSTRAINT amount_fits_kind CHECK (amount_fits_kind(kind, amount_millicredits, charge_id));

CREATE DOMAIN grant_category AS text CHECK (VALUE IN ('paid', 'promotional'));

-- A grant has the id of the entry that made it. The indexes test `has_credits` and not the amount,
-- so that a charge updates the row without touching them, and used-up grants drop out of them.
CREATE TABLE grants (
    id bigint PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES accounts,
    category grant_category NOT NULL,
    amount_millicredits bigint NOT NULL,
    remaining_millicredits bigint NOT NULL,
    has_credits boolean NOT NULL GENERATED ALWAYS AS (remaining_millicredits > 0) STORED,
    expires_at timestamptz,
    allowance_month date,
    created_at timestamptz NOT NULL,
    CONSTRAINT within_grant CHECK (remaining_millicredits BETWEEN 0 AND amount_millicredits)
) WITH (fillfactor = 50);
CREATE INDEX grants_in_spending_order ON grants (account_id, expires_at, category DESC, id)
    WHERE has_credits;
CREATE INDEX ON grants (expires_at) WHERE has_credits AND expires_at IS NOT NULL;
CREATE UNIQUE INDEX one_allowance_per_month ON grants (account_id, allowance_month)
    WHERE allowance_month IS NOT NULL;

-- What each entry added to or took from each grant. An entry's rows add up to its amount, and a
-- grant's to what it has left. Only `allocate_entry` writes them, so every charge is spared the
-- cost of two foreign keys.
CREATE TABLE allocations (
    entry_id bigint NOT NULL,
    grant_id bigint NOT NULL,
    amount_millicredits bigint NOT NULL,
    PRIMARY KEY (entry_id, grant_id)
);

-- An account's whole history becomes one paid grant, to which its open charges are refunded.
INSERT INTO grants (id, account_id, category, amount_millicredits, remaining_millicredits, created_at)
    SELECT min(e.id), a.id, 'paid', sum(e.amount_millicredits), a.balance_millicredits, min(e.created_at)
    FROM accounts a JOIN ledger_entries e ON e.account_id = a.id
    WHERE e.amount_millicredits > 0 AND e.kind <> 'refund' GROUP BY a.id;
INSERT INTO allocations
    SELECT e.id, g.id, e.amount_millicredits FROM ledger_entries e JOIN grants g USING (account_id)
    WHERE e.amount_millicredits <> 0;

CREATE TRIGGER forbid_direct_write
    BEFORE INSERT OR DELETE OR TRUNCATE OR UPDATE OF id, account_id, category, amount_millicredits,
        remaining_millicredits, expires_at ON grants
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a ledger entry changes a grant');
CREATE TRIGGER forbid_direct_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON allocations
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a ledger entry writes its allocations');

CREATE OR REPLACE FUNCTION update_balance() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    is_suspended boolean;
BEGIN
    UPDATE accounts SET balance_millicredits = balance_millicredits + NEW.amount_millicredits,
                        low_balance_sent = low_balance_sent AND NEW.kind <> 'grant'
        WHERE id = NEW.account_id
        RETURNING balance_millicredits, suspended
        INTO STRICT NEW.balance_after_millicredits, is_suspended;
    IF is_suspended AND NEW.kind = 'charge' THEN
        RAISE check_violation USING MESSAGE = 'a suspended account is not charged';
    END IF;
    -- Left to the index, ON CONFLICT DO NOTHING would drop the entry and keep the movement.
    IF NEW.reference IS NOT NULL THEN
        PERFORM FROM ledger_entries WHERE account_id = NEW.account_id AND reference = NEW.reference;
        IF FOUND THEN
            RAISE unique_violation USING MESSAGE = 'a reference is applied once';
        END IF;
    END IF;
    -- Drawn under the account's lock, so an account's ids commit in order and paging skips none.
    NEW.id := nextval('ledger_entry_ids');
    NEW.created_at := clock_timestamp();
    RETURN NEW;
END $$;

-- Returns what has left the balance. The caller holds the account's lock.
CREATE FUNCTION expire_grants(account bigint, moment timestamptz) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    expired record;
    total bigint := 0;
BEGIN
    FOR expired IN SELECT id, remaining_millicredits FROM grants
        WHERE account_id = account AND has_credits AND expires_at <= moment ORDER BY expires_at
    LOOP
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, grant_id)
            VALUES (account, 'expiry', -expired.remaining_millicredits, expired.id);
        total := total + expired.remaining_millicredits;
    END LOOP;
    RETURN total;
END $$;

CREATE FUNCTION allocate_entry() RETURNS trigger LANGUAGE plpgsql AS $$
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

CREATE TRIGGER allocate_entry AFTER INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.amount_millicredits <> 0) EXECUTE FUNCTION allocate_entry();

-- Monthly allowances

ALTER TABLE accounts
    ADD monthly_millicredits bigint NOT NULL DEFAULT 0 CHECK (monthly_millicredits >= 0),
    ADD next_allowance_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX ON accounts (next_allowance_at) WHERE monthly_millicredits > 0 AND NOT suspended;

-- Locks the account, makes this month's allowance if it is due, and removes expired credits. A
-- month that passed with no server running gets no allowance, since it would have expired unused.
CREATE FUNCTION refresh_grants(account bigint, OUT balance_millicredits bigint,
                               OUT suspended boolean, OUT moment timestamptz)
LANGUAGE plpgsql AS $$
DECLARE
    locked record;
    month timestamp;
    month_end timestamptz;
    made bigint;
BEGIN
    SELECT a.balance_millicredits, a.suspended, a.monthly_millicredits, a.next_allowance_at
        INTO STRICT locked FROM accounts a WHERE a.id = account FOR NO KEY UPDATE;
    balance_millicredits := locked.balance_millicredits;
    suspended := locked.suspended;
    moment := clock_timestamp();
    -- The allowance comes first, so that the turn of the month sends no false `balance.low`.
    IF locked.monthly_millicredits > 0 AND locked.next_allowance_at <= moment AND NOT suspended THEN
        month := date_trunc('month', moment AT TIME ZONE 'UTC');
        month_end := (month + interval '1 month') AT TIME ZONE 'UTC';
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, reason, category, expires_at)
            VALUES (account, 'grant', locked.monthly_millicredits, 'monthly_allowance',
                    'promotional', month_end)
            RETURNING id, balance_after_millicredits INTO made, balance_millicredits;
        UPDATE grants SET allowance_month = month WHERE id = made;
        UPDATE accounts SET next_allowance_at = month_end WHERE id = account;
    END IF;
    balance_millicredits := balance_millicredits - expire_grants(account, moment);
END $$;

CREATE FUNCTION start_allowance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM refresh_grants(NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER start_allowance AFTER INSERT OR UPDATE OF monthly_millicredits, suspended ON accounts
    FOR EACH ROW WHEN (NEW.monthly_millicredits > 0) EXECUTE FUNCTION start_allowance();

-- Crediting back. `one_entry_of_a_kind_per_charge` already allows only one adjustment for a charge.

DROP TRIGGER written_by_charge ON ledger_entries;
CREATE TRIGGER forbid_direct_charge_entry BEFORE INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.charge_id IS NOT NULL AND NEW.kind <> 'adjustment' AND pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a charge writes its entries');

CREATE FUNCTION check_credit_back() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM charges WHERE id = NEW.charge_id AND account_id = NEW.account_id AND state = 'settled'
        AND (page_count - cardinality(unread_pages)) * unit_price_millicredits = NEW.amount_millicredits;
    IF NOT FOUND THEN
        RAISE check_violation USING MESSAGE = 'a credit gives back what was paid for a settled charge';
    END IF;
    -- Left to the index, ON CONFLICT DO NOTHING would drop the entry and keep the movement.
    PERFORM FROM accounts WHERE id = NEW.account_id FOR NO KEY UPDATE;
    PERFORM FROM ledger_entries WHERE charge_id = NEW.charge_id AND kind = 'adjustment';
    IF FOUND THEN
        RAISE unique_violation USING MESSAGE = 'a charge is credited back once';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER check_credit_back BEFORE INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.kind = 'adjustment' AND NEW.charge_id IS NOT NULL)
    EXECUTE FUNCTION check_credit_back();
