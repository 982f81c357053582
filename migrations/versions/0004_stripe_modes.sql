-- Whether a top-up was made with Stripe's test keys. billing/payments/modes.py explains it.

-- `mode` is null for an earlier top-up whose Checkout Session's id does not show it.
ALTER TABLE topups
    ADD mode text CHECK (mode IN ('test', 'live')),
    ADD credits_expired_at timestamptz,
    ADD CONSTRAINT only_test_credits_expire
        CHECK (credits_expired_at IS NULL OR (mode = 'test' AND state = 'paid') IS TRUE);
CREATE INDEX topups_with_test_credits ON topups (account_id)
    WHERE mode = 'test' AND state = 'paid' AND credits_expired_at IS NULL;

UPDATE topups SET mode = substring(session_id FROM '^cs_(test|live)_');

CREATE TRIGGER forbid_change_of_mode BEFORE UPDATE OF mode ON topups
    FOR EACH ROW WHEN (OLD.mode IS NOT NULL AND NEW.mode IS DISTINCT FROM OLD.mode)
    EXECUTE FUNCTION forbid('a top-up keeps its mode');

-- Used-up grants get the expiry too, because a refund may return credits to them.
CREATE FUNCTION expire_test_credits() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    own bigint[] := ARRAY(SELECT entry_id FROM topup_entries WHERE topup_id = NEW.id);
BEGIN
    UPDATE grants SET expires_at = NEW.credits_expired_at WHERE id = ANY (own);
    INSERT INTO ledger_entries (account_id, kind, amount_millicredits, grant_id, reason)
        SELECT account_id, 'expiry', -remaining_millicredits, id, 'test_credits'
        FROM grants WHERE id = ANY (own) AND has_credits;
    RETURN NULL;
END $$;

CREATE TRIGGER expire_test_credits AFTER UPDATE OF credits_expired_at ON topups
    FOR EACH ROW WHEN (OLD.credits_expired_at IS NULL AND NEW.credits_expired_at IS NOT NULL)
    EXECUTE FUNCTION expire_test_credits();
