"""A job stores its options whole, and schema objects get conventional names."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
