"""Accounts, keys, leases, charges, results and the ledger."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0001"
down_revision = None


def upgrade() -> None:
    for part in ("tables", "rules", "functions"):
        run_script(Path(__file__).with_name(f"0001_{part}.sql"))
