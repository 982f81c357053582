-- The schema after every migration, grouped by table. It is for reading, and is never run.
-- `make schema` generates it. The migrations in versions/ have the comments.

-- Table accounts

CREATE TABLE accounts (
    id bigint NOT NULL,
    name text NOT NULL,
    balance_millicredits bigint DEFAULT 0 NOT NULL,
    price_millicredits bigint,
    concurrency integer NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    webhook_url text,
    webhook_secret text,
    low_balance_millicredits bigint DEFAULT 100000 NOT NULL,
    suspended boolean DEFAULT false NOT NULL,
    suspension_reason text,
    folded_name text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    old_webhook_secrets text[] DEFAULT '{}'::text[] NOT NULL,
    old_webhook_secrets_until timestamp with time zone,
    webhook_disabled_at timestamp with time zone,
    low_balance_sent boolean DEFAULT false NOT NULL,
    monthly_millicredits bigint DEFAULT 0 NOT NULL,
    next_allowance_at timestamp with time zone DEFAULT now() NOT NULL,
    erased_at timestamp with time zone,
    suspended_for_shortfall boolean DEFAULT false NOT NULL,
    model_price_millicredits page_price,
    extraction_price_millicredits page_price,
    CONSTRAINT accounts_concurrency_check CHECK ((concurrency > 0)),
    CONSTRAINT accounts_monthly_millicredits_check CHECK ((monthly_millicredits >= 0)),
    CONSTRAINT accounts_price_millicredits_check CHECK ((price_millicredits >= 0)),
    CONSTRAINT no_overdraft CHECK ((balance_millicredits >= 0)),
    CONSTRAINT webhooks_are_signed CHECK (((webhook_url IS NULL) = (webhook_secret IS NULL)))
)
WITH (fillfactor='50');
ALTER TABLE accounts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME accounts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE ONLY accounts
    ADD CONSTRAINT accounts_name_key UNIQUE (name);
ALTER TABLE ONLY accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);
CREATE INDEX accounts_folded_name_name_idx ON accounts USING btree (folded_name, name COLLATE "C");
CREATE INDEX accounts_next_allowance_at_idx ON accounts USING btree (next_allowance_at) WHERE ((monthly_millicredits > 0) AND (NOT suspended));
CREATE TRIGGER clear_erased_account BEFORE UPDATE ON accounts FOR EACH ROW WHEN (((old.erased_at IS NOT NULL) OR (new.erased_at IS NOT NULL))) EXECUTE FUNCTION clear_erased_account();
CREATE TRIGGER enqueue_low_balance_webhook BEFORE UPDATE OF balance_millicredits ON accounts FOR EACH ROW WHEN ((new.low_balance_sent OR (new.balance_millicredits < new.low_balance_millicredits))) EXECUTE FUNCTION enqueue_low_balance_webhook();
CREATE TRIGGER erase_file_names AFTER UPDATE OF erased_at ON accounts FOR EACH ROW WHEN ((new.erased_at IS NOT NULL)) EXECUTE FUNCTION erase_file_names();
CREATE TRIGGER forbid_direct_balance_update BEFORE UPDATE OF balance_millicredits ON accounts FOR EACH STATEMENT WHEN ((pg_trigger_depth() = 0)) EXECUTE FUNCTION forbid('only a ledger entry moves a balance');
CREATE TRIGGER require_distinct_name BEFORE INSERT OR UPDATE OF name ON accounts FOR EACH ROW EXECUTE FUNCTION require_distinct_name();
CREATE TRIGGER require_zero_opening_balance BEFORE INSERT ON accounts FOR EACH ROW WHEN ((new.balance_millicredits <> 0)) EXECUTE FUNCTION forbid('only a ledger entry moves a balance');
CREATE TRIGGER start_allowance AFTER INSERT OR UPDATE OF monthly_millicredits, suspended ON accounts FOR EACH ROW WHEN ((new.monthly_millicredits > 0)) EXECUTE FUNCTION start_allowance();

-- Table added_lines

CREATE TABLE added_lines (
    charge_id uuid NOT NULL,
    item text NOT NULL,
    account_id bigint NOT NULL,
    model text,
    unit_price_millicredits page_price NOT NULL,
    used_pages integer DEFAULT 0 NOT NULL,
    CONSTRAINT added_lines_item_check CHECK ((item = ANY (ARRAY['model'::text, 'extraction'::text]))),
    CONSTRAINT added_lines_used_pages_check CHECK ((used_pages >= 0)),
    CONSTRAINT model_is_named CHECK (((item <> 'model'::text) OR (model IS NOT NULL)))
);
ALTER TABLE ONLY added_lines
    ADD CONSTRAINT added_lines_pkey PRIMARY KEY (charge_id, item);
CREATE INDEX added_lines_account_id_idx ON added_lines USING btree (account_id);
CREATE CONSTRAINT TRIGGER check_lines AFTER INSERT OR UPDATE ON added_lines DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_lines('charge_id');
CREATE TRIGGER protect_immutable_columns BEFORE DELETE OR UPDATE OF charge_id, item, account_id, model, unit_price_millicredits OR TRUNCATE ON added_lines FOR EACH STATEMENT EXECUTE FUNCTION forbid('a line keeps its terms');
CREATE TRIGGER require_open_charge BEFORE INSERT OR UPDATE ON added_lines FOR EACH ROW EXECUTE FUNCTION require_open_charge();
ALTER TABLE ONLY added_lines
    ADD CONSTRAINT added_lines_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES charges(id);

-- Table alembic_version

CREATE TABLE alembic_version (
    version_num character varying(32) NOT NULL
);
ALTER TABLE ONLY alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);

-- Table allocations

CREATE TABLE allocations (
    entry_id bigint NOT NULL,
    grant_id bigint NOT NULL,
    amount_millicredits bigint NOT NULL
);
ALTER TABLE ONLY allocations
    ADD CONSTRAINT allocations_pkey PRIMARY KEY (entry_id, grant_id);
CREATE TRIGGER forbid_direct_write BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON allocations FOR EACH STATEMENT WHEN ((pg_trigger_depth() = 0)) EXECUTE FUNCTION forbid('only a ledger entry writes its allocations');

-- Table api_keys

CREATE TABLE api_keys (
    id text NOT NULL,
    hash bytea NOT NULL,
    account_id bigint,
    is_admin boolean NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone,
    name text,
    expires_at timestamp with time zone,
    last_used_at timestamp with time zone,
    budget_millicredits bigint,
    budget_period budget_period DEFAULT 'total'::text NOT NULL,
    spent_millicredits bigint DEFAULT 0 NOT NULL,
    spent_since timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    role key_role DEFAULT 'member'::text NOT NULL,
    created_by text,
    makers text[] DEFAULT '{}'::text[] NOT NULL,
    operator_budget_millicredits bigint,
    operator_expires_at timestamp with time zone,
    delegated_millicredits bigint DEFAULT 0 NOT NULL,
    rotated_at timestamp with time zone,
    first_hash bytea,
    CONSTRAINT api_keys_check CHECK ((is_admin = (account_id IS NULL))),
    CONSTRAINT api_keys_delegated_millicredits_check CHECK ((delegated_millicredits >= 0)),
    CONSTRAINT api_keys_spent_millicredits_check CHECK ((spent_millicredits >= 0))
)
WITH (fillfactor='50');
ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
CREATE INDEX api_keys_account_id_idx ON api_keys USING btree (account_id);
CREATE TRIGGER forbid_direct_delegated_update BEFORE UPDATE OF delegated_millicredits, makers ON api_keys FOR EACH STATEMENT WHEN ((pg_trigger_depth() = 0)) EXECUTE FUNCTION forbid('only a charge moves what a key has spent');
CREATE TRIGGER forbid_direct_spent_update BEFORE UPDATE OF spent_millicredits, spent_since, budget_period ON api_keys FOR EACH STATEMENT WHEN ((pg_trigger_depth() = 0)) EXECUTE FUNCTION forbid('only a charge moves what a key has spent');
CREATE TRIGGER forbid_if_erased BEFORE INSERT ON api_keys FOR EACH ROW EXECUTE FUNCTION forbid_if_erased();
ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_account_id_fkey FOREIGN KEY (account_id) REFERENCES accounts(id);

-- Table artifacts

CREATE TABLE artifacts (
    charge_id uuid NOT NULL,
    account_id bigint NOT NULL,
    body bytea NOT NULL
);
ALTER TABLE ONLY artifacts ALTER COLUMN body SET STORAGE EXTERNAL;
ALTER TABLE ONLY artifacts
    ADD CONSTRAINT artifacts_pkey PRIMARY KEY (charge_id);
CREATE INDEX artifacts_account_id_idx ON artifacts USING btree (account_id);
CREATE TRIGGER record_storage_usage AFTER INSERT OR DELETE OR UPDATE OF body ON artifacts FOR EACH ROW EXECUTE FUNCTION record_storage_usage();
ALTER TABLE ONLY artifacts
    ADD CONSTRAINT artifacts_account_id_fkey FOREIGN KEY (account_id) REFERENCES accounts(id);
ALTER TABLE ONLY artifacts
    ADD CONSTRAINT artifacts_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES results(charge_id) ON DELETE CASCADE;

-- Table charges

CREATE TABLE charges (
    id uuid NOT NULL,
    account_id bigint NOT NULL,
    state text DEFAULT 'open'::text NOT NULL,
    page_count integer NOT NULL,
    unit_price_millicredits bigint NOT NULL,
    price_millicredits bigint NOT NULL,
    format text NOT NULL,
    provider text NOT NULL,
    reason text,
    detail text,
    wasted_pages integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    closed_at timestamp with time zone,
    kept_until timestamp with time zone,
    is_job boolean DEFAULT false NOT NULL,
    key_id text,
    tag text,
    unread_pages integer[] DEFAULT '{}'::integer[] NOT NULL,
    CONSTRAINT charges_page_count_check CHECK ((page_count > 0)),
    CONSTRAINT charges_state_check CHECK ((state = ANY (ARRAY['open'::text, 'settled'::text, 'refunded'::text]))),
    CONSTRAINT charges_unit_price_millicredits_check CHECK ((unit_price_millicredits >= 0)),
    CONSTRAINT closing_is_dated CHECK (((state = 'open'::text) = (closed_at IS NULL))),
    CONSTRAINT only_open_expires CHECK (((state = 'open'::text) = (expires_at IS NOT NULL))),
    CONSTRAINT only_settled_has_unread_pages CHECK (((unread_pages = '{}'::integer[]) OR (state = 'settled'::text))),
    CONSTRAINT refund_has_a_reason CHECK (((state = 'refunded'::text) = (reason IS NOT NULL))),
    CONSTRAINT some_page_is_read CHECK ((cardinality(unread_pages) < page_count)),
    CONSTRAINT unread_pages_are_distinct CHECK (((unread_pages = '{}'::integer[]) OR are_page_numbers(unread_pages)))
);
ALTER TABLE ONLY charges
    ADD CONSTRAINT charges_pkey PRIMARY KEY (id);
