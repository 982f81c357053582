-- Schema objects get conventional names. A rename does not reach into the bodies of functions, so
-- the other parts replace those that use an old name.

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

ALTER TRIGGER starts_empty ON accounts RENAME TO require_zero_opening_balance;
ALTER TRIGGER moves_by_entry ON accounts RENAME TO forbid_direct_balance_update;
ALTER TRIGGER moves_balance ON ledger_entries RENAME TO update_balance;
ALTER TRIGGER starts_open ON charges RENAME TO require_open_state;
ALTER FUNCTION move_balance RENAME TO update_balance;
ALTER FUNCTION announce RENAME TO enqueue_webhook;
