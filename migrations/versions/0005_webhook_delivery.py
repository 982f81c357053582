"""Webhook secrets rotate, an endpoint can be disabled, and a low balance is always reported."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
