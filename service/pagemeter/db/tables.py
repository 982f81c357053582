"""Table definitions for queries. `migrations/schema.sql` shows the constraints and triggers."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Double,
    Integer,
    Interval,
    LargeBinary,
    MetaData,
    Numeric,
    Table,
    Text,
    Uuid,
)
from sqlalchemy.dialects.postgresql import JSONB

metadata = MetaData()
Timestamp = DateTime(timezone=True)

accounts = Table(
    "accounts",
    metadata,
    Column("id", BigInteger),
    Column("name", Text),
    Column("folded_name", Text),
    Column("balance_millicredits", BigInteger),
    Column("price_millicredits", BigInteger),
    Column("model_price_millicredits", BigInteger),
    Column("extraction_price_millicredits", BigInteger),
    Column("concurrency", Integer),
    Column("webhook_url", Text),
    Column("webhook_secret", Text),
    Column("old_webhook_secrets", ARRAY(Text)),
    Column("old_webhook_secrets_until", Timestamp),
    Column("webhook_disabled_at", Timestamp),
    Column("low_balance_millicredits", BigInteger),
    Column("low_balance_sent", Boolean),
    Column("erased_at", Timestamp),
    Column("suspended", Boolean),
    Column("suspension_reason", Text),
    Column("suspended_for_shortfall", Boolean),
    Column("monthly_millicredits", BigInteger),
    Column("next_allowance_at", Timestamp),
    Column("created_at", Timestamp),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text),
    Column("hash", LargeBinary),
    Column("account_id", BigInteger),
    Column("is_admin", Boolean),
    Column("created_at", Timestamp),
    Column("revoked_at", Timestamp),
    Column("name", Text),
    Column("expires_at", Timestamp),
    Column("last_used_at", Timestamp),
    Column("budget_millicredits", BigInteger),
    Column("budget_period", Text),
    Column("spent_millicredits", BigInteger),
    Column("spent_since", Timestamp),
    Column("role", Text),
    Column("created_by", Text),
    Column("makers", ARRAY(Text)),
    Column("operator_budget_millicredits", BigInteger),
    Column("operator_expires_at", Timestamp),
    Column("delegated_millicredits", BigInteger),
    Column("rotated_at", Timestamp),
    Column("first_hash", LargeBinary),
)

rotated_keys = Table(
    "rotated_keys",
    metadata,
    Column("hash", LargeBinary),
    Column("key_id", Text),
    Column("ends_at", Timestamp),
)

leases = Table(
    "leases",
    metadata,
    Column("id", Uuid),
    Column("account_id", BigInteger),
    Column("expires_at", Timestamp),
)

charges = Table(
    "charges",
    metadata,
    Column("id", Uuid),
    Column("account_id", BigInteger),
    Column("state", Text),
    Column("page_count", Integer),
    Column("unit_price_millicredits", BigInteger),
    Column("price_millicredits", BigInteger),
    Column("format", Text),
    Column("provider", Text),
    Column("reason", Text),
    Column("detail", Text),
    Column("wasted_pages", Integer),
    Column("created_at", Timestamp),
    Column("expires_at", Timestamp),
    Column("closed_at", Timestamp),
    Column("kept_until", Timestamp),
    Column("is_job", Boolean),
    Column("unread_pages", ARRAY(Integer)),
    Column("key_id", Text),
    Column("tag", Text),
)

added_lines = Table(
    "added_lines",
    metadata,
    Column("charge_id", Uuid),
    Column("item", Text),
    Column("account_id", BigInteger),
    Column("model", Text),
    Column("unit_price_millicredits", BigInteger),
    Column("used_pages", Integer),
)

added_line_entries = Table(  # A view.
    "added_line_entries",
    metadata,
    Column("account_id", BigInteger),
    Column("kind", Text),
    Column("created_at", Timestamp),
    Column("counted_at", Timestamp),
    Column("key_id", Text),
    Column("item", Text),
    Column("model", Text),
    Column("pages", Integer),
    Column("millicredits", BigInteger),
)

model_calls = Table(
    "model_calls",
    metadata,
    Column("id", Uuid),
    Column("account_id", BigInteger),
    Column("charge_id", Uuid),
    Column("model", Text),
    Column("input_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Column("cost_usd", Numeric),
    Column("outcome", Text),
    Column("reason", Text),
    Column("created_at", Timestamp),
)

results = Table(
    "results",
    metadata,
    Column("charge_id", Uuid),
    Column("body", LargeBinary),
    Column("expires_at", Timestamp),
    Column("kept_after_fetch", Interval),
    Column("last_sent_at", Timestamp),
    Column("page_bytes", BigInteger),
)

result_pages = Table(
    "result_pages",
    metadata,
    Column("charge_id", Uuid),
    Column("number", Integer),
    Column("body", LargeBinary),
)

artifacts = Table(
    "artifacts",
    metadata,
    Column("charge_id", Uuid),
    Column("account_id", BigInteger),
    Column("body", LargeBinary),
)

storage_usage = Table(
    "storage_usage",
    metadata,
    Column("account_id", BigInteger),
    Column("size_bytes", BigInteger),
)

file_names = Table(
    "file_names",
    metadata,
    Column("charge_id", Uuid),
    Column("name", Text),
    Column("refunded_at", Timestamp),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("account_id", BigInteger),
    Column("key", Text),
    Column("scope", Text),
    Column("fingerprint", LargeBinary),
    Column("request_hash", LargeBinary),
    Column("charge_id", Uuid),
)

ledger_entries = Table(
    "ledger_entries",
    metadata,
    Column("account_id", BigInteger),
    Column("id", BigInteger),
    Column("kind", Text),
    Column("amount_millicredits", BigInteger),
    Column("balance_after_millicredits", BigInteger),
    Column("charge_id", Uuid),
    Column("reason", Text),
    Column("reference", Text),
    Column("created_at", Timestamp),
    Column("category", Text),
    Column("expires_at", Timestamp),
    Column("grant_id", BigInteger),
)

grants = Table(
    "grants",
    metadata,
    Column("id", BigInteger),
    Column("account_id", BigInteger),
    Column("category", Text),
    Column("amount_millicredits", BigInteger),
    Column("remaining_millicredits", BigInteger),
    Column("has_credits", Boolean),
    Column("expires_at", Timestamp),
    Column("allowance_month", Date),
    Column("created_at", Timestamp),
)

topups = Table(
    "topups",
    metadata,
    Column("id", Uuid),
    Column("account_id", BigInteger),
    Column("millicredits", BigInteger),
    Column("amount", BigInteger),
    Column("currency", Text),
    Column("created_at", Timestamp),
    Column("session_id", Text),
    Column("state", Text),
    Column("payment_intent", Text),
    Column("refunded_amount", BigInteger),
    Column("disputed_amount", BigInteger),
    Column("syncs_started", BigInteger),
    Column("sync_applied", BigInteger),
    Column("taken_millicredits", BigInteger),
    Column("waived_millicredits", BigInteger),
    Column("shortfall_millicredits", BigInteger),
    Column("waived_at", Timestamp),
    Column("mode", Text),
    Column("credits_expired_at", Timestamp),
)

topup_entries = Table(
    "topup_entries",
    metadata,
    Column("account_id", BigInteger),
    Column("entry_id", BigInteger),
    Column("topup_id", Uuid),
)

daily_usage = Table(
    "daily_usage",
    metadata,
    Column("account_id", BigInteger),
    Column("day", Date),
    Column("reason", Text),
    Column("count", BigInteger),
    Column("pages", BigInteger),
    Column("millicredits", Numeric),
)

jobs = Table(
    "jobs",
    metadata,
    Column("charge_id", Uuid),
    Column("account_id", BigInteger),
    Column("document", LargeBinary),
    Column("document_pages", Integer),
    Column("balance_millicredits", BigInteger),
    Column("options", JSONB),
    Column("cpu_refill", Interval),
    Column("password", LargeBinary),
)

job_batches = Table(
    "job_batches",
    metadata,
    Column("charge_id", Uuid),
    Column("position", Integer),
    Column("numbers", ARRAY(Integer)),
    Column("queue_position", Integer),
    Column("attempts", Integer),
    Column("reached_inference", Boolean),
    Column("is_read", Boolean),
    Column("overlays", ARRAY(LargeBinary)),
)

files = Table(
    "files",
    metadata,
    Column("id", Uuid),
    Column("account_id", BigInteger),
    Column("name", Text),
    Column("format", Text),
    Column("size_bytes", Integer),
    Column("body", LargeBinary),
    Column("signing_key", LargeBinary),
    Column("key_id", Text),
    Column("created_at", Timestamp),
    Column("expires_at", Timestamp),
)

metric_totals = Table(
    "metric_totals",
    metadata,
    Column("name", Text),
    Column("labels", Text),
    Column("value", Double),
)

worker_heartbeats = Table(
    "worker_heartbeats",
    metadata,
    Column("id", Uuid),
    Column("expires_at", Timestamp),
)
