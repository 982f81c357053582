-- What each call to a model cost the operator, whether or not a caller paid for it. A row holds no
-- text of a user's, so it outlasts an erasure, as the ledger does.
CREATE TABLE model_calls (
    id uuid PRIMARY KEY,  -- The client draws it, so a repeated insert adds nothing.
    account_id bigint NOT NULL,
    charge_id uuid NOT NULL REFERENCES charges,
    model text NOT NULL,
    input_tokens bigint NOT NULL CHECK (input_tokens >= 0),
    output_tokens bigint NOT NULL CHECK (output_tokens >= 0),
    cost_usd numeric CHECK (cost_usd >= 0 AND cost_usd < 'Infinity'),  -- Null if the price is unknown.
    outcome text NOT NULL CHECK (outcome IN ('accepted', 'rejected', 'failed')),
    reason text CHECK (reason ~ '^[a-z0-9_]{1,40}$'),
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON model_calls (charge_id);
CREATE INDEX ON model_calls (account_id, created_at);
CREATE INDEX ON model_calls (created_at);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON model_calls
    FOR EACH STATEMENT EXECUTE FUNCTION forbid('model calls are append-only');
