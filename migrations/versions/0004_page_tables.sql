-- A result is a document tree: `results.body` is its root, and each of its pages is a row here.
-- An open job's pages are here too, from the time that they are read.
CREATE TABLE result_pages (
    charge_id uuid NOT NULL REFERENCES charges,
    number integer NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (charge_id, number)
);
ALTER TABLE result_pages ALTER body SET STORAGE EXTERNAL;  -- It is compressed already.

-- The size of its pages, which count against the storage limit for as long as `body` is not null.
ALTER TABLE results ADD page_bytes bigint NOT NULL DEFAULT 0;

-- For each of a batch's pages, what the searchable PDF's writer needs of it, or null.
ALTER TABLE job_batches ADD is_read boolean NOT NULL DEFAULT false, ADD overlays bytea[];
