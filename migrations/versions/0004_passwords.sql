-- The bytes that open a job's PDF, empty if it needs none. They share the document's row, so
-- whatever deletes the document deletes them.
ALTER TABLE jobs ADD password bytea NOT NULL DEFAULT '';
