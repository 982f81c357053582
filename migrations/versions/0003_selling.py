"""Unread pages, retries, grants, budgets, top-ups, erasure, and limits on CPU time and storage."""

from pathlib import Path

from alembic import op
from sqlalchemy import text

from pagemeter.db.migrate import run_script

revision = "0003"
down_revision = "0002"

PARTS = (
    "renames",
    "accounts",
    "ledger",
    "charges",
    "allowances",
    "jobs",
    "storage",
    "requests",
    "erasure",
    "topups",
)


def upgrade() -> None:
    for part in PARTS:
        run_script(Path(__file__).with_name(f"0003_{part}.sql"))
    _fold_names()


def _fold_names() -> None:
    connection = op.get_bind()
    names = connection.scalars(text("SELECT name FROM accounts")).all()
    fold = text("""
        UPDATE accounts a SET folded_name = n.folded
        FROM unnest(CAST(:names AS text[]), CAST(:folded AS text[])) AS n (name, folded)
        WHERE a.name = n.name
    """)
    connection.execute(fold, {"names": names, "folded": [name.casefold() for name in names]})
