"""Unpaid CPU time is metered, and a job's messages are deleted with it."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
