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

DROP FUNCTION settle_charge;
CREATE FUNCTION settle_charge(
    charge uuid, result bytea, kept interval, unread integer[] DEFAULT '{}',
    kept_unfetched interval DEFAULT NULL, pdf bytea DEFAULT NULL
) RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'settled', expires_at = NULL, closed_at = now(), kept_until = now() + kept,
                       unread_pages = unread, wasted_pages = cardinality(unread)
        WHERE id = charge AND state = 'open';
    IF FOUND THEN
        INSERT INTO results (charge_id, body, expires_at, kept_after_fetch)
            VALUES (charge, result, now() + greatest(kept, kept_unfetched),
                    CASE WHEN kept_unfetched IS NOT NULL THEN kept END);
        IF pdf IS NOT NULL THEN
            INSERT INTO artifacts SELECT id, account_id, pdf FROM charges WHERE id = charge;
        END IF;
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;
