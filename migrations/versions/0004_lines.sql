-- A charge's lines. Each is quoted for all of the charge's pages, and paid for those that it used.
--
-- Every charge has an `ocr` line, which is in its own row: `page_count`, `unit_price_millicredits`
-- and `unread_pages`. So a plain request writes no second row, and an upgrade rewrites none. The
-- other lines are rows of `added_lines`, and the view `charge_lines` shows them all.

CREATE DOMAIN page_price AS bigint CHECK (VALUE >= 0);

CREATE TABLE added_lines (
    charge_id uuid NOT NULL REFERENCES charges,
    item text NOT NULL CHECK (item IN ('model', 'extraction')),
    account_id bigint NOT NULL,
    model text,
    unit_price_millicredits page_price NOT NULL,
    used_pages integer NOT NULL DEFAULT 0 CHECK (used_pages >= 0),  -- 0 unless the charge has settled.
    PRIMARY KEY (charge_id, item),
    CONSTRAINT model_is_named CHECK (item <> 'model' OR model IS NOT NULL)
);
CREATE INDEX ON added_lines (account_id);

CREATE VIEW charge_lines AS
    SELECT id AS charge_id, 'ocr' AS item, NULL AS model, unit_price_millicredits,
           page_count AS quoted_pages,
           CASE state WHEN 'settled' THEN page_count - cardinality(unread_pages) ELSE 0 END AS used_pages
    FROM charges
    UNION ALL
    SELECT c.id, l.item, l.model, l.unit_price_millicredits::bigint, c.page_count, l.used_pages
    FROM added_lines l JOIN charges c ON c.id = l.charge_id;

-- Each added line's share of each ledger entry: positive for a debit, negative for what came back.
-- `counted_at` is the time by which `daily_usage` dates the entry.
CREATE VIEW added_line_entries AS
    SELECT l.account_id, e.kind, e.created_at,
           CASE e.kind WHEN 'charge' THEN c.created_at ELSE c.closed_at END AS counted_at,
           l.item, l.model, share.pages, share.pages * l.unit_price_millicredits AS millicredits, c.key_id
    FROM added_lines l
    JOIN charges c ON c.id = l.charge_id
    JOIN ledger_entries e ON (e.account_id, e.charge_id) = (l.account_id, l.charge_id),
        LATERAL (SELECT CASE e.kind WHEN 'charge' THEN c.page_count
                                    WHEN 'refund' THEN l.used_pages - c.page_count
                                    ELSE -l.used_pages END) AS share (pages);

-- For a receipt. It is volatile, so that it sees what a function in the same statement has written.
CREATE FUNCTION added_lines_of(charge uuid) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT jsonb_agg(l) FROM added_lines l WHERE charge_id = charge);
END $$;

-- The rules

CREATE TRIGGER protect_immutable_columns
    BEFORE DELETE OR TRUNCATE OR UPDATE OF charge_id, item, account_id, model, unit_price_millicredits
    ON added_lines FOR EACH STATEMENT EXECUTE FUNCTION forbid('a line keeps its terms');

CREATE FUNCTION require_open_charge() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM charges WHERE id = NEW.charge_id AND account_id = NEW.account_id AND state = 'open'
        FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE integrity_constraint_violation USING MESSAGE = 'a line needs an open charge of its account';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER require_open_charge BEFORE INSERT OR UPDATE ON added_lines
    FOR EACH ROW EXECUTE FUNCTION require_open_charge();

-- The argument names the column that holds the charge's id.
CREATE FUNCTION check_lines() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    charge uuid := to_jsonb(NEW) ->> TG_ARGV[0];
    lines record;
BEGIN
    SELECT sum(quoted_pages * unit_price_millicredits) AS price, max(used_pages) AS most_used,
           min(used_pages) FILTER (WHERE item = 'ocr') AS read
        INTO lines FROM charge_lines WHERE charge_id = charge;
    IF lines.price <> (SELECT price_millicredits FROM charges WHERE id = charge) THEN
        RAISE check_violation USING MESSAGE = 'the price of a charge is the sum of its lines';
    ELSIF lines.most_used > lines.read THEN
        RAISE check_violation USING MESSAGE = 'a line uses only pages that were read and settled';
    END IF;
    RETURN NULL;
END $$;

ALTER TABLE charges DROP CONSTRAINT priced_by_the_page;
CREATE CONSTRAINT TRIGGER check_lines AFTER INSERT ON charges DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.price_millicredits <> NEW.page_count * NEW.unit_price_millicredits)
    EXECUTE FUNCTION check_lines('id');
