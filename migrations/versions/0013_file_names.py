"""A job can have a file name, for as long as it has a result."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
