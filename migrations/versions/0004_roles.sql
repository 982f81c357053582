-- Keys that customers manage: roles, rotation, and the operator's limits. accounts/limits.py explains those.

CREATE DOMAIN key_role AS text CHECK (VALUE IN ('owner', 'member', 'restricted'));

-- `makers` holds the keys whose limits from the operator this one shares: the key that made it, that
-- key's makers, and a limited key that it replaces. `created_by` is null for the operator's keys.
-- `delegated_millicredits` is what the keys that have this one among their makers have spent since
-- `spent_since`. `first_hash` is set by the first rotation, so that retries are still recognized.
ALTER TABLE api_keys
    ADD role key_role NOT NULL DEFAULT 'member',
    ADD created_by text,
    ADD makers text[] NOT NULL DEFAULT '{}',
    ADD operator_budget_millicredits bigint,
    ADD operator_expires_at timestamptz,
    ADD delegated_millicredits bigint NOT NULL DEFAULT 0 CHECK (delegated_millicredits >= 0),
    ADD rotated_at timestamptz,
    ADD first_hash bytea;
UPDATE api_keys SET operator_budget_millicredits = budget_millicredits, operator_expires_at = expires_at;

CREATE TRIGGER forbid_direct_delegated_update BEFORE UPDATE OF delegated_millicredits, makers ON api_keys
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a charge moves what a key has spent');

-- The secrets that a rotation replaced, each of which works until `ends_at`.
CREATE TABLE rotated_keys (
    hash bytea PRIMARY KEY,
    key_id text NOT NULL REFERENCES api_keys ON DELETE CASCADE,
    ends_at timestamptz NOT NULL
);
CREATE INDEX ON rotated_keys (key_id);

-- What a restricted key sees

-- Null for a file that was uploaded before keys were recorded.
ALTER TABLE files ADD key_id text;

-- A restricted key has idempotency keys of its own. The other keys share those with an empty `scope`.
ALTER TABLE idempotency_keys ADD scope text NOT NULL DEFAULT '';
DROP INDEX one_charge_per_key;
CREATE UNIQUE INDEX one_charge_per_key ON idempotency_keys (account_id, key, scope) WHERE key IS NOT NULL;

-- Budgets

CREATE FUNCTION key_delegated(api_key api_keys, moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN api_key.spent_since >= period_start(api_key.budget_period, moment)
                THEN api_key.delegated_millicredits ELSE 0 END
$$;

CREATE FUNCTION operator_budget_left(api_key api_keys, moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT api_key.operator_budget_millicredits - key_spent(api_key, moment) - key_delegated(api_key, moment)
$$;

-- The least that is left of the key's own budget, and of the operator's for it and for its makers.
-- Null if there is none.
CREATE FUNCTION key_budget_left(api_key api_keys, moment timestamptz) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    remaining bigint := least(api_key.budget_millicredits - key_spent(api_key, moment),
                              operator_budget_left(api_key, moment));
BEGIN
    IF api_key.makers <> '{}' THEN
        remaining := least(remaining, (SELECT min(operator_budget_left(m, moment)) FROM api_keys m
                                       WHERE m.id = ANY (api_key.makers)));
    END IF;
    RETURN CASE WHEN remaining < 0 THEN 0 ELSE remaining END;
END $$;

-- Authentication

DROP FUNCTION authenticate, take_lease;

-- No row for an unknown or revoked key. An admin key has a null `id`.
CREATE FUNCTION authenticate(key_hash bytea)
RETURNS TABLE (id bigint, name text, balance_millicredits bigint, price_millicredits bigint,
               model_price_millicredits bigint, extraction_price_millicredits bigint,
               concurrency integer, suspended boolean, key_id text, is_expired boolean,
               role text, first_hash bytea)
LANGUAGE plpgsql AS $$
DECLARE
    grace_ends_at timestamptz;
    api_key api_keys;
BEGIN
    SELECT * INTO api_key FROM api_keys k WHERE k.hash = key_hash;
    IF NOT FOUND THEN
        SELECT r.key_id, r.ends_at INTO key_id, grace_ends_at FROM rotated_keys r WHERE r.hash = key_hash;
        SELECT * INTO api_key FROM api_keys k WHERE k.id = key_id;
    END IF;
    IF NOT FOUND OR api_key.revoked_at IS NOT NULL THEN
        RETURN;
    END IF;
    key_id := api_key.id;
    is_expired := coalesce(least(api_key.expires_at, grace_ends_at) <= now(), false);
    role := api_key.role;
    first_hash := coalesce(api_key.first_hash, key_hash);
    SELECT a.id, a.name,
           a.balance_millicredits - (SELECT coalesce(sum(g.remaining_millicredits), 0) FROM grants g
                                     WHERE g.account_id = a.id AND g.has_credits AND g.expires_at <= now()),
           a.price_millicredits, a.model_price_millicredits, a.extraction_price_millicredits,
           a.concurrency, a.suspended
        INTO id, name, balance_millicredits, price_millicredits, model_price_millicredits,
             extraction_price_millicredits, concurrency, suspended
        FROM accounts a WHERE a.id = api_key.account_id;
    -- At most one write a minute, which never waits for a charge that holds the row.
    IF NOT is_expired AND (api_key.last_used_at > now() - interval '1 minute') IS NOT TRUE THEN
        UPDATE api_keys k SET last_used_at = now() WHERE k.id = (
            SELECT free.id FROM api_keys free WHERE free.id = key_id FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN NEXT;
END $$;

-- A plain index scan marks the entries of deleted leases, so that the next one skips them. A bitmap
-- scan would read them all again, until the table is vacuumed.
CREATE FUNCTION take_lease(key_hash bytea, lease_id uuid, term interval)
RETURNS TABLE (id bigint, name text, balance_millicredits bigint, price_millicredits bigint,
               model_price_millicredits bigint, extraction_price_millicredits bigint,
               concurrency integer, suspended boolean, key_id text, is_expired boolean,
               role text, first_hash bytea, granted boolean)
LANGUAGE plpgsql SET enable_bitmapscan = off AS $$
BEGIN
    -- A lease is not money. It waits neither for the disk nor for the account's row.
    SET LOCAL synchronous_commit = off;
    SELECT * FROM authenticate(key_hash)
        INTO id, name, balance_millicredits, price_millicredits, model_price_millicredits,
             extraction_price_millicredits, concurrency, suspended, key_id, is_expired, role, first_hash;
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
