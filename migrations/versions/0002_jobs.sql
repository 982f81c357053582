-- A job is a charge. Its expiry is the job's deadline, so the sweeper needs to know nothing more.
ALTER TABLE charges ADD is_job boolean NOT NULL DEFAULT false;

-- What is to be read. These two tables hold open jobs only.
CREATE TABLE job_orders (
    charge_id uuid PRIMARY KEY REFERENCES charges,
    account_id bigint NOT NULL,
    document bytea NOT NULL,
    document_pages integer NOT NULL,
    mode text NOT NULL,
    language text,
    balance_millicredits bigint NOT NULL  -- What the charge left, for the result.
);
ALTER TABLE job_orders ALTER document SET STORAGE EXTERNAL;  -- It is compressed already.
CREATE INDEX ON job_orders (account_id);

CREATE TABLE job_batches (
    charge_id uuid NOT NULL REFERENCES job_orders ON DELETE CASCADE,
    position integer NOT NULL,
    numbers integer[] NOT NULL,
    turn integer NOT NULL,
    starts integer NOT NULL DEFAULT 0,
    pages bytea,  -- JSON, once they are read.
    PRIMARY KEY (charge_id, position)
);

-- However a job ends, its document and its unsettled pages go in the same transaction.
CREATE FUNCTION drop_order() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM job_orders WHERE charge_id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER drops_its_order AFTER UPDATE ON charges
    FOR EACH ROW WHEN (NEW.is_job AND NEW.state <> 'open') EXECUTE FUNCTION drop_order();
