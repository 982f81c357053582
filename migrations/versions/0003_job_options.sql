ALTER TABLE job_orders RENAME TO jobs;
ALTER INDEX job_orders_account_id_idx RENAME TO jobs_account_id_idx;
ALTER TABLE job_batches RENAME turn TO queue_position;
ALTER TABLE job_batches RENAME starts TO attempts;

-- Generated constraint names repeat the old names. Only PostgreSQL 18 names NOT NULL constraints.
DO $$
DECLARE
    old record;
BEGIN
    FOR old IN SELECT conrelid::regclass AS relation, conname FROM pg_constraint
               WHERE conrelid IN ('jobs'::regclass, 'job_batches'::regclass)
                   AND conname ~ '^job_orders_|_turn_|_starts_' LOOP
        EXECUTE format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', old.relation, old.conname,
                       replace(replace(replace(old.conname, 'job_orders_', 'jobs_'),
                                       '_turn_', '_queue_position_'), '_starts_', '_attempts_'));
    END LOOP;
END $$;

-- An OcrOptions, as JSON. An option that is missing takes its default.
ALTER TABLE jobs ADD options jsonb;
UPDATE jobs SET options = jsonb_build_object('mode', mode, 'language', language);
ALTER TABLE jobs ALTER options SET NOT NULL, DROP mode, DROP language;

-- An attempt that fails validation runs no inference, so its pages are not waste.
ALTER TABLE job_batches ADD reached_inference boolean NOT NULL DEFAULT false;
UPDATE job_batches SET reached_inference = true WHERE pages IS NOT NULL;

ALTER TRIGGER starts_empty ON accounts RENAME TO require_zero_opening_balance;
ALTER TRIGGER moves_by_entry ON accounts RENAME TO forbid_direct_balance_update;
ALTER TRIGGER written_by_charge ON ledger_entries RENAME TO forbid_direct_charge_entry;
ALTER TRIGGER moves_balance ON ledger_entries RENAME TO update_balance;
ALTER TRIGGER starts_open ON charges RENAME TO require_open_state;
ALTER TRIGGER closes_once ON charges RENAME TO forbid_update_after_close;
ALTER TRIGGER keeps_its_terms ON charges RENAME TO protect_immutable_columns;
ALTER FUNCTION move_balance RENAME TO update_balance;
ALTER FUNCTION write_entry RENAME TO post_ledger_entry;
ALTER FUNCTION tally RENAME TO update_daily_usage;
ALTER FUNCTION drop_order RENAME TO delete_job;
ALTER FUNCTION announce RENAME TO enqueue_webhook;
ALTER FUNCTION announce_closing RENAME TO enqueue_charge_webhooks;
ALTER FUNCTION announce_low_balance RENAME TO enqueue_low_balance_webhook;
ALTER TRIGGER announces_a_low_balance ON accounts RENAME TO enqueue_low_balance_webhook;

-- Triggers fire in the order of their names, so the numbers fix the order of their locks. The
-- ledger entry locks the account before the account's usage is updated.
ALTER TRIGGER debits ON charges RENAME TO on_open_1_post_debit;
ALTER TRIGGER tallies_the_debit ON charges RENAME TO on_open_2_update_usage;
ALTER TRIGGER announces_its_closing ON charges RENAME TO on_close_1_enqueue_webhooks;
ALTER TRIGGER drops_its_order ON charges RENAME TO on_close_2_delete_job;
ALTER TRIGGER refunds ON charges RENAME TO on_close_3_post_refund;
ALTER TRIGGER tallies_the_refund ON charges RENAME TO on_close_4_update_usage;

-- A rename does not reach into function bodies, so those that use an old name are replaced.

CREATE OR REPLACE FUNCTION delete_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM jobs WHERE charge_id = NEW.id;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION enqueue_charge_webhooks() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.is_job THEN
        PERFORM enqueue_webhook(NEW.account_id, 'job.' || NEW.state, jsonb_build_object('charge_id', NEW.id));
    END IF;
    IF NEW.state = 'refunded' THEN
        PERFORM enqueue_webhook(NEW.account_id, 'charge.refunded', jsonb_build_object('charge_id', NEW.id));
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION enqueue_low_balance_webhook() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM enqueue_webhook(NEW.id, 'balance.low', jsonb_build_object(
        'balance', NEW.balance_millicredits, 'low_balance', NEW.low_balance_millicredits));
    RETURN NULL;
END $$;
