"""Top-ups through Stripe, and the ledger entries that each made."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
