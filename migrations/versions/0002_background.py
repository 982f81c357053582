"""The queue, jobs, webhooks, uploaded files, daily usage and metrics."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for part in ("queue", "jobs", "webhooks", "files", "usage"):
        run_script(Path(__file__).with_name(f"0002_{part}.sql"))
