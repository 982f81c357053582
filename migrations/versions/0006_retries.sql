-- Every charge now has a row, with or without a key, until it is refunded or its result expires.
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

-- A key in quotes is now looked up without them.
UPDATE idempotency_keys k SET key = bare.key
    FROM (SELECT charge_id, regexp_replace(substr(key, 2, length(key) - 2), '\\(.)', '\1', 'g') AS key
          FROM idempotency_keys WHERE key ~ '^"([^"\\]|\\["\\])+"$') AS bare
    WHERE k.charge_id = bare.charge_id
        AND NOT EXISTS (SELECT FROM idempotency_keys WHERE account_id = k.account_id AND key = bare.key);

-- Not null until the result is first fetched. It is then kept for this long from that moment.
ALTER TABLE results ADD kept_after_fetch interval;

CREATE FUNCTION mark_fetched(charge uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE results SET expires_at = clock_timestamp() + kept_after_fetch, kept_after_fetch = NULL
        WHERE charge_id = charge AND kept_after_fetch IS NOT NULL AND expires_at > now();
END $$;

-- `kept_unfetched` is given when no client is waiting for the result.
DROP FUNCTION settle_charge;
CREATE FUNCTION settle_charge(
    charge uuid, result bytea, kept interval, unread integer[] DEFAULT '{}',
    kept_unfetched interval DEFAULT NULL
) RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'settled', expires_at = NULL, closed_at = now(), kept_until = now() + kept,
                       unread_pages = unread, wasted_pages = cardinality(unread)
        WHERE id = charge AND state = 'open';
    IF FOUND THEN
        INSERT INTO results (charge_id, body, expires_at, kept_after_fetch)
            VALUES (charge, result, now() + greatest(kept, kept_unfetched),
                    CASE WHEN kept_unfetched IS NOT NULL THEN kept END);
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;

-- The account's lock orders identical requests from any number of servers, so one of them pays.
DROP FUNCTION open_charge;
CREATE FUNCTION open_charge(
    new_id uuid, account bigint, pages integer, unit_price bigint, cap bigint,
    document_format text, provider_name text, term interval,
    request_key text, request_fingerprint bytea, waste_allowance integer,
    new_hash bytea DEFAULT NULL, replay_window interval DEFAULT '0',
    OUT outcome text, OUT balance_millicredits bigint,
    OUT earlier_id uuid, OUT earlier_result bytea,
    OUT earlier_unread_pages integer[], OUT wait interval
) LANGUAGE plpgsql AS $$
DECLARE
    price bigint := pages * unit_price;
BEGIN
    SELECT a.balance_millicredits INTO STRICT balance_millicredits
        FROM accounts a WHERE a.id = account FOR NO KEY UPDATE;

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

    wait := waste_wait(account, waste_allowance);
    outcome := CASE WHEN price > cap THEN 'price_above_cap'
                    WHEN price > balance_millicredits THEN 'insufficient_credits'
                    WHEN wait IS NOT NULL THEN 'too_many_requests'
                    ELSE 'charged' END;
    IF outcome <> 'charged' THEN
        RETURN;
    END IF;

    INSERT INTO charges (id, account_id, page_count, unit_price_millicredits,
                         price_millicredits, format, provider, expires_at)
        VALUES (new_id, account, pages, unit_price,
                price, document_format, provider_name, clock_timestamp() + term);
    balance_millicredits := balance_millicredits - price;
    IF request_fingerprint IS NOT NULL THEN
        INSERT INTO idempotency_keys (account_id, key, fingerprint, request_hash, charge_id)
            VALUES (account, request_key, request_fingerprint, new_hash, new_id)
            ON CONFLICT (account_id, key) WHERE key IS NOT NULL
            DO UPDATE SET fingerprint = request_fingerprint, request_hash = new_hash, charge_id = new_id;
    END IF;
END $$;
