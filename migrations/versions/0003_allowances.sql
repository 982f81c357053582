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

CREATE FUNCTION wasted_share(charge charges) RETURNS double precision LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN charge.state = 'refunded' THEN least(charge.wasted_pages, 1)
                ELSE charge.wasted_pages::double precision / charge.page_count END
$$;
