-- Charges and refunds, added up by the day in UTC, so that no report reads the whole ledger.
CREATE TABLE daily_usage (
    account_id bigint NOT NULL,
    day date NOT NULL,
    reason text NOT NULL,  -- Empty for charges; otherwise the row is of refunds.
    count bigint NOT NULL,
    pages bigint NOT NULL,
    millicredits numeric NOT NULL,
    PRIMARY KEY (account_id, day, reason)
) WITH (fillfactor = 50);

INSERT INTO daily_usage
    SELECT account_id, (at AT TIME ZONE 'UTC')::date, why, count(*), sum(page_count), sum(price_millicredits)
    FROM charges, LATERAL (VALUES (created_at, ''), (closed_at, reason)) AS movement (at, why)
    WHERE why IS NOT NULL GROUP BY 1, 2, 3;

CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO daily_usage AS u
        VALUES (NEW.account_id, (coalesce(NEW.closed_at, NEW.created_at) AT TIME ZONE 'UTC')::date,
                coalesce(NEW.reason, ''), 1, NEW.page_count, NEW.price_millicredits)
        ON CONFLICT (account_id, day, reason) DO UPDATE SET count = u.count + 1,
            pages = u.pages + NEW.page_count, millicredits = u.millicredits + NEW.price_millicredits;
    RETURN NULL;
END $$;
-- Triggers fire in the order of their names. These come once the entry has locked the account.
CREATE TRIGGER tallies_the_debit AFTER INSERT ON charges FOR EACH ROW EXECUTE FUNCTION tally();
CREATE TRIGGER tallies_the_refund AFTER UPDATE ON charges
    FOR EACH ROW WHEN (NEW.state = 'refunded') EXECUTE FUNCTION tally();

-- What all processes have counted, so that any one of them can answer a scrape.
CREATE TABLE metric_totals (
    name text NOT NULL,
    labels text NOT NULL,
    value double precision NOT NULL,
    PRIMARY KEY (name, labels)
);
