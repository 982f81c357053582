-- A row for each process that takes jobs. Only the metrics read it.
CREATE TABLE worker_heartbeats (
    id uuid PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
