-- Uploads to /v1/files.
CREATE TABLE files (
    id uuid PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES accounts,
    name text NOT NULL,
    format text NOT NULL,
    size_bytes integer NOT NULL,
    body bytea NOT NULL,
    signing_key bytea NOT NULL,  -- Its own, so its signed URLs end with it.
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);
ALTER TABLE files ALTER body SET STORAGE EXTERNAL;
CREATE INDEX ON files (account_id, created_at);
CREATE INDEX ON files (expires_at);
