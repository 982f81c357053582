-- Lists. Most charges are settled, untagged and not jobs, and so are in only two of these.

CREATE INDEX charges_by_account ON charges (account_id, created_at, id);
CREATE INDEX charges_by_key ON charges (account_id, key_id, created_at, id);
CREATE INDEX charges_by_tag ON charges (account_id, tag, created_at, id) WHERE tag IS NOT NULL;
CREATE INDEX charges_by_state ON charges (account_id, state, created_at, id) WHERE state <> 'settled';
CREATE INDEX charges_of_jobs ON charges (account_id, created_at, id) WHERE is_job;

-- Crediting back. `one_entry_of_a_kind_per_charge` already allows only one adjustment for a charge.

ALTER TABLE ledger_entries
    DROP CONSTRAINT amount_fits_kind,
    ADD CONSTRAINT amount_fits_kind CHECK (CASE kind
        WHEN 'grant' THEN amount_millicredits > 0 AND charge_id IS NULL
        WHEN 'adjustment' THEN amount_millicredits <> 0
        WHEN 'charge' THEN amount_millicredits <= 0 AND charge_id IS NOT NULL
        WHEN 'refund' THEN amount_millicredits >= 0 AND charge_id IS NOT NULL
        WHEN 'expiry' THEN amount_millicredits < 0 AND charge_id IS NULL
        ELSE false END);

DROP TRIGGER forbid_direct_charge_entry ON ledger_entries;
CREATE TRIGGER forbid_direct_charge_entry BEFORE INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.charge_id IS NOT NULL AND NEW.kind <> 'adjustment' AND pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a charge writes its entries');

CREATE FUNCTION check_credit_back() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM charges WHERE id = NEW.charge_id AND account_id = NEW.account_id AND state = 'settled'
        AND (page_count - cardinality(unread_pages)) * unit_price_millicredits = NEW.amount_millicredits;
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

CREATE TRIGGER check_credit_back BEFORE INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.kind = 'adjustment' AND NEW.charge_id IS NOT NULL)
    EXECUTE FUNCTION check_credit_back();

-- Erasure

ALTER TABLE accounts ADD erased_at timestamptz;

-- The lock waits for an erasure that is under way, and makes a later one wait for this transaction.
CREATE FUNCTION is_erased(account bigint) RETURNS boolean LANGUAGE sql AS $$
    SELECT erased_at IS NOT NULL FROM accounts WHERE id = account FOR KEY SHARE
$$;

-- It overwrites instead of refusing, so that a late payment or dispute is still booked. No name can
-- hold a colon, and a suspended account is never charged.
CREATE FUNCTION clear_erased_account() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.erased_at := coalesce(OLD.erased_at, NEW.erased_at);
    NEW.name := 'erased:' || NEW.id;
    NEW.folded_name := NEW.name;
    NEW.suspended := true;
    NEW.suspension_reason := NULL;
    NEW.monthly_millicredits := 0;
    NEW.webhook_url := NULL;
    NEW.webhook_secret := NULL;
    NEW.old_webhook_secrets := '{}';
    RETURN NEW;
END $$;

CREATE TRIGGER clear_erased_account BEFORE UPDATE ON accounts
    FOR EACH ROW WHEN (OLD.erased_at IS NOT NULL OR NEW.erased_at IS NOT NULL)
    EXECUTE FUNCTION clear_erased_account();

CREATE FUNCTION clear_erased_entry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF is_erased(NEW.account_id) THEN
        NEW.reason := NULL;
        NEW.reference := NULL;
    END IF;
    RETURN NEW;
END $$;

-- A refund's reason is an error code, and not free text.
CREATE TRIGGER clear_erased_entry BEFORE INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.kind <> 'refund' AND coalesce(NEW.reason, NEW.reference) IS NOT NULL)
    EXECUTE FUNCTION clear_erased_entry();

-- The service knows this SQLSTATE, and answers 409.
CREATE FUNCTION forbid_if_erased() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF is_erased(NEW.account_id) THEN
        RAISE SQLSTATE 'PM001' USING MESSAGE = 'an erased account stores nothing';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER forbid_if_erased BEFORE INSERT ON api_keys
    FOR EACH ROW EXECUTE FUNCTION forbid_if_erased();
CREATE TRIGGER forbid_if_erased BEFORE INSERT ON files
    FOR EACH ROW EXECUTE FUNCTION forbid_if_erased();

