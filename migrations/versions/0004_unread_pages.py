"""Settling a charge refunds its unread pages."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
