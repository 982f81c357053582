-- The three round trips of a billed request: take a lease, open a charge, close it.
--
-- A check that must not race locks first and reads in a later statement. Under READ COMMITTED,
-- only a later statement sees what the lock's last holder wrote.

-- No row: the key is not valid. A null id: it is an admin's key.
CREATE FUNCTION take_lease(key_hash bytea, lease_id uuid, term interval)
RETURNS TABLE (id bigint, name text, balance_millicredits bigint, price_millicredits bigint, granted boolean)
LANGUAGE plpgsql AS $$
DECLARE
    allowed integer;
BEGIN
    SELECT a.id, a.name, a.balance_millicredits, a.price_millicredits, a.concurrency
        INTO id, name, balance_millicredits, price_millicredits, allowed
        FROM api_keys k LEFT JOIN accounts a ON a.id = k.account_id
        WHERE k.hash = key_hash AND k.revoked_at IS NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- A lease is not money. It waits neither for the disk nor for the account's row.
    SET LOCAL synchronous_commit = off;
    PERFORM pg_advisory_xact_lock(id);
    INSERT INTO leases SELECT lease_id, take_lease.id, clock_timestamp() + term
        WHERE allowed > (SELECT count(*) FROM leases l
                         WHERE l.account_id = take_lease.id AND l.expires_at > clock_timestamp());
    granted := FOUND;
    RETURN NEXT;
END $$;

-- How long until the last hour's waste is under the allowance again. Null if it is now.
CREATE FUNCTION waste_wait(account bigint, allowance integer) RETURNS interval
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT max(closed_at) + interval '1 hour' - now()
            FROM (SELECT closed_at, sum(wasted_pages) OVER (ORDER BY closed_at DESC) AS since_then
                  FROM charges WHERE account_id = account AND wasted_pages > 0
                      AND closed_at > now() - interval '1 hour') AS waste
            WHERE since_then >= allowance);
END $$;

-- The outcome is 'charged', 'replayed' or an error's public code.
CREATE FUNCTION open_charge(
    new_id uuid, account bigint, pages integer, unit_price bigint, cap bigint,
    document_format text, provider_name text, term interval,
    request_key text, request_fingerprint bytea, waste_allowance integer,
    OUT outcome text, OUT balance_millicredits bigint,
    OUT earlier_id uuid, OUT earlier_result bytea, OUT wait interval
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
                    ELSE 'replayed' END, c.id, r.body
            INTO outcome, earlier_id, earlier_result
            FROM idempotency_keys k
            JOIN charges c ON c.id = k.charge_id
            LEFT JOIN results r ON r.charge_id = c.id
            WHERE k.account_id = account AND k.key = request_key
                AND (c.state = 'open' OR r.expires_at > now());
        IF FOUND THEN
            RETURN;
        END IF;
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
    IF request_key IS NOT NULL THEN
        INSERT INTO idempotency_keys VALUES (account, request_key, request_fingerprint, new_id)
            ON CONFLICT (account_id, key)
            DO UPDATE SET fingerprint = request_fingerprint, charge_id = new_id;
    END IF;
END $$;

-- Both ways of closing test the state inside the UPDATE, so that of two racers one wins. Both
-- return the charge as it then stands, whoever closed it, which makes them safe to repeat.

CREATE FUNCTION settle_charge(charge uuid, result bytea, kept interval)
RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'settled', expires_at = NULL, closed_at = now(),
                       kept_until = now() + kept
        WHERE id = charge AND state = 'open';
    IF FOUND THEN
        INSERT INTO results (charge_id, body, expires_at) VALUES (charge, result, now() + kept);
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;

CREATE FUNCTION refund_charge(charge uuid, why text, told text, wasted integer)
RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'refunded', reason = why, detail = told, wasted_pages = wasted,
                       expires_at = NULL, closed_at = now()
        WHERE id = charge AND state = 'open';
    IF FOUND THEN
        DELETE FROM idempotency_keys WHERE charge_id = charge;
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;
