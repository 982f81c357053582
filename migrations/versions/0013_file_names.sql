-- A file's name can say as much as its text, so it is not part of the charge, which is kept for good.
CREATE TABLE file_names (
    charge_id uuid PRIMARY KEY REFERENCES charges,
    name text NOT NULL
);

CREATE FUNCTION delete_file_name() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'charges' THEN
        DELETE FROM file_names WHERE charge_id = OLD.id;
    ELSE
        DELETE FROM file_names WHERE charge_id = OLD.charge_id;
    END IF;
    RETURN NULL;
END $$;

-- Erasing an account refunds its open charges and deletes its results, so these cover that too.
CREATE TRIGGER on_close_5_delete_file_name AFTER UPDATE ON charges FOR EACH ROW
    WHEN (OLD.state = 'open' AND NEW.is_job AND NEW.state = 'refunded')
    EXECUTE FUNCTION delete_file_name();
CREATE TRIGGER delete_file_name_with_body AFTER UPDATE OF body ON results FOR EACH ROW
    WHEN (NEW.body IS NULL) EXECUTE FUNCTION delete_file_name();
CREATE TRIGGER delete_file_name_with_row AFTER DELETE ON results FOR EACH ROW
    EXECUTE FUNCTION delete_file_name();