CREATE INDEX charges_account_id_closed_at_idx ON charges USING btree (account_id, closed_at) WHERE (wasted_pages > 0);
CREATE INDEX charges_by_account ON charges USING btree (account_id, created_at, id);
CREATE INDEX charges_by_key ON charges USING btree (account_id, key_id, created_at, id);
CREATE INDEX charges_by_state ON charges USING btree (account_id, state, created_at, id) WHERE (state <> 'settled'::text);
CREATE INDEX charges_by_tag ON charges USING btree (account_id, tag, created_at, id) WHERE (tag IS NOT NULL);
CREATE INDEX charges_expires_at_idx ON charges USING btree (expires_at) WHERE (state = 'open'::text);
CREATE INDEX charges_of_jobs ON charges USING btree (account_id, created_at, id) WHERE is_job;
CREATE CONSTRAINT TRIGGER check_lines AFTER INSERT ON charges DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((new.price_millicredits <> (new.page_count * new.unit_price_millicredits))) EXECUTE FUNCTION check_lines('id');
CREATE TRIGGER forbid_update_after_close BEFORE UPDATE ON charges FOR EACH ROW WHEN ((old.state <> 'open'::text)) EXECUTE FUNCTION forbid_except_erasure('a closed charge never changes', 'tag', 'detail');
CREATE TRIGGER on_charge_closed AFTER UPDATE ON charges FOR EACH ROW WHEN ((old.state <> new.state)) EXECUTE FUNCTION on_charge_closed();
CREATE TRIGGER on_charge_opened AFTER INSERT ON charges FOR EACH ROW EXECUTE FUNCTION on_charge_opened();
CREATE TRIGGER protect_immutable_columns BEFORE DELETE OR UPDATE OF id, account_id, key_id, page_count, unit_price_millicredits, price_millicredits, format, provider, created_at ON charges FOR EACH STATEMENT EXECUTE FUNCTION forbid('a charge keeps its terms');
CREATE TRIGGER require_open_state BEFORE INSERT ON charges FOR EACH ROW WHEN ((new.state <> 'open'::text)) EXECUTE FUNCTION forbid('a charge starts open');
ALTER TABLE ONLY charges
    ADD CONSTRAINT charges_account_id_fkey FOREIGN KEY (account_id) REFERENCES accounts(id);

-- Table cpu_allowances

CREATE TABLE cpu_allowances (
    account_id bigint NOT NULL,
    kind text NOT NULL,
    full_at timestamp with time zone NOT NULL,
    CONSTRAINT cpu_allowances_kind_check CHECK ((kind = ANY (ARRAY['free'::text, 'waste'::text])))
);
ALTER TABLE ONLY cpu_allowances
    ADD CONSTRAINT cpu_allowances_pkey PRIMARY KEY (account_id, kind);
ALTER TABLE ONLY cpu_allowances
    ADD CONSTRAINT cpu_allowances_account_id_fkey FOREIGN KEY (account_id) REFERENCES accounts(id);

-- Table daily_usage

CREATE TABLE daily_usage (
    account_id bigint NOT NULL,
    day date NOT NULL,
    reason text NOT NULL,
    count bigint NOT NULL,
    pages bigint NOT NULL,
    millicredits numeric NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE ONLY daily_usage
    ADD CONSTRAINT daily_usage_pkey PRIMARY KEY (account_id, day, reason);

-- Table file_names

CREATE TABLE file_names (
    charge_id uuid NOT NULL,
    name text NOT NULL,
    refunded_at timestamp with time zone
);
ALTER TABLE ONLY file_names
    ADD CONSTRAINT file_names_pkey PRIMARY KEY (charge_id);
CREATE INDEX file_names_refunded_at_idx ON file_names USING btree (refunded_at) WHERE (refunded_at IS NOT NULL);
ALTER TABLE ONLY file_names
    ADD CONSTRAINT file_names_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES charges(id);

-- Table files

CREATE TABLE files (
    id uuid NOT NULL,
    account_id bigint NOT NULL,
    name text NOT NULL,
    format text NOT NULL,
    size_bytes integer NOT NULL,
    body bytea NOT NULL,
    signing_key bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    key_id text
);
ALTER TABLE ONLY files ALTER COLUMN body SET STORAGE EXTERNAL;
ALTER TABLE ONLY files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);
CREATE INDEX files_account_id_created_at_idx ON files USING btree (account_id, created_at);
CREATE INDEX files_expires_at_idx ON files USING btree (expires_at);
CREATE TRIGGER forbid_if_erased BEFORE INSERT ON files FOR EACH ROW EXECUTE FUNCTION forbid_if_erased();
CREATE TRIGGER record_storage_usage AFTER INSERT OR DELETE OR UPDATE OF size_bytes ON files FOR EACH ROW EXECUTE FUNCTION record_storage_usage();
ALTER TABLE ONLY files
    ADD CONSTRAINT files_account_id_fkey FOREIGN KEY (account_id) REFERENCES accounts(id);

-- Table grants

CREATE TABLE grants (
    id bigint NOT NULL,
    account_id bigint NOT NULL,
    category grant_category NOT NULL,
    amount_millicredits bigint NOT NULL,
    remaining_millicredits bigint NOT NULL,
    has_credits boolean GENERATED ALWAYS AS ((remaining_millicredits > 0)) STORED NOT NULL,
    expires_at timestamp with time zone,
    allowance_month date,
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT within_grant CHECK (((remaining_millicredits >= 0) AND (remaining_millicredits <= amount_millicredits)))
)
WITH (fillfactor='50');
ALTER TABLE ONLY grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);
CREATE INDEX grants_expires_at_idx ON grants USING btree (expires_at) WHERE (has_credits AND (expires_at IS NOT NULL));
CREATE INDEX grants_in_spending_order ON grants USING btree (account_id, expires_at, category DESC, id) WHERE has_credits;
CREATE UNIQUE INDEX one_allowance_per_month ON grants USING btree (account_id, allowance_month) WHERE (allowance_month IS NOT NULL);
CREATE TRIGGER forbid_direct_write BEFORE INSERT OR DELETE OR UPDATE OF id, account_id, category, amount_millicredits, remaining_millicredits, expires_at OR TRUNCATE ON grants FOR EACH STATEMENT WHEN ((pg_trigger_depth() = 0)) EXECUTE FUNCTION forbid('only a ledger entry changes a grant');
ALTER TABLE ONLY grants
    ADD CONSTRAINT grants_account_id_fkey FOREIGN KEY (account_id) REFERENCES accounts(id);

-- Table idempotency_keys

CREATE TABLE idempotency_keys (
    account_id bigint NOT NULL,
    key text,
    fingerprint bytea NOT NULL,
    charge_id uuid NOT NULL,
    request_hash bytea,
    scope text DEFAULT ''::text NOT NULL
);
ALTER TABLE ONLY idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (charge_id);
CREATE INDEX idempotency_keys_request_hash_idx ON idempotency_keys USING btree (request_hash);
CREATE UNIQUE INDEX one_charge_per_key ON idempotency_keys USING btree (account_id, key, scope) WHERE (key IS NOT NULL);
ALTER TABLE ONLY idempotency_keys
    ADD CONSTRAINT idempotency_keys_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES charges(id);

-- Table job_batches

CREATE TABLE job_batches (
    charge_id uuid NOT NULL,
    "position" integer NOT NULL,
    numbers integer[] NOT NULL,
    queue_position integer NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    reached_inference boolean DEFAULT false NOT NULL,
    is_read boolean DEFAULT false NOT NULL,
    overlays bytea[]
);
ALTER TABLE ONLY job_batches
    ADD CONSTRAINT job_batches_pkey PRIMARY KEY (charge_id, "position");
ALTER TABLE ONLY job_batches
    ADD CONSTRAINT job_batches_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES jobs(charge_id) ON DELETE CASCADE;

-- Table jobs

CREATE TABLE jobs (
    charge_id uuid NOT NULL,
    account_id bigint NOT NULL,
    document bytea NOT NULL,
    document_pages integer NOT NULL,
    balance_millicredits bigint NOT NULL,
    options jsonb NOT NULL,
    cpu_refill interval DEFAULT '00:00:00'::interval NOT NULL,
    password bytea DEFAULT '\x'::bytea NOT NULL
);
ALTER TABLE ONLY jobs ALTER COLUMN document SET STORAGE EXTERNAL;
ALTER TABLE ONLY jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (charge_id);
CREATE INDEX jobs_account_id_idx ON jobs USING btree (account_id);
CREATE TRIGGER record_storage_usage AFTER INSERT OR DELETE OR UPDATE OF document ON jobs FOR EACH ROW EXECUTE FUNCTION record_storage_usage();
ALTER TABLE ONLY jobs
    ADD CONSTRAINT jobs_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES charges(id);

-- Table leases

