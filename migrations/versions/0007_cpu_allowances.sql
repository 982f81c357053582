-- An account's allowances of unpaid CPU time. accounts/cpu_allowances.py explains them.
CREATE TABLE cpu_allowances (
    account_id bigint NOT NULL REFERENCES accounts,
    kind text NOT NULL CHECK (kind IN ('free', 'waste')),
    full_at timestamptz NOT NULL,
    PRIMARY KEY (account_id, kind)
);

-- Work in flight can overdraw an allowance, but the wait that follows is at most an hour.
CREATE FUNCTION use_cpu_allowance(account bigint, allowance text, refill interval) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO cpu_allowances AS a
    SELECT account, allowance, now() + least(refill, '2 hours') WHERE refill > '0'
    ON CONFLICT (account_id, kind) DO UPDATE
        SET full_at = least(greatest(a.full_at, now()) + refill, now() + interval '2 hours')
$$;

CREATE FUNCTION cpu_allowance_wait(account bigint, allowance text) RETURNS interval
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT full_at - interval '1 hour' - now() FROM cpu_allowances
            WHERE account_id = account AND kind = allowance
                AND full_at > now() + interval '1 hour');
END $$;

CREATE OR REPLACE FUNCTION waste_wait(account bigint, allowance integer) RETURNS interval
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT greatest(max(closed_at) + interval '1 hour' - now(),
                            cpu_allowance_wait(account, 'waste'))
            FROM (SELECT closed_at, sum(wasted_pages) OVER (ORDER BY closed_at DESC) AS since_then
                  FROM charges WHERE account_id = account AND wasted_pages > 0
                      AND closed_at > now() - interval '1 hour') AS waste
            WHERE since_then >= allowance);
END $$;

-- The CPU time of a job's batches so far, as the time that its allowance would take to refill.
ALTER TABLE jobs ADD cpu_refill interval NOT NULL DEFAULT '0';

CREATE FUNCTION wasted_share(charge charges) RETURNS double precision LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN charge.state = 'refunded' THEN least(charge.wasted_pages, 1)
                ELSE charge.wasted_pages::double precision / charge.page_count END
$$;

-- A batch that was running when its job was cancelled reports after the job's row has gone.
CREATE FUNCTION add_job_cpu(job uuid, refill interval) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE jobs SET cpu_refill = cpu_refill + refill WHERE charge_id = job;
    IF NOT FOUND THEN
        PERFORM use_cpu_allowance(account_id, 'waste', refill * wasted_share(charges))
            FROM charges WHERE id = job;
    END IF;
END $$;

-- A job's waiting messages go with it, so that no other account's wait behind them. The queue's
-- index finds them by their priorities.
CREATE OR REPLACE FUNCTION delete_job() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    priorities integer[] := ARRAY(
        SELECT -queue_position FROM job_batches WHERE charge_id = NEW.id AND pages IS NULL);
    refill interval;
BEGIN
    DELETE FROM pgqueuer
        WHERE status = 'queued' AND entrypoint = 'read:' || NEW.provider
            AND priority = ANY (priorities)
            AND position(convert_to(NEW.id::text, 'UTF8') IN payload) > 0;
    DELETE FROM jobs WHERE charge_id = NEW.id RETURNING cpu_refill INTO refill;
    PERFORM use_cpu_allowance(NEW.account_id, 'waste', refill * wasted_share(NEW));
    RETURN NULL;
END $$;
