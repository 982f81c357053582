"""Credits are held as grants, which may expire. Keys have budgets. Accounts can be suspended."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
