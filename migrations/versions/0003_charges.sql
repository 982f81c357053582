-- What a charge records, and what follows when it opens and closes.
--
-- Postgres parses a table's CHECK and WHEN expressions again for every statement, but keeps a
-- PL/pgSQL function compiled. So there are few triggers, and the conditions are in their functions.

-- `key_id` is not a foreign key, because a charge outlives its key.
ALTER TABLE charges ADD key_id text, ADD tag text;

DROP TRIGGER keeps_its_terms ON charges;
CREATE TRIGGER protect_immutable_columns
    BEFORE DELETE OR UPDATE OF id, account_id, key_id, page_count, unit_price_millicredits,
        price_millicredits, format, provider, created_at ON charges
    FOR EACH STATEMENT EXECUTE FUNCTION forbid('a charge keeps its terms');

-- Lists. Most charges are settled, untagged and not jobs, and so are in only two of these.
CREATE INDEX charges_by_account ON charges (account_id, created_at, id);
CREATE INDEX charges_by_key ON charges (account_id, key_id, created_at, id);
CREATE INDEX charges_by_tag ON charges (account_id, tag, created_at, id) WHERE tag IS NOT NULL;
CREATE INDEX charges_by_state ON charges (account_id, state, created_at, id) WHERE state <> 'settled';
CREATE INDEX charges_of_jobs ON charges (account_id, created_at, id) WHERE is_job;

CREATE FUNCTION are_page_numbers(numbers integer[]) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN numbers = ARRAY(SELECT DISTINCT n FROM unnest(numbers) AS n WHERE n > 0 ORDER BY n);
END $$;

-- The numbers of the pages that were given back on settling, ascending. The refund is computed from
-- them, so it is always whole pages at the charge's own price. A charge with no page read is
-- refunded, and never settled.
ALTER TABLE charges
    ADD unread_pages integer[] NOT NULL DEFAULT '{}',
    ADD CONSTRAINT only_settled_has_unread_pages CHECK (unread_pages = '{}' OR state = 'settled'),
    ADD CONSTRAINT some_page_is_read CHECK (cardinality(unread_pages) < page_count),
    ADD CONSTRAINT unread_pages_are_distinct CHECK (unread_pages = '{}' OR are_page_numbers(unread_pages));

DROP FUNCTION write_entry, tally, announce_closing, drop_order CASCADE;

-- Debits or refunds some of a charge's pages. The ledger entry comes first, and locks the account.
CREATE FUNCTION post_pages(charge charges, entry_kind text, page_total integer, why text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    amount bigint := page_total * charge.unit_price_millicredits;
    is_over_budget boolean;
BEGIN
    INSERT INTO ledger_entries (account_id, kind, amount_millicredits, charge_id, reason)
        VALUES (charge.account_id, entry_kind,
                CASE entry_kind WHEN 'charge' THEN -amount ELSE amount END, charge.id, why);
    INSERT INTO daily_usage AS u
        VALUES (charge.account_id,
                (coalesce(charge.closed_at, charge.created_at) AT TIME ZONE 'UTC')::date,
                coalesce(why, ''), 1, page_total, amount)
        ON CONFLICT (account_id, day, reason) DO UPDATE
            SET count = u.count + 1, pages = u.pages + page_total, millicredits = u.millicredits + amount;
    IF entry_kind = 'refund' THEN
        -- A refund of an earlier period's charge does not add to this period's budget.
        UPDATE api_keys SET spent_millicredits = spent_millicredits - amount
            WHERE id = charge.key_id AND spent_since <= charge.created_at;
    ELSIF charge.key_id IS NOT NULL THEN
        -- With `=`, the plan may go through all of the account's keys.
        UPDATE api_keys k
            SET spent_millicredits = key_spent(k, charge.created_at) + amount,
                spent_since = greatest(spent_since, period_start(budget_period, charge.created_at))
            WHERE id = charge.key_id AND account_id IS NOT DISTINCT FROM charge.account_id
            RETURNING amount > 0 AND spent_millicredits > budget_millicredits INTO is_over_budget;
        IF NOT FOUND THEN
            RAISE foreign_key_violation USING MESSAGE = 'a charge needs a key of its own account';
        ELSIF is_over_budget THEN
            RAISE check_violation USING MESSAGE = 'a charge stays within the budget of its key';
        END IF;
    END IF;
END $$;

CREATE FUNCTION on_charge_opened() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM post_pages(NEW, 'charge', NEW.page_count, NULL);
    RETURN NULL;
END $$;

CREATE TRIGGER on_charge_opened AFTER INSERT ON charges
    FOR EACH ROW EXECUTE FUNCTION on_charge_opened();

CREATE FUNCTION enqueue_charge_webhook(charge charges, event text) RETURNS void LANGUAGE sql AS $$
    SELECT enqueue_webhook(charge.account_id, event, jsonb_build_object('charge_id', charge.id))
$$;

CREATE FUNCTION on_charge_closed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.is_job THEN
        PERFORM enqueue_charge_webhook(NEW, 'job.' || NEW.state);
        PERFORM delete_job(NEW);
    END IF;
    IF NEW.state = 'refunded' THEN
        PERFORM enqueue_charge_webhook(NEW, 'charge.refunded');
        PERFORM post_pages(NEW, 'refund', NEW.page_count, NEW.reason);
    ELSIF NEW.unread_pages <> '{}' THEN
        -- Receivers take `charge.refunded` to mean that the whole price came back.
        PERFORM enqueue_charge_webhook(NEW, 'charge.partially_refunded');
        PERFORM post_pages(NEW, 'refund', cardinality(NEW.unread_pages), 'unread_pages');
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER on_charge_closed AFTER UPDATE ON charges
    FOR EACH ROW WHEN (OLD.state <> NEW.state) EXECUTE FUNCTION on_charge_closed();
