-- An account's own price for each item, which comes with its key. `price_millicredits` is that of `ocr`.

ALTER TABLE accounts ADD model_price_millicredits page_price, ADD extraction_price_millicredits page_price;

DROP FUNCTION authenticate, take_lease;

-- No row for an unknown or revoked key. An admin key has a null `id`.
CREATE FUNCTION authenticate(key_hash bytea)
RETURNS TABLE (id bigint, name text, balance_millicredits bigint, price_millicredits bigint,
               model_price_millicredits bigint, extraction_price_millicredits bigint,
               concurrency integer, suspended boolean, key_id text, is_expired boolean)
LANGUAGE plpgsql AS $$
DECLARE
    used_at timestamptz;
BEGIN
    SELECT a.id, a.name,
           a.balance_millicredits - (SELECT coalesce(sum(g.remaining_millicredits), 0) FROM grants g
                                     WHERE g.account_id = a.id AND g.has_credits AND g.expires_at <= now()),
           a.price_millicredits, a.model_price_millicredits, a.extraction_price_millicredits,
           a.concurrency, a.suspended, k.id,
           coalesce(k.expires_at <= now(), false), k.last_used_at
        INTO id, name, balance_millicredits, price_millicredits, model_price_millicredits,
             extraction_price_millicredits, concurrency, suspended, key_id, is_expired, used_at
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

-- A plain index scan marks the entries of deleted leases, so that the next one skips them. A bitmap
-- scan would read them all again, until the table is vacuumed.
CREATE FUNCTION take_lease(key_hash bytea, lease_id uuid, term interval)
RETURNS TABLE (id bigint, name text, balance_millicredits bigint, price_millicredits bigint,
               model_price_millicredits bigint, extraction_price_millicredits bigint,
               concurrency integer, suspended boolean, key_id text, is_expired boolean,
               granted boolean)
LANGUAGE plpgsql SET enable_bitmapscan = off AS $$
BEGIN
    -- A lease is not money. It waits neither for the disk nor for the account's row.
    SET LOCAL synchronous_commit = off;
    SELECT * FROM authenticate(key_hash)
        INTO id, name, balance_millicredits, price_millicredits, model_price_millicredits,
             extraction_price_millicredits, concurrency, suspended, key_id, is_expired;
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
