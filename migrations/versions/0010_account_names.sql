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
