"""Lists an account's jobs, newest first, without their results."""

from typing import Final, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import exists

from pagemeter.billing import history
from pagemeter.billing.history import Filters, in_state
from pagemeter.datamodel.responses import Job
from pagemeter.db import Connection
from pagemeter.db.scope import Scope
from pagemeter.db.tables import charges, job_batches
from pagemeter.jobs import store
from pagemeter.jobs.service import job_from
from pagemeter.storage import file_names

_HAS_STARTED: Final = exists().where(
    job_batches.c.charge_id == charges.c.id, job_batches.c.attempts > 0
)
_STATES: Final = {
    "queued": in_state("open") & ~_HAS_STARTED,
    "running": in_state("open") & _HAS_STARTED,
    "settled": in_state("settled"),
    "refunded": in_state("refunded"),
}


class JobQuery(Filters):
    state: Literal["queued", "running", "settled", "refunded"] | None = None


class JobPage(BaseModel):
    jobs: list[Job] = Field(description="`result` is null here. Get the job to fetch it.")
    next: UUID | None = Field(description="The `cursor` for older ones, or null at the end.")


async def list_jobs(snapshot: Connection, scope: Scope, query: JobQuery) -> JobPage:
    """`snapshot` is a REPEATABLE READ transaction, so each job is in the state asked for."""
    state = [_STATES[query.state]] if query.state else []
    page = await history.find(snapshot, scope, query, charges.c.is_job, *state)
    names = await file_names.find(snapshot, [receipt.id for receipt in page.charges])
    jobs = []
    for receipt in page.charges:
        is_open = receipt.state == "open"
        progress = (
            await store.progress(snapshot, receipt.id) if is_open else store.Progress(0, 0, 0)
        )
        jobs.append(job_from(receipt, progress, names.get(receipt.id)))
    return JobPage(jobs=jobs, next=page.next)
