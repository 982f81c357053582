"""Charges can be listed and credited back, and an account can be erased."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
