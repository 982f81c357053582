-- How pages are stored, counted and deleted. This runs once the earlier results are converted.

ALTER TABLE job_batches DROP pages;

-- A request passes its pages. A job has stored its own, and passes only those that replace them.
-- `used` gives the pages that each added line used, as in {"model": 2}. A line left out used none.
DROP FUNCTION settle_charge;
CREATE FUNCTION settle_charge(
    charge uuid, root bytea, kept interval, unread integer[] DEFAULT '{}',
    kept_unfetched interval DEFAULT NULL, pdf bytea DEFAULT NULL,
    page_numbers integer[] DEFAULT '{}', page_bodies bytea[] DEFAULT '{}', used jsonb DEFAULT NULL)
RETURNS SETOF charges LANGUAGE plpgsql AS $$
DECLARE
    settled charges;
    size_bytes bigint;
BEGIN
    IF used IS NOT NULL THEN
        PERFORM FROM charges WHERE id = charge AND closed_at IS NULL FOR NO KEY UPDATE;
        IF FOUND THEN
            UPDATE added_lines SET used_pages = coalesce((used -> item)::integer, 0) WHERE charge_id = charge;
        END IF;
    END IF;
    UPDATE charges SET state = 'settled', expires_at = NULL, closed_at = now(), kept_until = now() + kept,
                       unread_pages = unread, wasted_pages = cardinality(unread)
        WHERE id = charge AND closed_at IS NULL RETURNING * INTO settled;
    IF FOUND THEN
        IF settled.is_job THEN
            UPDATE result_pages p SET body = given.body FROM unnest(page_numbers, page_bodies) AS given (number, body)
                WHERE p.charge_id = charge AND p.number = given.number;
            SELECT sum(length(body)) INTO size_bytes FROM result_pages WHERE charge_id = charge;
        ELSE
            WITH added AS (INSERT INTO result_pages SELECT charge, * FROM unnest(page_numbers, page_bodies)
                           RETURNING length(body))
            SELECT sum(length) INTO size_bytes FROM added;
        END IF;
        INSERT INTO results (charge_id, body, page_bytes, expires_at, kept_after_fetch)
            VALUES (charge, root, coalesce(size_bytes, 0), now() + greatest(kept, kept_unfetched),
                    CASE WHEN kept_unfetched IS NOT NULL THEN kept END);
        IF pdf IS NOT NULL THEN
            INSERT INTO artifacts VALUES (charge, settled.account_id, pdf);
        END IF;
        RETURN NEXT settled;
    ELSE
        RETURN QUERY SELECT * FROM charges WHERE id = charge;
    END IF;
    DELETE FROM leases WHERE id = charge;
END $$;

-- A job's waiting messages go with it, so that no other account's wait behind them. The queue's
-- index finds them by their priorities.
CREATE OR REPLACE FUNCTION delete_job(job charges) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    priorities integer[] := ARRAY(
        SELECT -queue_position FROM job_batches WHERE charge_id = job.id AND NOT is_read);
    refill interval;
BEGIN
    DELETE FROM pgqueuer
        WHERE status = 'queued' AND entrypoint = 'read:' || job.provider
            AND priority = ANY (priorities)
            AND position(convert_to(job.id::text, 'UTF8') IN payload) > 0;
    -- This waits for a batch that is storing its pages, so the statement below finds them too.
    DELETE FROM jobs WHERE charge_id = job.id RETURNING cpu_refill INTO refill;
    PERFORM use_cpu_allowance(job.account_id, 'waste', refill * wasted_share(job));
    IF job.state = 'refunded' THEN
        DELETE FROM result_pages WHERE charge_id = job.id;
        UPDATE file_names SET refunded_at = now() WHERE charge_id = job.id;
    END IF;
END $$;

CREATE FUNCTION delete_pages() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM result_pages WHERE charge_id = OLD.charge_id;
    RETURN NULL;
END $$;

CREATE TRIGGER delete_pages AFTER DELETE ON results FOR EACH ROW EXECUTE FUNCTION delete_pages();
CREATE TRIGGER delete_pages_of_body AFTER UPDATE OF body ON results
    FOR EACH ROW WHEN (NEW.body IS NULL) EXECUTE FUNCTION delete_pages();

CREATE OR REPLACE VIEW stored_objects (account_id, size_bytes) AS
    SELECT account_id, with_overhead(size_bytes) FROM files
    UNION ALL SELECT account_id, length(document) FROM jobs
    UNION ALL SELECT account_id, length(body) FROM artifacts
    UNION ALL SELECT account_id, length(body) FROM results JOIN charges ON id = charge_id
        WHERE body IS NOT NULL
    UNION ALL SELECT account_id, length(body) FROM result_pages JOIN charges ON id = charge_id
        WHERE state = 'settled';

-- The conversion has changed the size of every result.
DELETE FROM storage_usage;
INSERT INTO storage_usage SELECT account_id, sum(size_bytes) FROM stored_objects GROUP BY 1;

DROP FUNCTION growth;
CREATE FUNCTION growth(old_bytes bigint, new_bytes bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(new_bytes, 0) - coalesce(old_bytes, 0)
$$;

-- It names single columns, because a copy of the row would load the whole document.
CREATE OR REPLACE FUNCTION record_storage_usage() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'results' THEN
        INSERT INTO storage_usage
            SELECT account_id, growth(length(OLD.body) + OLD.page_bytes, length(NEW.body) + NEW.page_bytes)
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
