"""The tables, as queries see them. The migrations define them, and the rules that guard them."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    Uuid,
)

metadata = MetaData()
Moment = DateTime(timezone=True)

accounts = Table(
    "accounts",
    metadata,
    Column("id", BigInteger),
    Column("name", Text),
    Column("balance_millicredits", BigInteger),
    Column("price_millicredits", BigInteger),
    Column("concurrency", Integer),
    Column("created_at", Moment),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text),
    Column("hash", LargeBinary),
    Column("account_id", BigInteger),
    Column("is_admin", Boolean),
    Column("created_at", Moment),
    Column("revoked_at", Moment),
)

leases = Table(
    "leases",
    metadata,
    Column("id", Uuid),
    Column("account_id", BigInteger),
    Column("expires_at", Moment),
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
    Column("wasted_pages", Integer),
    Column("created_at", Moment),
    Column("expires_at", Moment),
    Column("closed_at", Moment),
    Column("kept_until", Moment),
)

results = Table(
    "results",
    metadata,
    Column("charge_id", Uuid),
    Column("body", LargeBinary),
    Column("expires_at", Moment),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("account_id", BigInteger),
    Column("key", Text),
    Column("fingerprint", LargeBinary),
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
    Column("created_at", Moment),
)
