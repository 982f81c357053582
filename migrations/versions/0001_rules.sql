-- The money rules. A charge writes its own entries, and an entry moves its own balance, so no
-- statement can do one half of a movement.

CREATE FUNCTION forbid() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
END $$;

CREATE TRIGGER starts_empty BEFORE INSERT ON accounts
    FOR EACH ROW WHEN (NEW.balance_millicredits <> 0)
    EXECUTE FUNCTION forbid('only a ledger entry moves a balance');
CREATE TRIGGER moves_by_entry BEFORE UPDATE OF balance_millicredits ON accounts
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a ledger entry moves a balance');

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger_entries
    FOR EACH STATEMENT EXECUTE FUNCTION forbid('the ledger is append-only');
CREATE TRIGGER written_by_charge BEFORE INSERT ON ledger_entries
    FOR EACH ROW WHEN (NEW.charge_id IS NOT NULL AND pg_trigger_depth() = 0)
    EXECUTE FUNCTION forbid('only a charge writes its entries');

CREATE TRIGGER starts_open BEFORE INSERT ON charges
    FOR EACH ROW WHEN (NEW.state <> 'open')
    EXECUTE FUNCTION forbid('a charge starts open');
CREATE TRIGGER closes_once BEFORE UPDATE ON charges
    FOR EACH ROW WHEN (OLD.state <> 'open')
    EXECUTE FUNCTION forbid('a closed charge never changes');
CREATE TRIGGER keeps_its_terms
    BEFORE DELETE OR UPDATE OF id, account_id, page_count, unit_price_millicredits,
        price_millicredits, format, provider, created_at ON charges
    FOR EACH STATEMENT EXECUTE FUNCTION forbid('a charge keeps its terms');

CREATE FUNCTION move_balance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE accounts SET balance_millicredits = balance_millicredits + NEW.amount_millicredits
        WHERE id = NEW.account_id
        RETURNING balance_millicredits INTO STRICT NEW.balance_after_millicredits;
    -- Left to the index, ON CONFLICT DO NOTHING would drop the entry and keep the movement.
    IF NEW.reference IS NOT NULL THEN
        PERFORM FROM ledger_entries WHERE account_id = NEW.account_id AND reference = NEW.reference;
        IF FOUND THEN
            RAISE unique_violation USING MESSAGE = 'a reference is applied once';
        END IF;
    END IF;
    -- Drawn under the account's lock, so an account's ids commit in order and paging skips none.
    NEW.id := nextval('ledger_entry_ids');
    NEW.created_at := clock_timestamp();
    RETURN NEW;
END $$;
CREATE TRIGGER moves_balance BEFORE INSERT ON ledger_entries
    FOR EACH ROW EXECUTE FUNCTION move_balance();

CREATE FUNCTION write_entry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.state = 'open' THEN
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, charge_id)
            VALUES (NEW.account_id, 'charge', -NEW.price_millicredits, NEW.id);
    ELSE
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, charge_id, reason)
            VALUES (NEW.account_id, 'refund', NEW.price_millicredits, NEW.id, NEW.reason);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER debits AFTER INSERT ON charges
    FOR EACH ROW EXECUTE FUNCTION write_entry();
CREATE TRIGGER refunds AFTER UPDATE ON charges
    FOR EACH ROW WHEN (NEW.state = 'refunded') EXECUTE FUNCTION write_entry();
