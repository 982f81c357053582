-- An OcrOptions, as JSON. An option that is missing takes its default.
ALTER TABLE jobs ADD options jsonb;
UPDATE jobs SET options = jsonb_build_object('mode', mode, 'language', language);
ALTER TABLE jobs ALTER options SET NOT NULL, DROP mode, DROP language;

-- An attempt that fails validation runs no inference, so its pages are not waste.
ALTER TABLE job_batches ADD reached_inference boolean NOT NULL DEFAULT false;
UPDATE job_batches SET reached_inference = true WHERE pages IS NOT NULL;

-- The CPU time of a job's batches so far, as the time that its allowance would take to refill.
ALTER TABLE jobs ADD cpu_refill interval NOT NULL DEFAULT '0';

-- A batch that was running when its job was cancelled reports after the job's row has gone.
CREATE FUNCTION add_job_cpu(job uuid, refill interval) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE jobs SET cpu_refill = cpu_refill + refill WHERE charge_id = job;
    IF NOT FOUND THEN
        PERFORM use_cpu_allowance(account_id, 'waste', refill * wasted_share(charges))
            FROM charges WHERE id = job;
    END IF;
END $$;

-- A file's name can say as much as its text, so it is not part of the charge, which is kept for good.
CREATE TABLE file_names (
    charge_id uuid PRIMARY KEY REFERENCES charges,
    name text NOT NULL
);

CREATE FUNCTION delete_file_name() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM file_names WHERE charge_id = OLD.charge_id;
    RETURN NULL;
END $$;

CREATE TRIGGER delete_file_name AFTER DELETE OR UPDATE OF body ON results
    FOR EACH ROW EXECUTE FUNCTION delete_file_name();

-- A job's waiting messages go with it, so that no other account's wait behind them. The queue's
-- index finds them by their priorities.
CREATE FUNCTION delete_job(job charges) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    priorities integer[] := ARRAY(
        SELECT -queue_position FROM job_batches WHERE charge_id = job.id AND pages IS NULL);
    refill interval;
BEGIN
    DELETE FROM pgqueuer
        WHERE status = 'queued' AND entrypoint = 'read:' || job.provider
            AND priority = ANY (priorities)
            AND position(convert_to(job.id::text, 'UTF8') IN payload) > 0;
    DELETE FROM jobs WHERE charge_id = job.id RETURNING cpu_refill INTO refill;
    PERFORM use_cpu_allowance(job.account_id, 'waste', refill * wasted_share(job));
    IF job.state = 'refunded' THEN
        DELETE FROM file_names WHERE charge_id = job.id;
    END IF;
END $$;

-- PgQueuer's own trigger announces no update, so a retry would wait for the next poll.
CREATE TRIGGER notify_retry AFTER UPDATE OF execute_after ON pgqueuer
    FOR EACH ROW EXECUTE FUNCTION fn_pgqueuer_changed();
