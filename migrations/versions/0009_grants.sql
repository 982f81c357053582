-- Every function here locks the account's row before any of its grants or keys.

ALTER TABLE accounts
    ADD suspended boolean NOT NULL DEFAULT false,
    ADD suspension_reason text,
    ADD monthly_millicredits bigint NOT NULL DEFAULT 0 CHECK (monthly_millicredits >= 0),
    ADD next_allowance_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX ON accounts (next_allowance_at) WHERE monthly_millicredits > 0 AND NOT suspended;

-- Keys

-- `spent_millicredits` is the total of the charges since `spent_since`, less their refunds. The
-- first charge of a new period starts it again, so nothing has to run at midnight.
ALTER TABLE api_keys
    ADD name text,
    ADD expires_at timestamptz,
    ADD last_used_at timestamptz,
    ADD budget_millicredits bigint,
    ADD budget_period text NOT NULL DEFAULT 'total' CHECK (budget_period IN ('total', 'day', 'month')),
    ADD spent_millicredits bigint NOT NULL DEFAULT 0,
    ADD spent_since timestamptz NOT NULL DEFAULT 'epoch',
    ADD CONSTRAINT within_budget CHECK (spent_millicredits BETWEEN 0 AND budget_millicredits),
    SET (fillfactor = 50);
CREATE INDEX ON api_keys (account_id);

CREATE TRIGGER forbid_direct_spent_update
    BEFORE UPDATE OF spent_millicredits, spent_since, budget_period ON api_keys
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a charge moves what a key has spent');

-- `key_id` is not a foreign key, because a charge outlives its key.
ALTER TABLE charges ADD key_id text, ADD tag text;

DROP TRIGGER protect_immutable_columns ON charges;
CREATE TRIGGER protect_immutable_columns
    BEFORE DELETE OR UPDATE OF id, account_id, key_id, page_count, unit_price_millicredits,
        price_millicredits, format, provider, created_at ON charges
    FOR EACH STATEMENT EXECUTE FUNCTION forbid('a charge keeps its terms');

