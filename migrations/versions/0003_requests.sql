-- The three round trips of a billed request: take a lease, open a charge, close it.

-- Every charge has a row, with or without a key, until it is refunded or its result expires.
-- `request_hash` covers the API key, the route and the fingerprint.
ALTER TABLE idempotency_keys
    DROP CONSTRAINT idempotency_keys_pkey,
    DROP CONSTRAINT idempotency_keys_charge_id_key;
ALTER TABLE idempotency_keys
    ALTER key DROP NOT NULL,
    ADD request_hash bytea,
    ADD PRIMARY KEY (charge_id);
CREATE UNIQUE INDEX one_charge_per_key ON idempotency_keys (account_id, key) WHERE key IS NOT NULL;
CREATE INDEX ON idempotency_keys (request_hash);

-- A key in quotes is looked up without them.
UPDATE idempotency_keys k SET key = bare.key
    FROM (SELECT charge_id, regexp_replace(substr(key, 2, length(key) - 2), '\\(.)', '\1', 'g') AS key
          FROM idempotency_keys WHERE key ~ '^"([^"\\]|\\["\\])+"$') AS bare
    WHERE k.charge_id = bare.charge_id
        AND NOT EXISTS (SELECT FROM idempotency_keys WHERE account_id = k.account_id AND key = bare.key);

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

-- A plain index scan marks the entries of deleted leases, so that the next one skips them. A bitmap
-- scan would read them all again, until the table is vacuumed.
DROP FUNCTION take_lease;
CREATE FUNCTION take_lease(key_hash bytea, lease_id uuid, term interval)
RETURNS TABLE (id bigint, name text, balance_millicredits bigint, price_millicredits bigint,
               concurrency integer, suspended boolean, key_id text, is_expired boolean,
               granted boolean)
LANGUAGE plpgsql SET enable_bitmapscan = off AS $$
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

-- The outcome is 'charged', 'replayed' or an error's public code. The account's lock orders identical
-- requests from any number of servers, so one of them pays.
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
    same_hash uuid[];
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
        -- The hash is looked up by itself. Most requests are new, and the plan of a join may start
        -- from all of the account's charges.
        same_hash := ARRAY(SELECT k.charge_id FROM idempotency_keys k WHERE k.request_hash = new_hash);
        IF same_hash <> '{}' THEN
            -- Requests with keys of their own can share a hash. A result is preferred to a wait.
            WITH c AS MATERIALIZED (SELECT * FROM charges WHERE id = ANY (same_hash))
            SELECT CASE c.state WHEN 'open' THEN 'request_in_progress' ELSE 'replayed' END,
                   c.id, r.body, c.unread_pages
                INTO outcome, earlier_id, earlier_result, earlier_unread_pages
                FROM c LEFT JOIN results r ON r.charge_id = c.id
                WHERE c.account_id = account
                    AND (c.state = 'open' OR (c.closed_at > now() - replay_window
                                              AND r.body IS NOT NULL AND r.expires_at > now()))
                ORDER BY c.closed_at DESC NULLS LAST LIMIT 1;
        END IF;
    END IF;
    IF outcome = 'replayed' THEN
        PERFORM mark_fetched(earlier_id);
    END IF;
    IF outcome IS NOT NULL THEN
        RETURN;
    END IF;

    -- The key is checked again, because it may have been stopped during a long upload.
    IF api_key_id IS NOT NULL THEN
        SELECT k.budget_millicredits - least(key_spent(k, locked.moment), k.budget_millicredits)
            INTO budget_left_millicredits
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

-- Both ways of closing test inside the UPDATE that the charge is open, so that of two racers one
-- wins. The test is of `closed_at`, because one of `state` can make the planner scan the index of all
-- open charges. Both return the charge as it then stands, which makes them safe to repeat.

-- `kept_unfetched` is given when no client is waiting for the result. Unread pages went to inference
-- and earned nothing, so they count against the waste allowance.
DROP FUNCTION settle_charge;
CREATE FUNCTION settle_charge(
    charge uuid, result bytea, kept interval, unread integer[] DEFAULT '{}',
    kept_unfetched interval DEFAULT NULL, pdf bytea DEFAULT NULL
) RETURNS SETOF charges LANGUAGE plpgsql AS $$
DECLARE
    settled charges;
BEGIN
    UPDATE charges SET state = 'settled', expires_at = NULL, closed_at = now(), kept_until = now() + kept,
                       unread_pages = unread, wasted_pages = cardinality(unread)
        WHERE id = charge AND closed_at IS NULL RETURNING * INTO settled;
    IF FOUND THEN
        INSERT INTO results (charge_id, body, expires_at, kept_after_fetch)
            VALUES (charge, result, now() + greatest(kept, kept_unfetched),
                    CASE WHEN kept_unfetched IS NOT NULL THEN kept END);
        IF pdf IS NOT NULL THEN
            INSERT INTO artifacts VALUES (charge, settled.account_id, pdf);
        END IF;
        RETURN NEXT settled;
    ELSE
        RETURN QUERY SELECT * FROM charges WHERE id = charge;
    END IF;
    DELETE FROM leases WHERE id = charge;
END $$;

CREATE OR REPLACE FUNCTION refund_charge(charge uuid, why text, told text, wasted integer)
RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'refunded', reason = why, detail = told, wasted_pages = wasted,
                       expires_at = NULL, closed_at = now()
        WHERE id = charge AND closed_at IS NULL;
    IF FOUND THEN
        DELETE FROM idempotency_keys WHERE charge_id = charge;
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;