CREATE TABLE leases (
    id uuid NOT NULL,
    account_id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (id);
CREATE INDEX leases_account_id_idx ON leases USING btree (account_id);

-- Table ledger_entries

CREATE TABLE ledger_entries (
    account_id bigint NOT NULL,
    id bigint NOT NULL,
    kind text NOT NULL,
    amount_millicredits bigint NOT NULL,
    balance_after_millicredits bigint NOT NULL,
    charge_id uuid,
    reason text,
    reference text,
    created_at timestamp with time zone NOT NULL,
    category text,
    expires_at timestamp with time zone,
    grant_id bigint,
    CONSTRAINT amount_fits_kind CHECK (amount_fits_kind(kind, amount_millicredits, charge_id))
);
ALTER TABLE ONLY ledger_entries
    ADD CONSTRAINT ledger_entries_pkey PRIMARY KEY (account_id, id);
ALTER TABLE ONLY ledger_entries
    ADD CONSTRAINT one_entry_of_a_kind_per_charge UNIQUE (charge_id, kind);
CREATE INDEX ledger_entries_account_id_created_at_idx ON ledger_entries USING btree (account_id, created_at);
CREATE INDEX ledger_entries_account_id_kind_id_idx ON ledger_entries USING btree (account_id, kind, id);
CREATE UNIQUE INDEX one_entry_per_reference ON ledger_entries USING btree (account_id, reference) WHERE (reference IS NOT NULL);
CREATE TRIGGER allocate_entry AFTER INSERT ON ledger_entries FOR EACH ROW WHEN ((new.amount_millicredits <> 0)) EXECUTE FUNCTION allocate_entry();
CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON ledger_entries FOR EACH STATEMENT EXECUTE FUNCTION forbid('the ledger is append-only');
CREATE TRIGGER check_credit_back BEFORE INSERT ON ledger_entries FOR EACH ROW WHEN (((new.kind = 'adjustment'::text) AND (new.charge_id IS NOT NULL))) EXECUTE FUNCTION check_credit_back();
CREATE TRIGGER clear_erased_entry BEFORE INSERT ON ledger_entries FOR EACH ROW WHEN (((new.kind <> 'refund'::text) AND (COALESCE(new.reason, new.reference) IS NOT NULL))) EXECUTE FUNCTION clear_erased_entry();
CREATE TRIGGER collect_added_credits AFTER INSERT ON ledger_entries FOR EACH ROW WHEN ((new.amount_millicredits > 0)) EXECUTE FUNCTION collect_added_credits();
CREATE TRIGGER forbid_direct_charge_entry BEFORE INSERT ON ledger_entries FOR EACH ROW WHEN (((new.charge_id IS NOT NULL) AND (new.kind <> 'adjustment'::text) AND (pg_trigger_depth() = 0))) EXECUTE FUNCTION forbid('only a charge writes its entries');
CREATE TRIGGER forbid_refund_update BEFORE UPDATE ON ledger_entries FOR EACH ROW WHEN ((old.kind = 'refund'::text)) EXECUTE FUNCTION forbid('the ledger is append-only');
CREATE TRIGGER forbid_update BEFORE UPDATE ON ledger_entries FOR EACH ROW EXECUTE FUNCTION forbid_except_erasure('the ledger is append-only', 'reason', 'reference');
CREATE TRIGGER update_balance BEFORE INSERT ON ledger_entries FOR EACH ROW EXECUTE FUNCTION update_balance();
ALTER TABLE ONLY ledger_entries
    ADD CONSTRAINT ledger_entries_account_id_fkey FOREIGN KEY (account_id) REFERENCES accounts(id);
ALTER TABLE ONLY ledger_entries
    ADD CONSTRAINT ledger_entries_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES charges(id);

-- Table metric_totals

CREATE TABLE metric_totals (
    name text NOT NULL,
    labels text NOT NULL,
    value double precision NOT NULL
);
ALTER TABLE ONLY metric_totals
    ADD CONSTRAINT metric_totals_pkey PRIMARY KEY (name, labels);

-- Table model_calls

CREATE TABLE model_calls (
    id uuid NOT NULL,
    account_id bigint NOT NULL,
    charge_id uuid NOT NULL,
    model text NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost_usd numeric,
    outcome text NOT NULL,
    reason text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT model_calls_cost_usd_check CHECK (((cost_usd >= (0)::numeric) AND (cost_usd < 'Infinity'::numeric))),
    CONSTRAINT model_calls_input_tokens_check CHECK ((input_tokens >= 0)),
    CONSTRAINT model_calls_outcome_check CHECK ((outcome = ANY (ARRAY['accepted'::text, 'rejected'::text, 'failed'::text]))),
    CONSTRAINT model_calls_output_tokens_check CHECK ((output_tokens >= 0)),
    CONSTRAINT model_calls_reason_check CHECK ((reason ~ '^[a-z0-9_]{1,40}$'::text))
);
ALTER TABLE ONLY model_calls
    ADD CONSTRAINT model_calls_pkey PRIMARY KEY (id);
CREATE INDEX model_calls_account_id_created_at_idx ON model_calls USING btree (account_id, created_at);
CREATE INDEX model_calls_charge_id_idx ON model_calls USING btree (charge_id);
CREATE INDEX model_calls_created_at_idx ON model_calls USING btree (created_at);
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON model_calls FOR EACH STATEMENT EXECUTE FUNCTION forbid('model calls are append-only');
ALTER TABLE ONLY model_calls
    ADD CONSTRAINT model_calls_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES charges(id);

-- Table pgqueuer

CREATE TABLE pgqueuer (
    id bigint NOT NULL,
    priority integer NOT NULL,
    queue_manager_id uuid,
    created timestamp with time zone DEFAULT now() NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    heartbeat timestamp with time zone DEFAULT now() NOT NULL,
    execute_after timestamp with time zone DEFAULT now() NOT NULL,
    status pgqueuer_status NOT NULL,
    entrypoint text NOT NULL,
    dedupe_key text,
    payload bytea,
    headers jsonb,
    attempts integer DEFAULT 0 NOT NULL,
    slot bigint
);
CREATE SEQUENCE pgqueuer_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE pgqueuer_id_seq OWNED BY pgqueuer.id;
ALTER TABLE ONLY pgqueuer ALTER COLUMN id SET DEFAULT nextval('pgqueuer_id_seq'::regclass);
ALTER TABLE ONLY pgqueuer
    ADD CONSTRAINT pgqueuer_pkey PRIMARY KEY (id);
CREATE INDEX pgqueuer_ep_ea_idx ON pgqueuer USING btree (entrypoint, execute_after) WHERE (status = 'queued'::pgqueuer_status);
CREATE INDEX pgqueuer_ep_prio_id_idx ON pgqueuer USING btree (entrypoint, priority DESC, id) WHERE (status = 'queued'::pgqueuer_status);
CREATE INDEX pgqueuer_picked_heartbeat_idx ON pgqueuer USING btree (heartbeat) WHERE (status = 'picked'::pgqueuer_status);
CREATE UNIQUE INDEX pgqueuer_picked_slot_idx ON pgqueuer USING btree (entrypoint, slot) WHERE ((status = 'picked'::pgqueuer_status) AND (slot IS NOT NULL));
CREATE INDEX pgqueuer_priority_id_id1_idx ON pgqueuer USING btree (priority, id DESC) INCLUDE (id) WHERE (status = 'queued'::pgqueuer_status);
CREATE INDEX pgqueuer_queue_manager_id_idx ON pgqueuer USING btree (queue_manager_id) WHERE (queue_manager_id IS NOT NULL);
CREATE UNIQUE INDEX pgqueuer_unique_dedupe_key ON pgqueuer USING btree (dedupe_key) WHERE ((status = ANY (ARRAY['queued'::pgqueuer_status, 'picked'::pgqueuer_status])) AND (dedupe_key IS NOT NULL));
CREATE INDEX pgqueuer_updated_id_id1_idx ON pgqueuer USING btree (updated, id DESC) INCLUDE (id) WHERE (status = 'picked'::pgqueuer_status);
CREATE TRIGGER notify_retry AFTER UPDATE OF execute_after ON pgqueuer FOR EACH ROW EXECUTE FUNCTION fn_pgqueuer_changed();
CREATE TRIGGER tg_pgqueuer_changed AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON pgqueuer FOR EACH STATEMENT EXECUTE FUNCTION fn_pgqueuer_changed();

-- Table pgqueuer_log

CREATE TABLE pgqueuer_log (
    id bigint NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    job_id bigint NOT NULL,
    status pgqueuer_status NOT NULL,
    priority integer NOT NULL,
    entrypoint text NOT NULL,
    traceback jsonb,
    aggregated boolean DEFAULT false
);
ALTER TABLE pgqueuer_log ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME pgqueuer_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE ONLY pgqueuer_log
    ADD CONSTRAINT pgqueuer_log_pkey PRIMARY KEY (id);
CREATE INDEX pgqueuer_log_created ON pgqueuer_log USING btree (created);
CREATE INDEX pgqueuer_log_job_id_status ON pgqueuer_log USING btree (job_id, created DESC);
CREATE INDEX pgqueuer_log_not_aggregated ON pgqueuer_log USING btree ((1)) WHERE (NOT aggregated);
CREATE INDEX pgqueuer_log_status ON pgqueuer_log USING btree (status);

-- Table pgqueuer_schedules

CREATE TABLE pgqueuer_schedules (
    id bigint NOT NULL,
    expression text NOT NULL,
    entrypoint text NOT NULL,
    heartbeat timestamp with time zone DEFAULT now() NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    next_run timestamp with time zone DEFAULT now() NOT NULL,
    last_run timestamp with time zone,
    status pgqueuer_status DEFAULT 'queued'::pgqueuer_status
);
CREATE SEQUENCE pgqueuer_schedules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE pgqueuer_schedules_id_seq OWNED BY pgqueuer_schedules.id;
ALTER TABLE ONLY pgqueuer_schedules ALTER COLUMN id SET DEFAULT nextval('pgqueuer_schedules_id_seq'::regclass);
ALTER TABLE ONLY pgqueuer_schedules
    ADD CONSTRAINT pgqueuer_schedules_expression_entrypoint_key UNIQUE (expression, entrypoint);
ALTER TABLE ONLY pgqueuer_schedules
    ADD CONSTRAINT pgqueuer_schedules_pkey PRIMARY KEY (id);

-- Table pgqueuer_statistics

CREATE TABLE pgqueuer_statistics (
    id bigint NOT NULL,
    created timestamp with time zone DEFAULT date_trunc('sec'::text, now()) NOT NULL,
    count bigint NOT NULL,
    priority integer NOT NULL,
    status pgqueuer_status NOT NULL,
    entrypoint text NOT NULL
);
CREATE SEQUENCE pgqueuer_statistics_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE pgqueuer_statistics_id_seq OWNED BY pgqueuer_statistics.id;
ALTER TABLE ONLY pgqueuer_statistics ALTER COLUMN id SET DEFAULT nextval('pgqueuer_statistics_id_seq'::regclass);
ALTER TABLE ONLY pgqueuer_statistics
    ADD CONSTRAINT pgqueuer_statistics_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX pgqueuer_statistics_unique_count ON pgqueuer_statistics USING btree (priority, date_trunc('sec'::text, timezone('UTC'::text, created)), status, entrypoint);

-- Table result_pages

CREATE TABLE result_pages (
    charge_id uuid NOT NULL,
    number integer NOT NULL,
    body bytea NOT NULL
);
ALTER TABLE ONLY result_pages ALTER COLUMN body SET STORAGE EXTERNAL;
ALTER TABLE ONLY result_pages
    ADD CONSTRAINT result_pages_pkey PRIMARY KEY (charge_id, number);
ALTER TABLE ONLY result_pages
    ADD CONSTRAINT result_pages_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES charges(id);

-- Table results

CREATE TABLE results (
    charge_id uuid NOT NULL,
    body bytea,
    expires_at timestamp with time zone NOT NULL,
    kept_after_fetch interval,
    last_sent_at timestamp with time zone,
    page_bytes bigint DEFAULT 0 NOT NULL
);
ALTER TABLE ONLY results
    ADD CONSTRAINT results_pkey PRIMARY KEY (charge_id);
CREATE INDEX results_expires_at_idx ON results USING btree (expires_at);
CREATE TRIGGER delete_artifact AFTER UPDATE OF body ON results FOR EACH ROW WHEN ((new.body IS NULL)) EXECUTE FUNCTION delete_artifact();
CREATE TRIGGER delete_file_name AFTER DELETE OR UPDATE OF body ON results FOR EACH ROW EXECUTE FUNCTION delete_file_name();
CREATE TRIGGER delete_pages AFTER DELETE ON results FOR EACH ROW EXECUTE FUNCTION delete_pages();
CREATE TRIGGER delete_pages_of_body AFTER UPDATE OF body ON results FOR EACH ROW WHEN ((new.body IS NULL)) EXECUTE FUNCTION delete_pages();
CREATE TRIGGER record_storage_usage AFTER INSERT OR DELETE OR UPDATE OF body ON results FOR EACH ROW EXECUTE FUNCTION record_storage_usage();
ALTER TABLE ONLY results
    ADD CONSTRAINT results_charge_id_fkey FOREIGN KEY (charge_id) REFERENCES charges(id);

-- Table rotated_keys

CREATE TABLE rotated_keys (
    hash bytea NOT NULL,
    key_id text NOT NULL,
    ends_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY rotated_keys
    ADD CONSTRAINT rotated_keys_pkey PRIMARY KEY (hash);
CREATE INDEX rotated_keys_key_id_idx ON rotated_keys USING btree (key_id);
ALTER TABLE ONLY rotated_keys
    ADD CONSTRAINT rotated_keys_key_id_fkey FOREIGN KEY (key_id) REFERENCES api_keys(id) ON DELETE CASCADE;

-- Table storage_usage

CREATE TABLE storage_usage (
    account_id bigint NOT NULL,
    size_bytes bigint NOT NULL
);

-- Table topup_entries

CREATE TABLE topup_entries (
    account_id bigint NOT NULL,
    entry_id bigint NOT NULL,
    topup_id uuid NOT NULL
);
ALTER TABLE ONLY topup_entries
    ADD CONSTRAINT topup_entries_pkey PRIMARY KEY (account_id, entry_id);
CREATE INDEX topup_entries_topup_id_idx ON topup_entries USING btree (topup_id);
CREATE CONSTRAINT TRIGGER check_topup_entries AFTER INSERT ON topup_entries DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_topup_entries('topup_id');
CREATE TRIGGER forbid_change BEFORE DELETE OR UPDATE OR TRUNCATE ON topup_entries FOR EACH STATEMENT EXECUTE FUNCTION forbid('the ledger is append-only');
ALTER TABLE ONLY topup_entries
    ADD CONSTRAINT topup_entries_account_id_entry_id_fkey FOREIGN KEY (account_id, entry_id) REFERENCES ledger_entries(account_id, id);
ALTER TABLE ONLY topup_entries
    ADD CONSTRAINT topup_entries_topup_id_fkey FOREIGN KEY (topup_id) REFERENCES topups(id);

-- Table topups

CREATE TABLE topups (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    account_id bigint NOT NULL,
    millicredits bigint NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    session_id text,
    state text DEFAULT 'open'::text NOT NULL,
    payment_intent text,
    refunded_amount bigint DEFAULT 0 NOT NULL,
    disputed_amount bigint DEFAULT 0 NOT NULL,
    syncs_started bigint DEFAULT 0 NOT NULL,
    sync_applied bigint DEFAULT 0 NOT NULL,
    taken_millicredits bigint DEFAULT 0 NOT NULL,
    waived_millicredits bigint DEFAULT 0 NOT NULL,
    shortfall_millicredits bigint DEFAULT 0 NOT NULL,
    mode text,
    credits_expired_at timestamp with time zone,
    waived_at timestamp with time zone,
    CONSTRAINT only_test_credits_expire CHECK (((credits_expired_at IS NULL) OR (((mode = 'test'::text) AND (state = 'paid'::text)) IS TRUE))),
    CONSTRAINT paid_has_a_payment CHECK (((state <> 'paid'::text) OR ((session_id IS NOT NULL) AND (payment_intent IS NOT NULL)))),
    CONSTRAINT reversal_is_accounted_for CHECK (((((taken_millicredits + waived_millicredits) + shortfall_millicredits))::numeric =
CASE
    WHEN (state <> 'paid'::text) THEN (0)::numeric
    ELSE div(((millicredits)::numeric * (LEAST((refunded_amount + disputed_amount), amount))::numeric), (amount)::numeric)
END)),
    CONSTRAINT topups_amount_check CHECK ((amount > 0)),
    CONSTRAINT topups_disputed_amount_check CHECK ((disputed_amount >= 0)),
    CONSTRAINT topups_millicredits_check CHECK ((millicredits > 0)),
    CONSTRAINT topups_mode_check CHECK ((mode = ANY (ARRAY['test'::text, 'live'::text]))),
    CONSTRAINT topups_refunded_amount_check CHECK ((refunded_amount >= 0)),
    CONSTRAINT topups_shortfall_millicredits_check CHECK ((shortfall_millicredits >= 0)),
    CONSTRAINT topups_state_check CHECK ((state = ANY (ARRAY['open'::text, 'processing'::text, 'paid'::text, 'failed'::text, 'expired'::text, 'uncredited'::text]))),
    CONSTRAINT topups_taken_millicredits_check CHECK ((taken_millicredits >= 0)),
    CONSTRAINT topups_waived_millicredits_check CHECK ((waived_millicredits >= 0))
);
ALTER TABLE ONLY topups
    ADD CONSTRAINT topups_payment_intent_key UNIQUE (payment_intent);
ALTER TABLE ONLY topups
    ADD CONSTRAINT topups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY topups
    ADD CONSTRAINT topups_session_id_key UNIQUE (session_id);
CREATE INDEX topups_account_id_created_at_id_idx ON topups USING btree (account_id, created_at, id);
CREATE INDEX topups_account_id_idx ON topups USING btree (account_id) WHERE (shortfall_millicredits > 0);
CREATE INDEX topups_created_at_id_idx ON topups USING btree (created_at, id);
CREATE INDEX topups_with_test_credits ON topups USING btree (account_id) WHERE ((mode = 'test'::text) AND (state = 'paid'::text) AND (credits_expired_at IS NULL));
CREATE INDEX topups_with_waivers ON topups USING btree (account_id) WHERE (waived_millicredits > 0);
CREATE CONSTRAINT TRIGGER check_topup_entries AFTER INSERT OR UPDATE OF state, taken_millicredits ON topups DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_topup_entries('id');
CREATE TRIGGER expire_test_credits AFTER UPDATE OF credits_expired_at ON topups FOR EACH ROW WHEN (((old.credits_expired_at IS NULL) AND (new.credits_expired_at IS NOT NULL))) EXECUTE FUNCTION expire_test_credits();
CREATE TRIGGER forbid_change_of_mode BEFORE UPDATE OF mode ON topups FOR EACH ROW WHEN (((old.mode IS NOT NULL) AND (new.mode IS DISTINCT FROM old.mode))) EXECUTE FUNCTION forbid('a top-up keeps its mode');
CREATE TRIGGER forbid_change_of_payment BEFORE UPDATE ON topups FOR EACH ROW WHEN (((old.state = 'paid'::text) AND (((new.state IS DISTINCT FROM old.state) OR (new.session_id IS DISTINCT FROM old.session_id)) OR (new.payment_intent IS DISTINCT FROM old.payment_intent)))) EXECUTE FUNCTION forbid('a paid top-up keeps its payment');
CREATE TRIGGER forbid_change_of_terms BEFORE UPDATE OF id, account_id, millicredits, amount, currency, created_at ON topups FOR EACH STATEMENT EXECUTE FUNCTION forbid('a top-up keeps its terms');
ALTER TABLE ONLY topups
    ADD CONSTRAINT topups_account_id_fkey FOREIGN KEY (account_id) REFERENCES accounts(id);

-- Table worker_heartbeats

CREATE TABLE worker_heartbeats (
    id uuid NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY worker_heartbeats
    ADD CONSTRAINT worker_heartbeats_pkey PRIMARY KEY (id);

-- Types and functions

CREATE DOMAIN budget_period AS text
	CONSTRAINT budget_period_check CHECK ((VALUE = ANY (ARRAY['total'::text, 'day'::text, 'month'::text])));

CREATE DOMAIN grant_category AS text
	CONSTRAINT grant_category_check CHECK ((VALUE = ANY (ARRAY['paid'::text, 'promotional'::text])));

CREATE DOMAIN key_role AS text
	CONSTRAINT key_role_check CHECK ((VALUE = ANY (ARRAY['owner'::text, 'member'::text, 'restricted'::text])));

CREATE DOMAIN page_price AS bigint
	CONSTRAINT page_price_check CHECK ((VALUE >= 0));

CREATE TYPE pgqueuer_status AS ENUM (
    'queued',
    'picked',
    'successful',
    'exception',
    'canceled',
    'deleted',
    'failed'
);

CREATE FUNCTION add_job_cpu(job uuid, refill interval) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE jobs SET cpu_refill = cpu_refill + refill WHERE charge_id = job;
    IF NOT FOUND THEN
        PERFORM use_cpu_allowance(account_id, 'waste', refill * wasted_share(charges))
            FROM charges WHERE id = job;
    END IF;
END $$;

CREATE FUNCTION added_lines_of(charge uuid) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (SELECT jsonb_agg(l) FROM added_lines l WHERE charge_id = charge);
END $$;

CREATE FUNCTION allocate_entry() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    rest bigint := abs(NEW.amount_millicredits);
    source record;
    part bigint;
BEGIN
    IF NEW.kind = 'refund' THEN
        -- What was spent last returns first, as if the refunded pages had never been charged.
        FOR source IN SELECT g.id, -a.amount_millicredits AS taken
            FROM ledger_entries e JOIN allocations a ON a.entry_id = e.id JOIN grants g ON g.id = a.grant_id
            WHERE e.charge_id = NEW.charge_id AND e.kind = 'charge'
            ORDER BY g.expires_at DESC, g.category, g.id DESC
        LOOP
            part := least(rest, source.taken);
            UPDATE grants SET remaining_millicredits = remaining_millicredits + part WHERE id = source.id;
            INSERT INTO allocations VALUES (NEW.id, source.id, part);
            rest := rest - part;
            EXIT WHEN rest = 0;
        END LOOP;
        PERFORM expire_grants(NEW.account_id, clock_timestamp());
    ELSIF NEW.kind = 'expiry' THEN
        UPDATE grants SET remaining_millicredits = 0
            WHERE id = NEW.grant_id AND account_id = NEW.account_id
                AND remaining_millicredits = rest AND expires_at <= NEW.created_at;
        IF NOT FOUND THEN
            RAISE check_violation USING MESSAGE = 'an expiry takes what is left of an expired grant';
        END IF;
        INSERT INTO allocations VALUES (NEW.id, NEW.grant_id, -rest);
    ELSIF NEW.amount_millicredits > 0 AND NEW.grant_id IS NOT NULL THEN
        UPDATE grants SET remaining_millicredits = remaining_millicredits + rest
            WHERE id = NEW.grant_id AND account_id = NEW.account_id;
        IF NOT FOUND THEN
            RAISE check_violation USING MESSAGE = 'credits are restored to a grant of their account';
        END IF;
        INSERT INTO allocations VALUES (NEW.id, NEW.grant_id, rest);
        PERFORM expire_grants(NEW.account_id, clock_timestamp());
    ELSIF NEW.amount_millicredits > 0 THEN
        INSERT INTO grants (id, account_id, category, amount_millicredits, remaining_millicredits,
                            expires_at, created_at)
            VALUES (NEW.id, NEW.account_id, coalesce(NEW.category, 'paid'), rest, rest,
                    NEW.expires_at, NEW.created_at);
        INSERT INTO allocations VALUES (NEW.id, NEW.id, rest);
    ELSE
        -- The test is against the transaction's start, so a grant that outlasted `refresh_grants`
        -- earlier in the transaction cannot expire between the check of the balance and here.
        WHILE rest > 0 LOOP
            IF NEW.grant_id IS NOT NULL THEN
                SELECT id, remaining_millicredits INTO source FROM grants
                    WHERE id = NEW.grant_id AND account_id = NEW.account_id AND has_credits
                        AND (expires_at <= now()) IS NOT TRUE;
            END IF;
            IF NEW.grant_id IS NULL OR NOT FOUND THEN
                SELECT id, remaining_millicredits INTO source FROM grants
                    WHERE account_id = NEW.account_id AND has_credits
                        AND (expires_at <= now()) IS NOT TRUE
                    ORDER BY expires_at, category DESC, id LIMIT 1;
            END IF;
            IF NOT FOUND THEN
                RAISE check_violation USING MESSAGE = 'expired credits cannot be spent';
            END IF;
            part := least(rest, source.remaining_millicredits);
            UPDATE grants SET remaining_millicredits = remaining_millicredits - part WHERE id = source.id;
            INSERT INTO allocations VALUES (NEW.id, source.id, -part);
            rest := rest - part;
        END LOOP;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION amount_fits_kind(kind text, amount bigint, charge uuid) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    RETURN CASE kind
        WHEN 'grant' THEN amount > 0 AND charge IS NULL
        WHEN 'adjustment' THEN amount <> 0
        WHEN 'charge' THEN amount <= 0 AND charge IS NOT NULL
        WHEN 'refund' THEN amount >= 0 AND charge IS NOT NULL
        WHEN 'expiry' THEN amount < 0 AND charge IS NULL
        ELSE false END;
END $$;

CREATE FUNCTION are_page_numbers(numbers integer[]) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    RETURN numbers = ARRAY(SELECT DISTINCT n FROM unnest(numbers) AS n WHERE n > 0 ORDER BY n);
END $$;

CREATE FUNCTION authenticate(key_hash bytea) RETURNS TABLE(id bigint, name text, balance_millicredits bigint, price_millicredits bigint, model_price_millicredits bigint, extraction_price_millicredits bigint, concurrency integer, suspended boolean, key_id text, is_expired boolean, role text, first_hash bytea)
    LANGUAGE plpgsql
    AS $$
DECLARE
    grace_ends_at timestamptz;
    api_key api_keys;
BEGIN
    SELECT * INTO api_key FROM api_keys k WHERE k.hash = key_hash;
    IF NOT FOUND THEN
        SELECT r.key_id, r.ends_at INTO key_id, grace_ends_at FROM rotated_keys r WHERE r.hash = key_hash;
        SELECT * INTO api_key FROM api_keys k WHERE k.id = key_id;
    END IF;
    IF NOT FOUND OR api_key.revoked_at IS NOT NULL THEN
        RETURN;
    END IF;
    key_id := api_key.id;
    is_expired := coalesce(least(api_key.expires_at, grace_ends_at) <= now(), false);
    role := api_key.role;
    first_hash := coalesce(api_key.first_hash, key_hash);
    SELECT a.id, a.name,
           a.balance_millicredits - (SELECT coalesce(sum(g.remaining_millicredits), 0) FROM grants g
                                     WHERE g.account_id = a.id AND g.has_credits AND g.expires_at <= now()),
           a.price_millicredits, a.model_price_millicredits, a.extraction_price_millicredits,
           a.concurrency, a.suspended
        INTO id, name, balance_millicredits, price_millicredits, model_price_millicredits,
             extraction_price_millicredits, concurrency, suspended
        FROM accounts a WHERE a.id = api_key.account_id;
    -- At most one write a minute, which never waits for a charge that holds the row.
    IF NOT is_expired AND (api_key.last_used_at > now() - interval '1 minute') IS NOT TRUE THEN
        UPDATE api_keys k SET last_used_at = now() WHERE k.id = (
            SELECT free.id FROM api_keys free WHERE free.id = key_id FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN NEXT;
END $$;

CREATE FUNCTION check_credit_back() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM FROM charges WHERE id = NEW.charge_id AND account_id = NEW.account_id AND state = 'settled'
        AND paid_millicredits(id) = NEW.amount_millicredits;
    IF NOT FOUND THEN
        RAISE check_violation USING MESSAGE = 'a credit gives back what was paid for a settled charge';
    END IF;
    -- Left to the index, ON CONFLICT DO NOTHING would drop the entry and keep the movement.
    PERFORM FROM accounts WHERE id = NEW.account_id FOR NO KEY UPDATE;
    PERFORM FROM ledger_entries WHERE charge_id = NEW.charge_id AND kind = 'adjustment';
    IF FOUND THEN
        RAISE unique_violation USING MESSAGE = 'a charge is credited back once';
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION check_lines() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    charge uuid := to_jsonb(NEW) ->> TG_ARGV[0];
    lines record;
BEGIN
    SELECT sum(quoted_pages * unit_price_millicredits) AS price, max(used_pages) AS most_used,
           min(used_pages) FILTER (WHERE item = 'ocr') AS read
        INTO lines FROM charge_lines WHERE charge_id = charge;
    IF lines.price <> (SELECT price_millicredits FROM charges WHERE id = charge) THEN
        RAISE check_violation USING MESSAGE = 'the price of a charge is the sum of its lines';
    ELSIF lines.most_used > lines.read THEN
        RAISE check_violation USING MESSAGE = 'a line uses only pages that were read and settled';
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION check_topup_entries() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    topup topups;
BEGIN
    SELECT * INTO topup FROM topups WHERE id = (to_jsonb(NEW) ->> TG_ARGV[0])::uuid FOR NO KEY UPDATE;
    IF FOUND AND (
        SELECT coalesce(array_agg(e.amount_millicredits) FILTER (WHERE e.kind = 'grant'), '{}')
                   <> CASE topup.state WHEN 'paid' THEN ARRAY[topup.millicredits] ELSE '{}' END
            OR coalesce(sum(e.amount_millicredits) FILTER (WHERE e.kind <> 'grant'), 0)
                   <> -topup.taken_millicredits
            OR bool_or(e.account_id <> topup.account_id)
        FROM topup_entries t JOIN ledger_entries e ON (e.account_id, e.id) = (t.account_id, t.entry_id)
        WHERE t.topup_id = topup.id
    ) THEN
        RAISE integrity_constraint_violation USING MESSAGE =
            'a paid top-up has one grant of its credits, and adjustments for what was taken back';
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION clear_erased_account() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    NEW.erased_at := coalesce(OLD.erased_at, NEW.erased_at);
    NEW.name := 'erased:' || NEW.id;
    NEW.folded_name := NEW.name;
    NEW.suspended := true;
    NEW.suspension_reason := NULL;
    NEW.monthly_millicredits := 0;
    NEW.webhook_url := NULL;
    NEW.webhook_secret := NULL;
    NEW.old_webhook_secrets := '{}';
    RETURN NEW;
END $$;

CREATE FUNCTION clear_erased_entry() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF is_erased(NEW.account_id) THEN
        NEW.reason := NULL;
        NEW.reference := NULL;
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION collect_added_credits() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NEW.kind = 'refund' THEN
        PERFORM reduce_waivers(NEW);
    END IF;
    PERFORM collect_shortfalls(NEW.account_id);
    RETURN NULL;
END $$;

CREATE FUNCTION collect_shortfalls(account bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    due record;
BEGIN
    LOOP
        SELECT t.id AS topup_id, g.id AS grant_id,
               least(t.shortfall_millicredits, g.remaining_millicredits) AS amount
            INTO due FROM topups t, collectible_grants(t) g
            WHERE t.account_id = account AND t.shortfall_millicredits > 0
            ORDER BY g.is_own DESC, t.created_at, g.expires_at, g.id LIMIT 1;
        EXIT WHEN NOT FOUND;
        UPDATE topups SET shortfall_millicredits = shortfall_millicredits - due.amount,
                          taken_millicredits = taken_millicredits + due.amount
            WHERE id = due.topup_id;
        PERFORM post_topup_entry(due.topup_id, 'adjustment', -due.amount, 'topup_reversed', due.grant_id);
    END LOOP;
    UPDATE accounts SET suspended = false, suspension_reason = NULL, suspended_for_shortfall = false
        WHERE id = account AND suspended_for_shortfall
            AND NOT EXISTS (SELECT FROM topups WHERE account_id = account AND shortfall_millicredits > 0);
END $$;

CREATE FUNCTION collectible_grants(topup topups) RETURNS TABLE(id bigint, remaining_millicredits bigint, expires_at timestamp with time zone, is_own boolean)
    LANGUAGE sql STABLE
    AS $$
    SELECT g.id, g.remaining_millicredits, g.expires_at, (origin.id = topup.id) IS TRUE
    FROM grants g
    LEFT JOIN topup_entries link ON (link.account_id, link.entry_id) = (g.account_id, g.id)
    LEFT JOIN topups origin ON origin.id = link.topup_id
    WHERE g.account_id = topup.account_id AND g.has_credits AND g.category = 'paid'
        AND (g.expires_at <= now()) IS NOT TRUE
        AND (topup.mode = 'live' AND origin.mode = 'test') IS NOT TRUE
$$;

CREATE FUNCTION cpu_allowance_wait(account bigint, allowance text) RETURNS interval
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT full_at - interval '1 hour' - now() FROM cpu_allowances
            WHERE account_id = account AND kind = allowance
                AND full_at > now() + interval '1 hour');
END $$;

CREATE FUNCTION delete_artifact() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM artifacts WHERE charge_id = NEW.charge_id;
    RETURN NULL;
END $$;

CREATE FUNCTION delete_file_name() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM file_names WHERE charge_id = OLD.charge_id;
    RETURN NULL;
END $$;

CREATE FUNCTION delete_job(job charges) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    priorities integer[] := ARRAY(
        SELECT -queue_position FROM job_batches WHERE charge_id = job.id AND NOT is_read);
    refill interval;
BEGIN
    DELETE FROM pgqueuer
        WHERE status = 'queued' AND entrypoint = 'read:' || job.provider
            AND priority = ANY (priorities)
            AND position(convert_to(job.id::text, 'UTF8') IN payload) > 0;
    -- This waits for a batch that is storing its pages, so the statement below finds them too.
    DELETE FROM jobs WHERE charge_id = job.id RETURNING cpu_refill INTO refill;
    PERFORM use_cpu_allowance(job.account_id, 'waste', refill * wasted_share(job));
    IF job.state = 'refunded' THEN
        DELETE FROM result_pages WHERE charge_id = job.id;
        UPDATE file_names SET refunded_at = now() WHERE charge_id = job.id;
    END IF;
END $$;

CREATE FUNCTION delete_pages() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM result_pages WHERE charge_id = OLD.charge_id;
    RETURN NULL;
END $$;

CREATE FUNCTION enqueue_charge_webhook(charge charges, event text) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT enqueue_webhook(charge.account_id, event, jsonb_build_object('charge_id', charge.id))
$$;

CREATE FUNCTION enqueue_low_balance_webhook() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NEW.balance_millicredits >= NEW.low_balance_millicredits THEN
        NEW.low_balance_sent := false;
    ELSIF NEW.balance_millicredits < OLD.balance_millicredits AND NOT NEW.low_balance_sent THEN
        NEW.low_balance_sent := true;
        PERFORM enqueue_webhook(NEW.id, 'balance.low', jsonb_build_object(
            'balance', NEW.balance_millicredits, 'low_balance', NEW.low_balance_millicredits));
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION enqueue_webhook(account bigint, event text, facts jsonb) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO pgqueuer (priority, status, entrypoint, payload)
    SELECT 0, 'queued', 'webhook', convert_to(jsonb_build_object(
        'id', gen_random_uuid(), 'account_id', id, 'type', event,
        'timestamp', clock_timestamp(), 'facts', facts)::text, 'UTF8')
    FROM accounts WHERE id = account AND webhook_url IS NOT NULL
$$;

CREATE FUNCTION erase_account(account bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- Closing a charge locks it and then its account, so this takes the same order. A charge that
    -- opens in between may be closing too. To wait for it could deadlock, so the locks start again.
    LOOP
        BEGIN
            PERFORM FROM charges WHERE account_id = account AND state = 'open'
                ORDER BY id FOR NO KEY UPDATE;
            PERFORM FROM accounts WHERE id = account FOR UPDATE;
            PERFORM FROM charges WHERE account_id = account AND state = 'open'
                FOR NO KEY UPDATE NOWAIT;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            NULL;
        END;
    END LOOP;

    -- This comes first, so that the refunds queue no webhooks. They also delete the jobs.
    UPDATE accounts SET erased_at = now() WHERE id = account;
    PERFORM refund_charge(id, 'cancelled', NULL, 0)
        FROM charges WHERE account_id = account AND state = 'open';

    DELETE FROM results USING charges c WHERE c.id = charge_id AND c.account_id = account;
    DELETE FROM idempotency_keys WHERE account_id = account;
    DELETE FROM files WHERE account_id = account;
    DELETE FROM api_keys WHERE account_id = account;
    DELETE FROM pgqueuer WHERE CASE entrypoint
        WHEN 'webhook' THEN (convert_from(payload, 'UTF8')::jsonb ->> 'account_id')::bigint END = account;
    UPDATE charges SET tag = NULL, detail = NULL
        WHERE account_id = account AND coalesce(tag, detail) IS NOT NULL;
    UPDATE ledger_entries SET reason = NULL, reference = NULL
        WHERE account_id = account AND kind <> 'refund' AND coalesce(reason, reference) IS NOT NULL;
END $$;

CREATE FUNCTION erase_file_names() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM file_names USING charges c WHERE c.id = charge_id AND c.account_id = NEW.id;
    RETURN NULL;
END $$;

CREATE FUNCTION expire_grants(account bigint, moment timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    expired record;
    total bigint := 0;
BEGIN
    FOR expired IN SELECT id, remaining_millicredits FROM grants
        WHERE account_id = account AND has_credits AND expires_at <= moment ORDER BY expires_at
    LOOP
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, grant_id)
            VALUES (account, 'expiry', -expired.remaining_millicredits, expired.id);
        total := total + expired.remaining_millicredits;
    END LOOP;
    RETURN total;
END $$;

CREATE FUNCTION expire_test_credits() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    own bigint[] := ARRAY(SELECT entry_id FROM topup_entries WHERE topup_id = NEW.id);
BEGIN
    UPDATE grants SET expires_at = NEW.credits_expired_at WHERE id = ANY (own);
    INSERT INTO ledger_entries (account_id, kind, amount_millicredits, grant_id, reason)
        SELECT account_id, 'expiry', -remaining_millicredits, id, 'test_credits'
        FROM grants WHERE id = ANY (own) AND has_credits;
    RETURN NULL;
END $$;

CREATE FUNCTION fn_pgqueuer_changed() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    to_emit BOOLEAN := false;  -- Flag to decide whether to emit a notification
BEGIN
    -- Check operation type and set the emit flag accordingly
    IF TG_OP = 'UPDATE' AND OLD IS DISTINCT FROM NEW THEN
        to_emit := true;
    ELSIF TG_OP = 'DELETE' THEN
        to_emit := true;
    ELSIF TG_OP = 'INSERT' THEN
        to_emit := true;
    ELSIF TG_OP = 'TRUNCATE' THEN
        to_emit := true;
    END IF;

    -- Perform notification if the emit flag is set
    IF to_emit THEN
        PERFORM pg_notify(
            'ch_pgqueuer',
            json_build_object(
                'channel', 'ch_pgqueuer',
                'operation', lower(TG_OP),
                'sent_at', NOW(),
                'table', TG_TABLE_NAME,
                'type', 'table_changed_event'
            )::text
        );
    END IF;

    -- Return appropriate value based on the operation
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        RETURN NEW;
    ELSIF TG_OP = 'DELETE' THEN
        RETURN OLD;
    ELSE
        RETURN NULL; -- For TRUNCATE and other non-row-specific contexts
    END IF;

END;
$$;

CREATE FUNCTION forbid() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
END $$;

CREATE FUNCTION forbid_except_erasure() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    kept jsonb := jsonb_strip_nulls(to_jsonb(OLD)) - TG_ARGV[1:];
BEGIN
    IF jsonb_strip_nulls(to_jsonb(NEW)) <> kept OR NOT is_erased(OLD.account_id) THEN
        RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION forbid_if_erased() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF is_erased(NEW.account_id) THEN
        RAISE SQLSTATE 'PM001' USING MESSAGE = 'an erased account stores nothing';
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION growth(old_bytes bigint, new_bytes bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT coalesce(new_bytes, 0) - coalesce(old_bytes, 0)
$$;

CREATE FUNCTION is_erased(account bigint) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT erased_at IS NOT NULL FROM accounts WHERE id = account FOR KEY SHARE
$$;

CREATE FUNCTION key_budget_left(api_key api_keys, moment timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    remaining bigint := least(api_key.budget_millicredits - key_spent(api_key, moment),
                              operator_budget_left(api_key, moment));
BEGIN
    IF api_key.makers <> '{}' THEN
        remaining := least(remaining, (SELECT min(operator_budget_left(m, moment)) FROM api_keys m
                                       WHERE m.id = ANY (api_key.makers)));
    END IF;
    RETURN CASE WHEN remaining < 0 THEN 0 ELSE remaining END;
END $$;

CREATE FUNCTION key_delegated(api_key api_keys, moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT CASE WHEN api_key.spent_since >= period_start(api_key.budget_period, moment)
                THEN api_key.delegated_millicredits ELSE 0 END
$$;

CREATE FUNCTION key_spent(api_key api_keys, moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT CASE WHEN api_key.spent_since >= period_start(api_key.budget_period, moment)
                THEN api_key.spent_millicredits ELSE 0 END
$$;

CREATE FUNCTION mark_fetched(charge uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE results SET expires_at = clock_timestamp() + kept_after_fetch, kept_after_fetch = NULL
        WHERE charge_id = charge AND kept_after_fetch IS NOT NULL AND expires_at > now();
END $$;

CREATE FUNCTION on_charge_closed() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NEW.is_job THEN
        PERFORM enqueue_charge_webhook(NEW, 'job.' || NEW.state);
        PERFORM delete_job(NEW);
    END IF;
    IF NEW.state = 'refunded' THEN
        PERFORM enqueue_charge_webhook(NEW, 'charge.refunded');
        PERFORM post_charge_entry(NEW, 'refund', NEW.price_millicredits, NEW.page_count, NEW.reason);
    ELSIF NEW.unread_pages <> '{}'
        OR EXISTS (SELECT FROM added_lines WHERE charge_id = NEW.id AND used_pages < NEW.page_count)
    THEN
        -- Receivers take `charge.refunded` to mean that the whole price came back.
        PERFORM enqueue_charge_webhook(NEW, 'charge.partially_refunded');
        PERFORM post_charge_entry(
            NEW, 'refund', NEW.price_millicredits - paid_millicredits(NEW.id), cardinality(NEW.unread_pages),
            CASE NEW.unread_pages WHEN '{}' THEN 'unused_pages' ELSE 'unread_pages' END);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION on_charge_opened() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM post_charge_entry(NEW, 'charge', NEW.price_millicredits, NEW.page_count, NULL);
    RETURN NULL;
END $$;

CREATE FUNCTION open_charge(new_id uuid, account bigint, pages integer, unit_price bigint, cap bigint, document_format text, provider_name text, term interval, request_key text, request_fingerprint bytea, waste_allowance integer, new_hash bytea DEFAULT NULL::bytea, replay_window interval DEFAULT '00:00:00'::interval, api_key_id text DEFAULT NULL::text, new_tag text DEFAULT NULL::text, added jsonb DEFAULT NULL::jsonb, api_key_hash bytea DEFAULT NULL::bytea, OUT outcome text, OUT balance_millicredits bigint, OUT earlier_id uuid, OUT earlier_result bytea, OUT earlier_unread_pages integer[], OUT wait interval, OUT budget_left_millicredits bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    price bigint := pages * unit_price;
    locked record := refresh_grants(account);
    same_hash uuid[];
    api_key record;
    key_scope text;
BEGIN
    SELECT k.role, k.hash, k.revoked_at IS NULL AS is_unrevoked, k.expires_at,
           key_budget_left(k, locked.moment) AS budget_left
        INTO api_key FROM api_keys k WHERE k.id = api_key_id;
    key_scope := CASE api_key.role WHEN 'restricted' THEN api_key_id ELSE '' END;
    balance_millicredits := locked.balance_millicredits;
    IF added IS NOT NULL THEN
        price := price + pages * (SELECT coalesce(sum(l.price_millicredits), 0)
                                  FROM jsonb_to_recordset(added) AS l (price_millicredits bigint));
    END IF;

    -- A replay comes first, because it is owed whatever the balance and the price are by now.
    IF request_key IS NOT NULL THEN
        SELECT CASE WHEN k.fingerprint <> request_fingerprint THEN 'idempotency_key_reused'
                    WHEN c.state = 'open' THEN 'request_in_progress'
                    WHEN r.body IS NULL THEN 'result_gone'
                    ELSE 'replayed' END, c.id, r.body, c.unread_pages
            INTO outcome, earlier_id, earlier_result, earlier_unread_pages
            FROM idempotency_keys k
            JOIN charges c ON c.id = k.charge_id
            LEFT JOIN results r ON r.charge_id = c.id
            WHERE k.account_id = account AND k.key = request_key
                -- A key finds its own charges even if its role has changed since.
                AND (k.scope = key_scope OR c.key_id = api_key_id)
                AND (c.state = 'open' OR r.expires_at > now())
            ORDER BY c.key_id IS DISTINCT FROM api_key_id LIMIT 1;
    ELSIF replay_window > '0' THEN
        -- The hash is looked up by itself. Most requests are new, and the plan of a join may start
        -- from all of the account's charges.
        same_hash := ARRAY(SELECT k.charge_id FROM idempotency_keys k WHERE k.request_hash = new_hash);
        IF same_hash <> '{}' THEN
            -- Requests with keys of their own can share a hash. A result is preferred to a wait.
            WITH c AS MATERIALIZED (SELECT * FROM charges WHERE id = ANY (same_hash))
            SELECT CASE c.state WHEN 'open' THEN 'request_in_progress' ELSE 'replayed' END,
                   c.id, r.body, c.unread_pages
                INTO outcome, earlier_id, earlier_result, earlier_unread_pages
                FROM c LEFT JOIN results r ON r.charge_id = c.id
                WHERE c.account_id = account
                    AND (c.state = 'open'
                         OR (greatest(c.closed_at, r.last_sent_at) > now() - replay_window
                             AND r.body IS NOT NULL AND r.expires_at > now()))
                ORDER BY c.closed_at DESC NULLS LAST LIMIT 1;
        END IF;
    END IF;
    IF outcome IS NOT NULL THEN
        RETURN;
    END IF;

    -- The key is checked again, because it may have been stopped during a long upload.
    IF api_key_id IS NOT NULL THEN
        outcome := CASE
            WHEN api_key.is_unrevoked IS NOT TRUE THEN 'unauthorized'
            WHEN api_key.expires_at <= locked.moment THEN 'key_expired' END;
        IF api_key.hash <> api_key_hash THEN
            PERFORM FROM rotated_keys r WHERE r.hash = api_key_hash AND r.ends_at > locked.moment;
            outcome := CASE WHEN FOUND THEN outcome ELSE 'unauthorized' END;
        END IF;
        IF outcome IS NOT NULL THEN
            RETURN;
        END IF;
        budget_left_millicredits := api_key.budget_left;
    END IF;

    wait := waste_wait(account, waste_allowance);
    outcome := CASE WHEN locked.suspended THEN 'account_suspended'
                    WHEN price > cap THEN 'price_above_cap'
                    WHEN price > budget_left_millicredits THEN 'key_budget_exceeded'
                    WHEN price > balance_millicredits THEN 'insufficient_credits'
                    WHEN wait IS NOT NULL THEN 'too_many_requests'
                    ELSE 'charged' END;
    IF outcome <> 'charged' THEN
        RETURN;
    END IF;

    -- Dated under the lock, so that it falls in the period whose budget was checked.
    INSERT INTO charges (id, account_id, key_id, tag, page_count, unit_price_millicredits,
                         price_millicredits, format, provider, created_at, expires_at)
        VALUES (new_id, account, api_key_id, new_tag, pages, unit_price,
                price, document_format, provider_name, locked.moment, clock_timestamp() + term);
    IF added IS NOT NULL THEN
        INSERT INTO added_lines (charge_id, account_id, item, model, unit_price_millicredits)
            SELECT new_id, account, l.*
            FROM jsonb_to_recordset(added) AS l (item text, model text, price_millicredits bigint);
    END IF;
    balance_millicredits := balance_millicredits - price;
    IF request_fingerprint IS NOT NULL THEN
        INSERT INTO idempotency_keys (account_id, key, scope, fingerprint, request_hash, charge_id)
            VALUES (account, request_key, key_scope, request_fingerprint, new_hash, new_id)
            ON CONFLICT (account_id, key, scope) WHERE key IS NOT NULL
            DO UPDATE SET fingerprint = request_fingerprint, request_hash = new_hash, charge_id = new_id;
    END IF;
END $$;

CREATE FUNCTION operator_budget_left(api_key api_keys, moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT api_key.operator_budget_millicredits - key_spent(api_key, moment) - key_delegated(api_key, moment)
$$;

CREATE FUNCTION paid_millicredits(charge uuid) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT sum(used_pages * unit_price_millicredits) FROM charge_lines WHERE charge_id = charge
$$;

CREATE FUNCTION period_start(period text, moment timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    SELECT CASE period WHEN 'total' THEN 'epoch' ELSE date_trunc(period, moment, 'UTC') END
$$;

CREATE FUNCTION post_charge_entry(charge charges, entry_kind text, amount bigint, page_total integer, why text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    is_over_budget boolean;
    maker_ids text[];
BEGIN
    INSERT INTO ledger_entries (account_id, kind, amount_millicredits, charge_id, reason)
        VALUES (charge.account_id, entry_kind,
                CASE entry_kind WHEN 'charge' THEN -amount ELSE amount END, charge.id, why);
    INSERT INTO daily_usage AS u
        VALUES (charge.account_id,
                (coalesce(charge.closed_at, charge.created_at) AT TIME ZONE 'UTC')::date,
                coalesce(why, ''), 1, page_total, amount)
        ON CONFLICT (account_id, day, reason) DO UPDATE
            SET count = u.count + 1, pages = u.pages + page_total, millicredits = u.millicredits + amount;
    IF entry_kind = 'refund' THEN
        -- A refund of an earlier period's charge does not add to this period's budget.
        UPDATE api_keys SET spent_millicredits = spent_millicredits - amount
            WHERE id = charge.key_id AND spent_since <= charge.created_at;
        UPDATE api_keys m SET delegated_millicredits = m.delegated_millicredits - amount FROM api_keys k
            WHERE k.id = charge.key_id AND m.id = ANY (k.makers) AND m.spent_since <= charge.created_at;
    ELSIF charge.key_id IS NOT NULL THEN
        -- With `=`, the plan may go through all of the account's keys.
        UPDATE api_keys k
            SET spent_millicredits = key_spent(k, charge.created_at) + amount,
                delegated_millicredits = key_delegated(k, charge.created_at),
                spent_since = greatest(spent_since, period_start(budget_period, charge.created_at))
            WHERE id = charge.key_id AND account_id IS NOT DISTINCT FROM charge.account_id
            RETURNING spent_millicredits > budget_millicredits OR operator_budget_left(k, charge.created_at) < 0,
                      makers
            INTO is_over_budget, maker_ids;
        IF NOT FOUND THEN
            RAISE foreign_key_violation USING MESSAGE = 'a charge needs a key of its own account';
        END IF;
        IF maker_ids <> '{}' THEN
            WITH moved AS (
                UPDATE api_keys m
                    SET spent_millicredits = key_spent(m, charge.created_at),
                        delegated_millicredits = key_delegated(m, charge.created_at) + amount,
                        spent_since = greatest(spent_since, period_start(budget_period, charge.created_at))
                    WHERE id = ANY (maker_ids)
                    RETURNING operator_budget_left(m, charge.created_at) AS remaining)
            SELECT is_over_budget OR min(remaining) < 0 INTO is_over_budget FROM moved;
        END IF;
        IF amount > 0 AND is_over_budget THEN
            RAISE check_violation USING MESSAGE = 'a charge stays within the budget of its key';
        END IF;
    END IF;
END $$;

CREATE FUNCTION post_topup_entry(topup uuid, entry_kind text, entry_amount bigint, entry_reason text, from_grant bigint DEFAULT NULL::bigint) RETURNS void
    LANGUAGE sql
    AS $$
    WITH entry AS (
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, reason, reference, grant_id)
        SELECT account_id, entry_kind, entry_amount, entry_reason,
               CASE entry_kind WHEN 'grant' THEN 'topup:' || id END, from_grant
        FROM topups WHERE id = topup RETURNING account_id, id)
    INSERT INTO topup_entries SELECT account_id, id, topup FROM entry
$$;

CREATE FUNCTION record_delivery(charge uuid, is_fetched boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- This is not money, so a download does not wait for the disk.
    SET LOCAL synchronous_commit = off;
    UPDATE results SET last_sent_at = clock_timestamp() WHERE charge_id = charge;
    IF is_fetched THEN
        PERFORM mark_fetched(charge);
    END IF;
END $$;

CREATE FUNCTION record_storage_usage() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF TG_TABLE_NAME = 'results' THEN
        INSERT INTO storage_usage
            SELECT account_id, growth(length(OLD.body) + OLD.page_bytes, length(NEW.body) + NEW.page_bytes)
            FROM charges WHERE id = coalesce(NEW.charge_id, OLD.charge_id);
    ELSIF TG_TABLE_NAME = 'artifacts' THEN
        INSERT INTO storage_usage VALUES (coalesce(NEW.account_id, OLD.account_id),
                                          growth(length(OLD.body), length(NEW.body)));
    ELSIF TG_TABLE_NAME = 'jobs' THEN
        INSERT INTO storage_usage VALUES (coalesce(NEW.account_id, OLD.account_id),
                                          growth(length(OLD.document), length(NEW.document)));
    ELSE
        INSERT INTO storage_usage VALUES (coalesce(NEW.account_id, OLD.account_id),
                                          growth(with_overhead(OLD.size_bytes), with_overhead(NEW.size_bytes)));
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION reduce_waivers(refund ledger_entries) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    returned allocations;
    due record;
BEGIN
    FOR returned IN SELECT * FROM allocations WHERE entry_id = refund.id ORDER BY grant_id LOOP
        WHILE returned.amount_millicredits > 0 LOOP
            SELECT t.id AS topup_id,
                   least(t.waived_millicredits, g.remaining_millicredits, returned.amount_millicredits)
                       AS amount
                INTO due FROM topups t, collectible_grants(t) g
                WHERE t.account_id = refund.account_id AND t.waived_millicredits > 0
                    AND t.waived_at >= (SELECT created_at FROM charges WHERE id = refund.charge_id)
                    AND g.id = returned.grant_id
                ORDER BY t.created_at LIMIT 1;
            EXIT WHEN NOT FOUND;
            UPDATE topups SET waived_millicredits = waived_millicredits - due.amount,
                              taken_millicredits = taken_millicredits + due.amount
                WHERE id = due.topup_id;
            PERFORM post_topup_entry(due.topup_id, 'adjustment', -due.amount, 'topup_reversed',
                                     returned.grant_id);
            returned.amount_millicredits := returned.amount_millicredits - due.amount;
        END LOOP;
    END LOOP;
END $$;

CREATE FUNCTION refresh_grants(account bigint, OUT balance_millicredits bigint, OUT suspended boolean, OUT moment timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    locked record;
    month timestamp;
    month_end timestamptz;
    made bigint;
BEGIN
    SELECT a.balance_millicredits, a.suspended, a.monthly_millicredits, a.next_allowance_at
        INTO STRICT locked FROM accounts a WHERE a.id = account FOR NO KEY UPDATE;
    balance_millicredits := locked.balance_millicredits;
    suspended := locked.suspended;
    moment := clock_timestamp();
    -- The allowance comes first, so that the turn of the month sends no false `balance.low`.
    IF locked.monthly_millicredits > 0 AND locked.next_allowance_at <= moment AND NOT suspended THEN
        month := date_trunc('month', moment AT TIME ZONE 'UTC');
        month_end := (month + interval '1 month') AT TIME ZONE 'UTC';
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, reason, category, expires_at)
            VALUES (account, 'grant', locked.monthly_millicredits, 'monthly_allowance',
                    'promotional', month_end)
            RETURNING id, balance_after_millicredits INTO made, balance_millicredits;
        UPDATE grants SET allowance_month = month WHERE id = made;
        UPDATE accounts SET next_allowance_at = month_end WHERE id = account;
    END IF;
    balance_millicredits := balance_millicredits - expire_grants(account, moment);
END $$;

CREATE FUNCTION refund_charge(charge uuid, reason text, detail text, wasted_pages integer) RETURNS SETOF charges
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE charges SET state = 'refunded', reason = refund_charge.reason, detail = refund_charge.detail,
                       wasted_pages = refund_charge.wasted_pages, expires_at = NULL, closed_at = now()
        WHERE id = charge AND closed_at IS NULL;
    IF FOUND THEN
        DELETE FROM idempotency_keys WHERE charge_id = charge;
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;

CREATE FUNCTION require_distinct_name() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NEW.folded_name = '' OR (NEW.name <> OLD.name AND NEW.folded_name = OLD.folded_name) THEN
        NEW.folded_name := lower(NEW.name);
    END IF;
    PERFORM pg_advisory_xact_lock(TG_RELID::integer, hashtext(NEW.folded_name));
    PERFORM FROM accounts WHERE folded_name = NEW.folded_name AND id <> NEW.id;
    IF FOUND THEN
        RAISE unique_violation USING MESSAGE = 'a name differs from every other by more than case';
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION require_open_charge() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM FROM charges WHERE id = NEW.charge_id AND account_id = NEW.account_id AND state = 'open'
        FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE integrity_constraint_violation USING MESSAGE = 'a line needs an open charge of its account';
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION restore_credits(topup uuid, amount bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    source record;
BEGIN
    FOR source IN SELECT g.id, -sum(a.amount_millicredits)::bigint AS taken
        FROM topup_entries link JOIN allocations a USING (entry_id) JOIN grants g ON g.id = a.grant_id
        WHERE link.topup_id = topup AND a.entry_id <> a.grant_id
        GROUP BY g.id HAVING sum(a.amount_millicredits) < 0
        ORDER BY g.id IN (SELECT entry_id FROM topup_entries WHERE topup_id = topup),
                 g.expires_at DESC, g.id DESC
    LOOP
        EXIT WHEN amount = 0;
        PERFORM post_topup_entry(topup, 'adjustment', least(amount, source.taken), 'topup_restored',
                                 source.id);
        amount := amount - least(amount, source.taken);
    END LOOP;
END $$;

CREATE FUNCTION settle_charge(charge uuid, root bytea, kept interval, unread integer[] DEFAULT '{}'::integer[], kept_unfetched interval DEFAULT NULL::interval, pdf bytea DEFAULT NULL::bytea, page_numbers integer[] DEFAULT '{}'::integer[], page_bodies bytea[] DEFAULT '{}'::bytea[], used jsonb DEFAULT NULL::jsonb) RETURNS SETOF charges
    LANGUAGE plpgsql
    AS $$
DECLARE
    settled charges;
    size_bytes bigint;
BEGIN
    IF used IS NOT NULL THEN
        PERFORM FROM charges WHERE id = charge AND closed_at IS NULL FOR NO KEY UPDATE;
        IF FOUND THEN
            UPDATE added_lines SET used_pages = coalesce((used -> item)::integer, 0) WHERE charge_id = charge;
        END IF;
    END IF;
    UPDATE charges SET state = 'settled', expires_at = NULL, closed_at = now(), kept_until = now() + kept,
                       unread_pages = unread, wasted_pages = cardinality(unread)
        WHERE id = charge AND closed_at IS NULL RETURNING * INTO settled;
    IF FOUND THEN
        IF settled.is_job THEN
            UPDATE result_pages p SET body = given.body FROM unnest(page_numbers, page_bodies) AS given (number, body)
                WHERE p.charge_id = charge AND p.number = given.number;
            SELECT sum(length(body)) INTO size_bytes FROM result_pages WHERE charge_id = charge;
        ELSE
            WITH added AS (INSERT INTO result_pages SELECT charge, * FROM unnest(page_numbers, page_bodies)
                           RETURNING length(body))
            SELECT sum(length) INTO size_bytes FROM added;
        END IF;
        INSERT INTO results (charge_id, body, page_bytes, expires_at, kept_after_fetch)
            VALUES (charge, root, coalesce(size_bytes, 0), now() + greatest(kept, kept_unfetched),
                    CASE WHEN kept_unfetched IS NOT NULL THEN kept END);
        IF pdf IS NOT NULL THEN
            INSERT INTO artifacts VALUES (charge, settled.account_id, pdf);
        END IF;
        RETURN NEXT settled;
    ELSE
        RETURN QUERY SELECT * FROM charges WHERE id = charge;
    END IF;
    DELETE FROM leases WHERE id = charge;
END $$;

CREATE FUNCTION start_allowance() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM refresh_grants(NEW.id);
    RETURN NULL;
END $$;

CREATE FUNCTION take_lease(key_hash bytea, lease_id uuid, term interval) RETURNS TABLE(id bigint, name text, balance_millicredits bigint, price_millicredits bigint, model_price_millicredits bigint, extraction_price_millicredits bigint, concurrency integer, suspended boolean, key_id text, is_expired boolean, role text, first_hash bytea, granted boolean)
    LANGUAGE plpgsql
    SET enable_bitmapscan TO 'off'
    AS $$
BEGIN
    -- A lease is not money. It waits neither for the disk nor for the account's row.
    SET LOCAL synchronous_commit = off;
    SELECT * FROM authenticate(key_hash)
        INTO id, name, balance_millicredits, price_millicredits, model_price_millicredits,
             extraction_price_millicredits, concurrency, suspended, key_id, is_expired, role, first_hash;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock(id);
    INSERT INTO leases SELECT lease_id, take_lease.id, clock_timestamp() + term
        WHERE NOT is_expired
            AND concurrency > (SELECT count(*) FROM leases l
                               WHERE l.account_id = take_lease.id AND l.expires_at > clock_timestamp());
    granted := FOUND;
    RETURN NEXT;
END $$;

CREATE FUNCTION update_balance() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    is_suspended boolean;
BEGIN
    UPDATE accounts SET balance_millicredits = balance_millicredits + NEW.amount_millicredits,
                        low_balance_sent = low_balance_sent AND NEW.kind <> 'grant'
        WHERE id = NEW.account_id
        RETURNING balance_millicredits, suspended
        INTO STRICT NEW.balance_after_millicredits, is_suspended;
    IF is_suspended AND NEW.kind = 'charge' THEN
        RAISE check_violation USING MESSAGE = 'a suspended account is not charged';
    END IF;
    -- Left to the index, ON CONFLICT DO NOTHING would drop the entry and keep the movement.
    IF NEW.reference IS NOT NULL THEN
        PERFORM FROM ledger_entries WHERE account_id = NEW.account_id AND reference = NEW.reference;
        IF FOUND THEN
            RAISE unique_violation USING MESSAGE = 'a reference is applied once';
        END IF;
    END IF;
    -- Drawn under the account's lock, so an account's ids commit in order and paging skips none.
    NEW.id := nextval('ledger_entry_ids');
    NEW.created_at := clock_timestamp();
    RETURN NEW;
END $$;

CREATE FUNCTION use_cpu_allowance(account bigint, allowance text, refill interval) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO cpu_allowances AS a
    SELECT account, allowance, now() + least(refill, '2 hours') WHERE refill > '0'
    ON CONFLICT (account_id, kind) DO UPDATE
        SET full_at = least(greatest(a.full_at, now()) + refill, now() + interval '2 hours')
$$;

CREATE FUNCTION waste_wait(account bigint, allowance integer) RETURNS interval
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT greatest(max(closed_at) + interval '1 hour' - now(),
                            cpu_allowance_wait(account, 'waste'))
            FROM (SELECT closed_at, sum(wasted_pages) OVER (ORDER BY closed_at DESC) AS since_then
                  FROM charges WHERE account_id = account AND wasted_pages > 0
                      AND closed_at > now() - interval '1 hour') AS waste
            WHERE since_then >= allowance);
END $$;

CREATE FUNCTION wasted_share(charge charges) RETURNS double precision
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE WHEN charge.state = 'refunded' THEN least(charge.wasted_pages, 1)
                ELSE charge.wasted_pages::double precision / charge.page_count END
$$;

CREATE FUNCTION with_overhead(file_bytes integer) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT file_bytes + 4096
$$;

CREATE VIEW added_line_entries AS
 SELECT l.account_id,
    e.kind,
    e.created_at,
        CASE e.kind
            WHEN 'charge'::text THEN c.created_at
            ELSE c.closed_at
        END AS counted_at,
    l.item,
    l.model,
    share.pages,
    (share.pages * (l.unit_price_millicredits)::bigint) AS millicredits,
    c.key_id
   FROM ((added_lines l
     JOIN charges c ON ((c.id = l.charge_id)))
     JOIN ledger_entries e ON (((e.account_id = l.account_id) AND (e.charge_id = l.charge_id)))),
    LATERAL ( SELECT
                CASE e.kind
                    WHEN 'charge'::text THEN c.page_count
                    WHEN 'refund'::text THEN (l.used_pages - c.page_count)
                    ELSE (- l.used_pages)
                END AS "case") share(pages);

CREATE VIEW charge_lines AS
 SELECT charges.id AS charge_id,
    'ocr'::text AS item,
    NULL::text AS model,
    charges.unit_price_millicredits,
    charges.page_count AS quoted_pages,
        CASE charges.state
            WHEN 'settled'::text THEN (charges.page_count - cardinality(charges.unread_pages))
            ELSE 0
        END AS used_pages
   FROM charges
UNION ALL
 SELECT c.id AS charge_id,
    l.item,
    l.model,
    (l.unit_price_millicredits)::bigint AS unit_price_millicredits,
    c.page_count AS quoted_pages,
    l.used_pages
   FROM (added_lines l
     JOIN charges c ON ((c.id = l.charge_id)));

CREATE SEQUENCE ledger_entry_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE VIEW stored_objects AS
 SELECT files.account_id,
    with_overhead(files.size_bytes) AS size_bytes
   FROM files
UNION ALL
 SELECT jobs.account_id,
    length(jobs.document) AS size_bytes
   FROM jobs
UNION ALL
 SELECT artifacts.account_id,
    length(artifacts.body) AS size_bytes
   FROM artifacts
UNION ALL
 SELECT charges.account_id,
    length(results.body) AS size_bytes
   FROM (results
     JOIN charges ON ((charges.id = results.charge_id)))
  WHERE (results.body IS NOT NULL)
UNION ALL
 SELECT charges.account_id,
    length(result_pages.body) AS size_bytes
   FROM (result_pages
     JOIN charges ON ((charges.id = result_pages.charge_id)))
  WHERE (charges.state = 'settled'::text);
