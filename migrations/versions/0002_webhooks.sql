-- An event is enqueued by the change that it reports, so neither can commit without the other.

ALTER TABLE accounts
    ADD webhook_url text,
    ADD webhook_secret text,
    ADD low_balance_millicredits bigint NOT NULL DEFAULT 100000,
    ADD CONSTRAINT webhooks_are_signed CHECK ((webhook_url IS NULL) = (webhook_secret IS NULL));

CREATE FUNCTION announce(account bigint, event text, facts jsonb) RETURNS void LANGUAGE sql AS $$
    INSERT INTO pgqueuer (priority, status, entrypoint, payload)
    SELECT 0, 'queued', 'webhook', convert_to(jsonb_build_object(
        'id', gen_random_uuid(), 'account_id', id, 'type', event,
        'timestamp', clock_timestamp(), 'facts', facts)::text, 'UTF8')
    FROM accounts WHERE id = account AND webhook_url IS NOT NULL
$$;

CREATE FUNCTION announce_closing() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.is_job THEN
        PERFORM announce(NEW.account_id, 'job.' || NEW.state, jsonb_build_object('charge_id', NEW.id));
    END IF;
    IF NEW.state = 'refunded' THEN
        PERFORM announce(NEW.account_id, 'charge.refunded', jsonb_build_object('charge_id', NEW.id));
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER announces_its_closing AFTER UPDATE ON charges
    FOR EACH ROW WHEN (NEW.state = 'refunded' OR NEW.is_job AND NEW.state = 'settled')
    EXECUTE FUNCTION announce_closing();

CREATE FUNCTION announce_low_balance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM announce(NEW.id, 'balance.low', jsonb_build_object(
        'balance', NEW.balance_millicredits, 'low_balance', NEW.low_balance_millicredits));
    RETURN NULL;
END $$;
CREATE TRIGGER announces_a_low_balance AFTER UPDATE OF balance_millicredits ON accounts
    FOR EACH ROW WHEN (NEW.balance_millicredits < NEW.low_balance_millicredits
                       AND OLD.balance_millicredits >= NEW.low_balance_millicredits)
    EXECUTE FUNCTION announce_low_balance();