CREATE FUNCTION period_start(period text, moment timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT CASE period WHEN 'total' THEN 'epoch' ELSE date_trunc(period, moment, 'UTC') END
$$;

CREATE FUNCTION key_spent(api_key api_keys, moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN api_key.spent_since >= period_start(api_key.budget_period, moment)
                THEN api_key.spent_millicredits ELSE 0 END
$$;

CREATE OR REPLACE FUNCTION post_ledger_entry() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    moved record := charge_movement(NEW);
BEGIN
    INSERT INTO ledger_entries (account_id, kind, amount_millicredits, charge_id, reason)
        VALUES (NEW.account_id, moved.kind,
                CASE moved.kind WHEN 'charge' THEN -moved.millicredits ELSE moved.millicredits END,
                NEW.id, moved.reason);
    IF NEW.key_id IS NULL THEN
        RETURN NULL;
    ELSIF moved.kind = 'charge' THEN
        UPDATE api_keys k
            SET spent_millicredits = key_spent(k, NEW.created_at) + moved.millicredits,
                spent_since = greatest(spent_since, period_start(budget_period, NEW.created_at))
            WHERE id = NEW.key_id AND account_id = NEW.account_id;
        IF NOT FOUND THEN
            RAISE foreign_key_violation USING MESSAGE = 'a charge needs a key of its own account';
        END IF;
    ELSE
        -- A refund of an earlier period's charge does not add to this period's budget.
        UPDATE api_keys SET spent_millicredits = spent_millicredits - moved.millicredits
            WHERE id = NEW.key_id AND spent_since <= NEW.created_at;
    END IF;
    RETURN NULL;
END $$;

-- Grants

-- `category` and `expires_at` are the terms of the grant that an entry makes. `grant_id` names the
-- grant that a negative entry takes from first.
ALTER TABLE ledger_entries
    ADD category text,
    ADD expires_at timestamptz,
    ADD grant_id bigint,
    DROP CONSTRAINT amount_fits_kind,
    ADD CONSTRAINT amount_fits_kind CHECK (CASE kind
        WHEN 'grant' THEN amount_millicredits > 0 AND charge_id IS NULL
        WHEN 'adjustment' THEN amount_millicredits <> 0 AND charge_id IS NULL
        WHEN 'charge' THEN amount_millicredits <= 0 AND charge_id IS NOT NULL
        WHEN 'refund' THEN amount_millicredits >= 0 AND charge_id IS NOT NULL
        WHEN 'expiry' THEN amount_millicredits < 0 AND charge_id IS NULL
        ELSE false END);

-- A grant has the id of the entry that made it. The indexes test `has_credits` and not the amount,
-- so that a charge updates the row without touching them, and used-up grants drop out of them.
CREATE TABLE grants (
    id bigint PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES accounts,
    category text NOT NULL CHECK (category IN ('paid', 'promotional')),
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

-- The caller holds the account's lock.
CREATE FUNCTION expire_grants(account bigint, moment timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    expired record;
BEGIN
    FOR expired IN SELECT id, remaining_millicredits FROM grants
        WHERE account_id = account AND has_credits AND expires_at <= moment ORDER BY expires_at
    LOOP
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, grant_id)
            VALUES (account, 'expiry', -expired.remaining_millicredits, expired.id);
    END LOOP;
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
    SELECT a.suspended, a.monthly_millicredits, a.next_allowance_at INTO STRICT locked
        FROM accounts a WHERE a.id = account FOR NO KEY UPDATE;
    suspended := locked.suspended;
    moment := clock_timestamp();
    -- The allowance comes first, so that the turn of the month sends no false `balance.low`.
    IF locked.monthly_millicredits > 0 AND locked.next_allowance_at <= moment AND NOT suspended THEN
        month := date_trunc('month', moment AT TIME ZONE 'UTC');
        month_end := (month + interval '1 month') AT TIME ZONE 'UTC';
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, reason, category, expires_at)
            VALUES (account, 'grant', locked.monthly_millicredits, 'monthly_allowance',
                    'promotional', month_end)
            RETURNING id INTO made;
        UPDATE grants SET allowance_month = month WHERE id = made;
        UPDATE accounts SET next_allowance_at = month_end WHERE id = account;
    END IF;
    PERFORM expire_grants(account, moment);
    SELECT a.balance_millicredits INTO balance_millicredits FROM accounts a WHERE a.id = account;
END $$;

CREATE FUNCTION start_allowance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM refresh_grants(NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER start_allowance AFTER INSERT OR UPDATE OF monthly_millicredits, suspended ON accounts
    FOR EACH ROW WHEN (NEW.monthly_millicredits > 0) EXECUTE FUNCTION start_allowance();

-- The request path

CREATE OR REPLACE FUNCTION update_balance() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    is_suspended boolean;
BEGIN
    UPDATE accounts SET balance_millicredits = balance_millicredits + NEW.amount_millicredits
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

-- No row for an unknown or revoked key. An admin key has a null `id`.
CREATE FUNCTION authenticate(key_hash bytea)
RETURNS TABLE (id bigint, name text, balance_millicredits bigint, price_millicredits bigint,
               concurrency integer, suspended boolean, key_id text, is_expired boolean)
LANGUAGE plpgsql AS $$
DECLARE
    used_at timestamptz;
BEGIN
    SELECT a.id, a.name,
           a.balance_millicredits - (SELECT coalesce(sum(g.remaining_millicredits), 0) FROM grants g
                                     WHERE g.account_id = a.id AND g.has_credits AND g.expires_at <= now()),
           a.price_millicredits, a.concurrency, a.suspended, k.id,
           coalesce(k.expires_at <= now(), false), k.last_used_at
        INTO id, name, balance_millicredits, price_millicredits, concurrency, suspended, key_id,
             is_expired, used_at
        FROM api_keys k LEFT JOIN accounts a ON a.id = k.account_id
        WHERE k.hash = key_hash AND k.revoked_at IS NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- At most one write a minute, which never waits for a charge that holds the row.
    IF NOT is_expired AND (used_at > now() - interval '1 minute') IS NOT TRUE THEN
        UPDATE api_keys k SET last_used_at = now() WHERE k.id = (
            SELECT free.id FROM api_keys free WHERE free.id = key_id FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN NEXT;
END $$;

DROP FUNCTION take_lease;
CREATE FUNCTION take_lease(key_hash bytea, lease_id uuid, term interval)
RETURNS TABLE (id bigint, name text, balance_millicredits bigint, price_millicredits bigint,
               concurrency integer, suspended boolean, key_id text, is_expired boolean,
               granted boolean)
LANGUAGE plpgsql AS $$
BEGIN
    -- A lease is not money. It waits neither for the disk nor for the account's row.
    SET LOCAL synchronous_commit = off;
    SELECT * FROM authenticate(key_hash)
        INTO id, name, balance_millicredits, price_millicredits, concurrency, suspended, key_id,
             is_expired;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock(id);
    INSERT INTO leases SELECT lease_id, take_lease.id, clock_timestamp() + term
        WHERE NOT is_expired
            AND concurrency > (SELECT count(*) FROM leases l
                               WHERE l.account_id = take_lease.id AND l.expires_at > clock_timestamp());
    granted := FOUND;
    RETURN NEXT;
END $$;

DROP FUNCTION open_charge;
CREATE FUNCTION open_charge(
    new_id uuid, account bigint, pages integer, unit_price bigint, cap bigint,
    document_format text, provider_name text, term interval, request_key text,
    request_fingerprint bytea, waste_allowance integer, new_hash bytea DEFAULT NULL,
    replay_window interval DEFAULT '0', api_key_id text DEFAULT NULL, new_tag text DEFAULT NULL,
    OUT outcome text, OUT balance_millicredits bigint, OUT earlier_id uuid, OUT earlier_result bytea,
    OUT earlier_unread_pages integer[], OUT wait interval, OUT budget_left_millicredits bigint)
LANGUAGE plpgsql AS $$
DECLARE
    price bigint := pages * unit_price;
    locked record := refresh_grants(account);
BEGIN
    balance_millicredits := locked.balance_millicredits;

    -- A replay comes first, because it is owed whatever the balance and the price are by now.
    IF request_key IS NOT NULL THEN
        SELECT CASE WHEN k.fingerprint <> request_fingerprint THEN 'idempotency_key_reused'
                    WHEN c.state = 'open' THEN 'request_in_progress'
                    WHEN r.body IS NULL THEN 'result_gone'
                    ELSE 'replayed' END, c.id, r.body, c.unread_pages
            INTO outcome, earlier_id, earlier_result, earlier_unread_pages
            FROM idempotency_keys k
            JOIN charges c ON c.id = k.charge_id
            LEFT JOIN results r ON r.charge_id = c.id
            WHERE k.account_id = account AND k.key = request_key
                AND (c.state = 'open' OR r.expires_at > now());
    ELSIF replay_window > '0' THEN
        -- Requests with keys of their own can share a hash. A result is preferred to a wait.
        SELECT CASE c.state WHEN 'open' THEN 'request_in_progress' ELSE 'replayed' END,
               c.id, r.body, c.unread_pages
            INTO outcome, earlier_id, earlier_result, earlier_unread_pages
            FROM idempotency_keys k
            JOIN charges c ON c.id = k.charge_id
            LEFT JOIN results r ON r.charge_id = c.id
            WHERE k.request_hash = new_hash AND c.account_id = account
                AND (c.state = 'open' OR (c.closed_at > now() - replay_window
                                          AND r.body IS NOT NULL AND r.expires_at > now()))
            ORDER BY c.closed_at DESC NULLS LAST LIMIT 1;
    END IF;
    IF outcome = 'replayed' THEN
        PERFORM mark_fetched(earlier_id);
    END IF;
    IF outcome IS NOT NULL THEN
        RETURN;
    END IF;

    -- The key is checked again, because it may have been stopped during a long upload.
    IF api_key_id IS NOT NULL THEN
        SELECT k.budget_millicredits - key_spent(k, locked.moment) INTO budget_left_millicredits
            FROM api_keys k WHERE k.id = api_key_id AND k.revoked_at IS NULL
                AND (k.expires_at <= locked.moment) IS NOT TRUE;
        IF NOT FOUND THEN
            outcome := 'unauthorized';
            RETURN;
        END IF;
    END IF;

    wait := waste_wait(account, waste_allowance);
    outcome := CASE WHEN locked.suspended THEN 'account_suspended'
                    WHEN price > cap THEN 'price_above_cap'
                    WHEN price > budget_left_millicredits THEN 'key_budget_exceeded'
                    WHEN price > balance_millicredits THEN 'insufficient_credits'
                    WHEN wait IS NOT NULL THEN 'too_many_requests'
                    ELSE 'charged' END;
    IF outcome <> 'charged' THEN
        RETURN;
    END IF;

    -- Dated under the lock, so that it falls in the period whose budget was checked.
    INSERT INTO charges (id, account_id, key_id, tag, page_count, unit_price_millicredits,
                         price_millicredits, format, provider, created_at, expires_at)
        VALUES (new_id, account, api_key_id, new_tag, pages, unit_price,
                price, document_format, provider_name, locked.moment, clock_timestamp() + term);
    balance_millicredits := balance_millicredits - price;
    IF request_fingerprint IS NOT NULL THEN
        INSERT INTO idempotency_keys (account_id, key, fingerprint, request_hash, charge_id)
            VALUES (account, request_key, request_fingerprint, new_hash, new_id)
            ON CONFLICT (account_id, key) WHERE key IS NOT NULL
            DO UPDATE SET fingerprint = request_fingerprint, request_hash = new_hash, charge_id = new_id;
    END IF;
END $$;
