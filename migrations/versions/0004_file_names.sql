-- A refunded job keeps its file's name for a while, so that its owner can tell which file failed.
ALTER TABLE file_names ADD refunded_at timestamptz;
CREATE INDEX ON file_names (refunded_at) WHERE refunded_at IS NOT NULL;

CREATE FUNCTION erase_file_names() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM file_names USING charges c WHERE c.id = charge_id AND c.account_id = NEW.id;
    RETURN NULL;
END $$;

CREATE TRIGGER erase_file_names AFTER UPDATE OF erased_at ON accounts
    FOR EACH ROW WHEN (NEW.erased_at IS NOT NULL) EXECUTE FUNCTION erase_file_names();
