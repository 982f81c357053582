-- Erasing an account. billing/erasure.py explains it.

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

DROP TRIGGER closes_once ON charges;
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
