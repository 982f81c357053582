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

CREATE FUNCTION open_charge(
    new_id uuid, account bigint, pages integer, unit_price bigint, cap bigint,
    document_format text, provider_name text, term interval,
    OUT outcome text, OUT balance_millicredits bigint
) LANGUAGE plpgsql AS $$
DECLARE
    price bigint := pages * unit_price;
BEGIN
    SELECT a.balance_millicredits INTO STRICT balance_millicredits
        FROM accounts a WHERE a.id = account FOR NO KEY UPDATE;
    IF price > cap THEN
        outcome := 'price_above_cap';
    ELSIF price > balance_millicredits THEN
        outcome := 'insufficient_credits';
    ELSE
        INSERT INTO charges (id, account_id, page_count, unit_price_millicredits,
                             price_millicredits, format, provider, expires_at)
            VALUES (new_id, account, pages, unit_price,
                    price, document_format, provider_name, clock_timestamp() + term);
        outcome := 'charged';
        balance_millicredits := balance_millicredits - price;
    END IF;
END $$;

-- Both ways of closing test the state inside the UPDATE, so that of two racers one wins. Both
-- return the charge as it then stands, whoever closed it, which makes them safe to repeat.

CREATE FUNCTION settle_charge(charge uuid, result bytea, kept interval)
RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'settled', expires_at = NULL, closed_at = now()
        WHERE id = charge AND state = 'open';
    IF FOUND THEN
        INSERT INTO results (charge_id, body, expires_at) VALUES (charge, result, now() + kept);
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;

CREATE FUNCTION refund_charge(charge uuid, why text)
RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'refunded', reason = why, expires_at = NULL, closed_at = now()
        WHERE id = charge AND state = 'open';
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;
