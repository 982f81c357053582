CREATE FUNCTION are_page_numbers(numbers integer[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT numbers = ARRAY(SELECT DISTINCT n FROM unnest(numbers) AS n WHERE n > 0 ORDER BY n)
$$;

-- The numbers of the pages that were given back on settling, ascending. The refund is computed from
-- them, so it is always whole pages at the charge's own price. A charge with no page read is
-- refunded, and never settled.
ALTER TABLE charges
    ADD unread_pages integer[] NOT NULL DEFAULT '{}',
    ADD CONSTRAINT only_settled_has_unread_pages CHECK (unread_pages = '{}' OR state = 'settled'),
    ADD CONSTRAINT some_page_is_read CHECK (cardinality(unread_pages) < page_count),
    ADD CONSTRAINT unread_pages_are_distinct CHECK (unread_pages = '{}' OR are_page_numbers(unread_pages));

-- The ledger entry that a charge's latest transition calls for: the debit, a full refund, or the
-- refund of its unread pages. Every trigger that moves or totals money reads the amount from here.
CREATE FUNCTION charge_movement(charge charges, OUT kind text, OUT reason text, OUT pages integer,
                                OUT millicredits bigint) LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    kind := CASE charge.state WHEN 'open' THEN 'charge' ELSE 'refund' END;
    reason := CASE charge.state WHEN 'settled' THEN 'unread_pages' ELSE charge.reason END;
    pages := CASE charge.state WHEN 'settled' THEN cardinality(charge.unread_pages) ELSE charge.page_count END;
    millicredits := pages * charge.unit_price_millicredits;
END $$;

CREATE OR REPLACE FUNCTION post_ledger_entry() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    moved record := charge_movement(NEW);
BEGIN
    INSERT INTO ledger_entries (account_id, kind, amount_millicredits, charge_id, reason)
        VALUES (NEW.account_id, moved.kind,
                CASE moved.kind WHEN 'charge' THEN -moved.millicredits ELSE moved.millicredits END,
                NEW.id, moved.reason);
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION update_daily_usage() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    moved record := charge_movement(NEW);
BEGIN
    INSERT INTO daily_usage AS u
        VALUES (NEW.account_id, (coalesce(NEW.closed_at, NEW.created_at) AT TIME ZONE 'UTC')::date,
                coalesce(moved.reason, ''), 1, moved.pages, moved.millicredits)
        ON CONFLICT (account_id, day, reason) DO UPDATE SET count = u.count + 1,
            pages = u.pages + moved.pages, millicredits = u.millicredits + moved.millicredits;
    RETURN NULL;
END $$;

-- A partial refund has an event of its own, because receivers take `charge.refunded` to mean that
-- the whole price came back.
CREATE OR REPLACE FUNCTION enqueue_charge_webhooks() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    facts jsonb := jsonb_build_object('charge_id', NEW.id);
BEGIN
    IF NEW.is_job THEN
        PERFORM enqueue_webhook(NEW.account_id, 'job.' || NEW.state, facts);
    END IF;
    IF NEW.state = 'refunded' THEN
        PERFORM enqueue_webhook(NEW.account_id, 'charge.refunded', facts);
    ELSIF NEW.unread_pages <> '{}' THEN
        PERFORM enqueue_webhook(NEW.account_id, 'charge.partially_refunded', facts);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER on_close_1_enqueue_webhooks AFTER UPDATE ON charges FOR EACH ROW
    WHEN (NEW.state = 'refunded' OR NEW.unread_pages <> '{}' OR (NEW.is_job AND NEW.state = 'settled'))
    EXECUTE FUNCTION enqueue_charge_webhooks();
CREATE OR REPLACE TRIGGER on_close_3_post_refund AFTER UPDATE ON charges FOR EACH ROW
    WHEN (NEW.state = 'refunded' OR NEW.unread_pages <> '{}') EXECUTE FUNCTION post_ledger_entry();
CREATE OR REPLACE TRIGGER on_close_4_update_usage AFTER UPDATE ON charges FOR EACH ROW
    WHEN (NEW.state = 'refunded' OR NEW.unread_pages <> '{}') EXECUTE FUNCTION update_daily_usage();

-- Unread pages went to inference and earned nothing, so they count against the waste allowance.
DROP FUNCTION settle_charge;
CREATE FUNCTION settle_charge(charge uuid, result bytea, kept interval, unread integer[] DEFAULT '{}')
RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'settled', expires_at = NULL, closed_at = now(), kept_until = now() + kept,
                       unread_pages = unread, wasted_pages = cardinality(unread)
        WHERE id = charge AND state = 'open';
    IF FOUND THEN
        INSERT INTO results (charge_id, body, expires_at) VALUES (charge, result, now() + kept);
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;

-- A replay also returns the unread pages, so that its header needs no parsing of the result.
DROP FUNCTION open_charge;
CREATE FUNCTION open_charge(
    new_id uuid, account bigint, pages integer, unit_price bigint, cap bigint,
    document_format text, provider_name text, term interval,
    request_key text, request_fingerprint bytea, waste_allowance integer,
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
