-- Which requests without an idempotency key are retries. api/http/result_delivery.py explains the window.

-- The end of the last attempt to deliver the result. Null if that was just as it settled.
ALTER TABLE results ADD last_sent_at timestamptz;

CREATE FUNCTION record_delivery(charge uuid, is_fetched boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- This is not money, so a download does not wait for the disk.
    SET LOCAL synchronous_commit = off;
    UPDATE results SET last_sent_at = clock_timestamp() WHERE charge_id = charge;
    IF is_fetched THEN
        PERFORM mark_fetched(charge);
    END IF;
END $$;

-- A hash now covers the tag and the file name, as `request_hash` in pipeline/admit.py adds them.
UPDATE idempotency_keys k
    SET request_hash = sha256(k.request_hash || convert_to(concat(c.tag, E'\n', f.name), 'UTF8'))
    FROM charges c LEFT JOIN file_names f ON f.charge_id = c.id
    WHERE c.id = k.charge_id AND coalesce(c.tag, f.name) IS NOT NULL;

-- The outcome is 'charged', 'replayed', 'key_expired' or an error's public code. The account's lock orders
-- identical requests from any number of servers, so one of them pays. A replay is not yet a fetch.
-- `added` holds the lines beside `ocr`, each with `item`, `model` and `price_millicredits`.
DROP FUNCTION open_charge;
CREATE FUNCTION open_charge(
    new_id uuid, account bigint, pages integer, unit_price bigint, cap bigint,
    document_format text, provider_name text, term interval, request_key text,
    request_fingerprint bytea, waste_allowance integer, new_hash bytea DEFAULT NULL,
    replay_window interval DEFAULT '0', api_key_id text DEFAULT NULL, new_tag text DEFAULT NULL,
    added jsonb DEFAULT NULL, api_key_hash bytea DEFAULT NULL,
    OUT outcome text, OUT balance_millicredits bigint, OUT earlier_id uuid, OUT earlier_result bytea,
    OUT earlier_unread_pages integer[], OUT wait interval, OUT budget_left_millicredits bigint)
LANGUAGE plpgsql AS $$
DECLARE
    price bigint := pages * unit_price;
    locked record := refresh_grants(account);
    same_hash uuid[];
    api_key record;
    key_scope text;
BEGIN
    SELECT k.role, k.hash, k.revoked_at IS NULL AS is_unrevoked, k.expires_at,
           key_budget_left(k, locked.moment) AS budget_left
        INTO api_key FROM api_keys k WHERE k.id = api_key_id;
    key_scope := CASE api_key.role WHEN 'restricted' THEN api_key_id ELSE '' END;
    balance_millicredits := locked.balance_millicredits;
    IF added IS NOT NULL THEN
        price := price + pages * (SELECT coalesce(sum(l.price_millicredits), 0)
                                  FROM jsonb_to_recordset(added) AS l (price_millicredits bigint));
    END IF;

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
                -- A key finds its own charges even if its role has changed since.
                AND (k.scope = key_scope OR c.key_id = api_key_id)
                AND (c.state = 'open' OR r.expires_at > now())
            ORDER BY c.key_id IS DISTINCT FROM api_key_id LIMIT 1;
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
                    AND (c.state = 'open'
                         OR (greatest(c.closed_at, r.last_sent_at) > now() - replay_window
                             AND r.body IS NOT NULL AND r.expires_at > now()))
                ORDER BY c.closed_at DESC NULLS LAST LIMIT 1;
        END IF;
    END IF;
    IF outcome IS NOT NULL THEN
        RETURN;
    END IF;

    -- The key is checked again, because it may have been stopped during a long upload.
    IF api_key_id IS NOT NULL THEN
        outcome := CASE
            WHEN api_key.is_unrevoked IS NOT TRUE THEN 'unauthorized'
            WHEN api_key.expires_at <= locked.moment THEN 'key_expired' END;
        IF api_key.hash <> api_key_hash THEN
            PERFORM FROM rotated_keys r WHERE r.hash = api_key_hash AND r.ends_at > locked.moment;
            outcome := CASE WHEN FOUND THEN outcome ELSE 'unauthorized' END;
        END IF;
        IF outcome IS NOT NULL THEN
            RETURN;
        END IF;
        budget_left_millicredits := api_key.budget_left;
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
    IF added IS NOT NULL THEN
        INSERT INTO added_lines (charge_id, account_id, item, model, unit_price_millicredits)
            SELECT new_id, account, l.*
            FROM jsonb_to_recordset(added) AS l (item text, model text, price_millicredits bigint);
    END IF;
    balance_millicredits := balance_millicredits - price;
    IF request_fingerprint IS NOT NULL THEN
        INSERT INTO idempotency_keys (account_id, key, scope, fingerprint, request_hash, charge_id)
            VALUES (account, request_key, key_scope, request_fingerprint, new_hash, new_id)
            ON CONFLICT (account_id, key, scope) WHERE key IS NOT NULL
            DO UPDATE SET fingerprint = request_fingerprint, request_hash = new_hash, charge_id = new_id;
    END IF;
END $$;
