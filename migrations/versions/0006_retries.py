"""A request with no idempotency key is recognised as a retry. Unfetched results last longer."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
