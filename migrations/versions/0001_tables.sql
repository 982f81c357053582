CREATE TABLE accounts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    balance_millicredits bigint NOT NULL DEFAULT 0
        CONSTRAINT no_overdraft CHECK (balance_millicredits >= 0),
    -- Null follows the server's PAGEMETER_PRICE_PER_PAGE.
    price_millicredits bigint CHECK (price_millicredits >= 0),
    concurrency integer NOT NULL CHECK (concurrency > 0),
    created_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);  -- Every charge rewrites the row; spare room keeps that on its page.

CREATE TABLE api_keys (
    id text PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    account_id bigint REFERENCES accounts,
    is_admin boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz,
    CHECK (is_admin = (account_id IS NULL))
);

-- One row for each request in flight. A request's charge has the id of its lease.
CREATE TABLE leases (
    id uuid PRIMARY KEY,
    account_id bigint NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON leases (account_id);

CREATE TABLE charges (
    id uuid PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES accounts,
    state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'settled', 'refunded')),
    page_count integer NOT NULL CHECK (page_count > 0),
    unit_price_millicredits bigint NOT NULL CHECK (unit_price_millicredits >= 0),
    price_millicredits bigint NOT NULL,
    format text NOT NULL,
    provider text NOT NULL,
    reason text,
    detail text,  -- The reason, as the caller is told it.
    -- Pages that were read, and then refunded through the caller's own doing.
    wasted_pages integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    closed_at timestamptz,
    kept_until timestamptz,  -- The result is owed until then.
    CONSTRAINT priced_by_the_page CHECK (price_millicredits = page_count * unit_price_millicredits),
    CONSTRAINT only_open_expires CHECK ((state = 'open') = (expires_at IS NOT NULL)),
    CONSTRAINT closing_is_dated CHECK ((state = 'open') = (closed_at IS NULL)),
    CONSTRAINT refund_has_a_reason CHECK ((state = 'refunded') = (reason IS NOT NULL))
);
CREATE INDEX ON charges (expires_at) WHERE state = 'open';
CREATE INDEX ON charges (account_id, closed_at) WHERE wasted_pages > 0;

CREATE TABLE results (
    charge_id uuid PRIMARY KEY REFERENCES charges,
    -- JSON, kept as bytes because text and jsonb refuse NUL. Null once its owner deletes it.
    body bytea,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON results (expires_at);

-- A key binds while its charge is open or has a result that has not expired.
CREATE TABLE idempotency_keys (
    account_id bigint NOT NULL,
    key text NOT NULL,
    fingerprint bytea NOT NULL,
    charge_id uuid NOT NULL UNIQUE REFERENCES charges,
    PRIMARY KEY (account_id, key)
);

CREATE SEQUENCE ledger_entry_ids;
CREATE TABLE ledger_entries (
    account_id bigint NOT NULL REFERENCES accounts,
    id bigint NOT NULL,
    kind text NOT NULL,
    amount_millicredits bigint NOT NULL,
    balance_after_millicredits bigint NOT NULL,
    charge_id uuid REFERENCES charges,
    reason text,
    reference text,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (account_id, id),
    CONSTRAINT one_entry_of_a_kind_per_charge UNIQUE (charge_id, kind),
    CONSTRAINT amount_fits_kind CHECK (CASE kind
        WHEN 'grant' THEN amount_millicredits > 0 AND charge_id IS NULL
        WHEN 'adjustment' THEN amount_millicredits <> 0 AND charge_id IS NULL
        WHEN 'charge' THEN amount_millicredits <= 0 AND charge_id IS NOT NULL
        WHEN 'refund' THEN amount_millicredits >= 0 AND charge_id IS NOT NULL
        ELSE false END)
);
CREATE UNIQUE INDEX one_entry_per_reference ON ledger_entries (account_id, reference)
    WHERE reference IS NOT NULL;
CREATE INDEX ON ledger_entries (account_id, kind, id);
CREATE INDEX ON ledger_entries (account_id, created_at);
