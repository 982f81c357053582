-- Not null until the result is first fetched. It is then kept for this long from that moment.
ALTER TABLE results ADD kept_after_fetch interval;

CREATE FUNCTION mark_fetched(charge uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE results SET expires_at = clock_timestamp() + kept_after_fetch, kept_after_fetch = NULL
        WHERE charge_id = charge AND kept_after_fetch IS NOT NULL AND expires_at > now();
END $$;

-- A result's searchable PDF. It is stored uncompressed, so that a part can be read by itself.
CREATE TABLE artifacts (
    charge_id uuid PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    account_id bigint NOT NULL REFERENCES accounts,
    body bytea NOT NULL
);
ALTER TABLE artifacts ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE INDEX ON artifacts (account_id);

-- Deleting a result clears its body and keeps its row, so the cascade alone is not enough.
CREATE FUNCTION delete_artifact() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM artifacts WHERE charge_id = NEW.charge_id;
    RETURN NULL;
END $$;

CREATE TRIGGER delete_artifact AFTER UPDATE OF body ON results
    FOR EACH ROW WHEN (NEW.body IS NULL) EXECUTE FUNCTION delete_artifact();

-- Everything that counts against the server's storage limit. storage/usage.py explains it.

-- The overhead is a file's row, name and index entries, so that tiny files cannot fill the disk.
CREATE FUNCTION with_overhead(file_bytes integer) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT file_bytes + 4096
$$;

CREATE VIEW stored_objects (account_id, size_bytes) AS
    SELECT account_id, with_overhead(size_bytes) FROM files
    UNION ALL SELECT account_id, length(document) FROM jobs
    UNION ALL SELECT account_id, length(body) FROM artifacts
    UNION ALL SELECT account_id, length(body) FROM results JOIN charges ON id = charge_id
        WHERE body IS NOT NULL;

-- An account's rows add up to its `stored_objects`. A change adds a row and updates none, so no
-- writer waits for another.
CREATE TABLE storage_usage (
    account_id bigint NOT NULL,
    size_bytes bigint NOT NULL
);
INSERT INTO storage_usage SELECT account_id, sum(size_bytes) FROM stored_objects GROUP BY 1;

CREATE FUNCTION growth(old_bytes integer, new_bytes integer) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(new_bytes, 0) - coalesce(old_bytes, 0)
$$;

-- It names single columns, because a copy of the row would load the whole document.
CREATE FUNCTION record_storage_usage() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'results' THEN
        INSERT INTO storage_usage SELECT account_id, growth(length(OLD.body), length(NEW.body))
            FROM charges WHERE id = coalesce(NEW.charge_id, OLD.charge_id);
    ELSIF TG_TABLE_NAME = 'artifacts' THEN
        INSERT INTO storage_usage VALUES (coalesce(NEW.account_id, OLD.account_id),
                                          growth(length(OLD.body), length(NEW.body)));
    ELSIF TG_TABLE_NAME = 'jobs' THEN
        INSERT INTO storage_usage VALUES (coalesce(NEW.account_id, OLD.account_id),
                                          growth(length(OLD.document), length(NEW.document)));
    ELSE
        INSERT INTO storage_usage VALUES (coalesce(NEW.account_id, OLD.account_id),
                                          growth(with_overhead(OLD.size_bytes), with_overhead(NEW.size_bytes)));
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER record_storage_usage AFTER INSERT OR DELETE OR UPDATE OF body ON results
    FOR EACH ROW EXECUTE FUNCTION record_storage_usage();
CREATE TRIGGER record_storage_usage AFTER INSERT OR DELETE OR UPDATE OF body ON artifacts
    FOR EACH ROW EXECUTE FUNCTION record_storage_usage();
CREATE TRIGGER record_storage_usage AFTER INSERT OR DELETE OR UPDATE OF document ON jobs
    FOR EACH ROW EXECUTE FUNCTION record_storage_usage();
CREATE TRIGGER record_storage_usage AFTER INSERT OR DELETE OR UPDATE OF size_bytes ON files
    FOR EACH ROW EXECUTE FUNCTION record_storage_usage();