-- Allows one update: setting text columns of an erased account's row to null. The arguments are
-- the error's message, and then those columns.
CREATE FUNCTION forbid_except_erasure() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    kept jsonb := jsonb_strip_nulls(to_jsonb(OLD)) - TG_ARGV[1:];
BEGIN
    IF jsonb_strip_nulls(to_jsonb(NEW)) <> kept OR NOT is_erased(OLD.account_id) THEN
        RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
    END IF;
    RETURN NEW;
END $$;

DROP TRIGGER forbid_update_after_close ON charges;
CREATE TRIGGER forbid_update_after_close BEFORE UPDATE ON charges
    FOR EACH ROW WHEN (OLD.state <> 'open')
    EXECUTE FUNCTION forbid_except_erasure('a closed charge never changes', 'tag', 'detail');

DROP TRIGGER append_only ON ledger_entries;
CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON ledger_entries
    FOR EACH STATEMENT EXECUTE FUNCTION forbid('the ledger is append-only');
CREATE TRIGGER forbid_refund_update BEFORE UPDATE ON ledger_entries
    FOR EACH ROW WHEN (OLD.kind = 'refund') EXECUTE FUNCTION forbid('the ledger is append-only');
CREATE TRIGGER forbid_update BEFORE UPDATE ON ledger_entries
    FOR EACH ROW
    EXECUTE FUNCTION forbid_except_erasure('the ledger is append-only', 'reason', 'reference');

-- A closed charge can now be updated, and that must not close it again.
CREATE OR REPLACE TRIGGER on_close_1_enqueue_webhooks AFTER UPDATE ON charges
    FOR EACH ROW WHEN (OLD.state = 'open' AND (NEW.state = 'refunded' OR NEW.unread_pages <> '{}'
                                               OR (NEW.is_job AND NEW.state = 'settled')))
    EXECUTE FUNCTION enqueue_charge_webhooks();
CREATE OR REPLACE TRIGGER on_close_2_delete_job AFTER UPDATE ON charges
    FOR EACH ROW WHEN (OLD.state = 'open' AND NEW.is_job AND NEW.state <> 'open')
    EXECUTE FUNCTION delete_job();
CREATE OR REPLACE TRIGGER on_close_3_post_refund AFTER UPDATE ON charges
    FOR EACH ROW WHEN (OLD.state = 'open' AND (NEW.state = 'refunded' OR NEW.unread_pages <> '{}'))
    EXECUTE FUNCTION post_ledger_entry();
CREATE OR REPLACE TRIGGER on_close_4_update_usage AFTER UPDATE ON charges
    FOR EACH ROW WHEN (OLD.state = 'open' AND (NEW.state = 'refunded' OR NEW.unread_pages <> '{}'))
    EXECUTE FUNCTION update_daily_usage();

CREATE FUNCTION erase_account(account bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- Closing a charge locks it and then its account, so this takes the same order. A charge that
    -- opens in between may be closing too. To wait for it could deadlock, so the locks start again.
    LOOP
        BEGIN
            PERFORM FROM charges WHERE account_id = account AND state = 'open'
                ORDER BY id FOR NO KEY UPDATE;
            PERFORM FROM accounts WHERE id = account FOR UPDATE;
            PERFORM FROM charges WHERE account_id = account AND state = 'open'
                FOR NO KEY UPDATE NOWAIT;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            NULL;
        END;
    END LOOP;

    -- This comes first, so that the refunds queue no webhooks. They also delete the jobs.
    UPDATE accounts SET erased_at = now() WHERE id = account;
    PERFORM refund_charge(id, 'cancelled', NULL, 0)
        FROM charges WHERE account_id = account AND state = 'open';

    DELETE FROM results USING charges c WHERE c.id = charge_id AND c.account_id = account;
    DELETE FROM idempotency_keys WHERE account_id = account;
    DELETE FROM files WHERE account_id = account;
    DELETE FROM api_keys WHERE account_id = account;
    DELETE FROM pgqueuer WHERE CASE entrypoint
        WHEN 'webhook' THEN (convert_from(payload, 'UTF8')::jsonb ->> 'account_id')::bigint END = account;
    UPDATE charges SET tag = NULL, detail = NULL
        WHERE account_id = account AND coalesce(tag, detail) IS NOT NULL;
    UPDATE ledger_entries SET reason = NULL, reference = NULL
        WHERE account_id = account AND kind <> 'refund' AND coalesce(reason, reference) IS NOT NULL;
END $$;
