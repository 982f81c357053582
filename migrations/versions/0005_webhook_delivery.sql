ALTER TABLE accounts
    ADD old_webhook_secrets text[] NOT NULL DEFAULT '{}',
    ADD old_webhook_secrets_until timestamptz,
    ADD webhook_disabled_at timestamptz,
    ADD low_balance_sent boolean NOT NULL DEFAULT false;

-- An account may start below its level and so never cross it. Any debit that ends below the level
-- is reported, once, until the balance recovers or the account is granted credits.
DROP TRIGGER enqueue_low_balance_webhook ON accounts;

CREATE OR REPLACE FUNCTION enqueue_low_balance_webhook() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.balance_millicredits >= NEW.low_balance_millicredits THEN
        NEW.low_balance_sent := false;
    ELSIF NEW.balance_millicredits < OLD.balance_millicredits AND NOT NEW.low_balance_sent THEN
        NEW.low_balance_sent := true;
        PERFORM enqueue_webhook(NEW.id, 'balance.low', jsonb_build_object(
            'balance', NEW.balance_millicredits, 'low_balance', NEW.low_balance_millicredits));
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER enqueue_low_balance_webhook BEFORE UPDATE OF balance_millicredits ON accounts
    FOR EACH ROW WHEN (NEW.low_balance_sent OR NEW.balance_millicredits < NEW.low_balance_millicredits)
    EXECUTE FUNCTION enqueue_low_balance_webhook();

CREATE FUNCTION reset_low_balance_sent() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE accounts SET low_balance_sent = false WHERE id = NEW.account_id AND low_balance_sent;
    RETURN NULL;
END $$;
CREATE TRIGGER reset_low_balance_sent AFTER INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.kind = 'grant') EXECUTE FUNCTION reset_low_balance_sent();