CREATE CONSTRAINT TRIGGER check_lines AFTER INSERT OR UPDATE ON added_lines DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION check_lines('charge_id');

-- Posting

DROP FUNCTION post_pages;

-- Debits a charge, or refunds some of it. The ledger entry comes first, and locks the account.
-- `page_total` counts the pages of the `ocr` line.
CREATE FUNCTION post_charge_entry(charge charges, entry_kind text, amount bigint, page_total integer, why text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    is_over_budget boolean;
    maker_ids text[];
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
        UPDATE api_keys m SET delegated_millicredits = m.delegated_millicredits - amount FROM api_keys k
            WHERE k.id = charge.key_id AND m.id = ANY (k.makers) AND m.spent_since <= charge.created_at;
    ELSIF charge.key_id IS NOT NULL THEN
        -- With `=`, the plan may go through all of the account's keys.
        UPDATE api_keys k
            SET spent_millicredits = key_spent(k, charge.created_at) + amount,
                delegated_millicredits = key_delegated(k, charge.created_at),
                spent_since = greatest(spent_since, period_start(budget_period, charge.created_at))
            WHERE id = charge.key_id AND account_id IS NOT DISTINCT FROM charge.account_id
            RETURNING spent_millicredits > budget_millicredits OR operator_budget_left(k, charge.created_at) < 0,
                      makers
            INTO is_over_budget, maker_ids;
        IF NOT FOUND THEN
            RAISE foreign_key_violation USING MESSAGE = 'a charge needs a key of its own account';
        END IF;
        IF maker_ids <> '{}' THEN
            WITH moved AS (
                UPDATE api_keys m
                    SET spent_millicredits = key_spent(m, charge.created_at),
                        delegated_millicredits = key_delegated(m, charge.created_at) + amount,
                        spent_since = greatest(spent_since, period_start(budget_period, charge.created_at))
                    WHERE id = ANY (maker_ids)
                    RETURNING operator_budget_left(m, charge.created_at) AS remaining)
            SELECT is_over_budget OR min(remaining) < 0 INTO is_over_budget FROM moved;
        END IF;
        IF amount > 0 AND is_over_budget THEN
            RAISE check_violation USING MESSAGE = 'a charge stays within the budget of its key';
        END IF;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION on_charge_opened() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM post_charge_entry(NEW, 'charge', NEW.price_millicredits, NEW.page_count, NULL);
    RETURN NULL;
END $$;

CREATE FUNCTION paid_millicredits(charge uuid) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT sum(used_pages * unit_price_millicredits) FROM charge_lines WHERE charge_id = charge
$$;

-- One entry gives back the unused pages of all lines. As for any refund, it is made even if they were free.
CREATE OR REPLACE FUNCTION on_charge_closed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.is_job THEN
        PERFORM enqueue_charge_webhook(NEW, 'job.' || NEW.state);
        PERFORM delete_job(NEW);
    END IF;
    IF NEW.state = 'refunded' THEN
        PERFORM enqueue_charge_webhook(NEW, 'charge.refunded');
        PERFORM post_charge_entry(NEW, 'refund', NEW.price_millicredits, NEW.page_count, NEW.reason);
    ELSIF NEW.unread_pages <> '{}'
        OR EXISTS (SELECT FROM added_lines WHERE charge_id = NEW.id AND used_pages < NEW.page_count)
    THEN
        -- Receivers take `charge.refunded` to mean that the whole price came back.
        PERFORM enqueue_charge_webhook(NEW, 'charge.partially_refunded');
        PERFORM post_charge_entry(
            NEW, 'refund', NEW.price_millicredits - paid_millicredits(NEW.id), cardinality(NEW.unread_pages),
            CASE NEW.unread_pages WHEN '{}' THEN 'unused_pages' ELSE 'unread_pages' END);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION check_credit_back() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM charges WHERE id = NEW.charge_id AND account_id = NEW.account_id AND state = 'settled'
        AND paid_millicredits(id) = NEW.amount_millicredits;
    IF NOT FOUND THEN
        RAISE check_violation USING MESSAGE = 'a credit gives back what was paid for a settled charge';
    END IF;
    -- Left to the index, ON CONFLICT DO NOTHING would drop the entry and keep the movement.
    PERFORM FROM accounts WHERE id = NEW.account_id FOR NO KEY UPDATE;
    PERFORM FROM ledger_entries WHERE charge_id = NEW.charge_id AND kind = 'adjustment';
    IF FOUND THEN
        RAISE unique_violation USING MESSAGE = 'a charge is credited back once';
    END IF;
    RETURN NEW;
END $$;
