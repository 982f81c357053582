"""The queue, jobs, webhooks, uploaded files, daily usage and metrics."""

from pathlib import Path

from pagemeter.db.migrate import run_script, run_sql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # Imported here, because every command loads this file and few run it.
    from pgqueuer.adapters.persistence.qb import QueryBuilderEnvironment

    run_sql(QueryBuilderEnvironment().build_install_query())
    for part in ("jobs", "webhooks", "files", "usage"):
        run_script(Path(__file__).with_name(f"0002_{part}.sql"))
