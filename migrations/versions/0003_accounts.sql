-- Accounts and their keys. Any function locks an account's row before its grants or its keys.

ALTER TABLE accounts
    ADD suspended boolean NOT NULL DEFAULT false,
    ADD suspension_reason text;

-- Names

-- The service writes the Unicode case folding here, because lower() knows only ASCII in the C locale.
ALTER TABLE accounts ADD COLUMN folded_name text COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX ON accounts (folded_name, (name COLLATE "C"));

-- Not a unique index, because 0.1.0 accepted names that differ only by case, and those stay.
CREATE FUNCTION require_distinct_name() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.folded_name = '' OR (NEW.name <> OLD.name AND NEW.folded_name = OLD.folded_name) THEN
        NEW.folded_name := lower(NEW.name);
    END IF;
    PERFORM pg_advisory_xact_lock(TG_RELID::integer, hashtext(NEW.folded_name));
    PERFORM FROM accounts WHERE folded_name = NEW.folded_name AND id <> NEW.id;
    IF FOUND THEN
        RAISE unique_violation USING MESSAGE = 'a name differs from every other by more than case';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER require_distinct_name BEFORE INSERT OR UPDATE OF name ON accounts
    FOR EACH ROW EXECUTE FUNCTION require_distinct_name();

-- Keys

-- Unlike a table's constraint, a domain's is not checked again each time that a charge updates the row.
CREATE DOMAIN budget_period AS text CHECK (VALUE IN ('total', 'day', 'month'));

-- `spent_millicredits` is the total of the charges since `spent_since`, less their refunds. The
-- first charge of a new period starts it again, so nothing has to run at midnight. No charge takes
-- it past the budget, but a budget may be lowered below it.
ALTER TABLE api_keys
    ADD name text,
    ADD expires_at timestamptz,
    ADD last_used_at timestamptz,
    ADD budget_millicredits bigint,
    ADD budget_period budget_period NOT NULL DEFAULT 'total',
    ADD spent_millicredits bigint NOT NULL DEFAULT 0 CHECK (spent_millicredits >= 0),
    ADD spent_since timestamptz NOT NULL DEFAULT 'epoch',
    SET (fillfactor = 50);
CREATE INDEX ON api_keys (account_id);

CREATE TRIGGER forbid_direct_spent_update
    BEFORE UPDATE OF spent_millicredits, spent_since, budget_period ON api_keys
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a charge moves what a key has spent');

CREATE FUNCTION period_start(period text, moment timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT CASE period WHEN 'total' THEN 'epoch' ELSE date_trunc(period, moment, 'UTC') END
$$;

CREATE FUNCTION key_spent(api_key api_keys, moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN api_key.spent_since >= period_start(api_key.budget_period, moment)
                THEN api_key.spent_millicredits ELSE 0 END
$$;

-- Webhooks

ALTER TABLE accounts
    ADD old_webhook_secrets text[] NOT NULL DEFAULT '{}',
    ADD old_webhook_secrets_until timestamptz,
    ADD webhook_disabled_at timestamptz,
    ADD low_balance_sent boolean NOT NULL DEFAULT false;

DROP FUNCTION announce_low_balance CASCADE;

-- An account may start below its level and so never cross it. Any debit that ends below the level
-- is reported, once, until the balance recovers or the account is granted credits.
CREATE FUNCTION enqueue_low_balance_webhook() RETURNS trigger LANGUAGE plpgsql AS $$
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
