"""What a caller does with a job."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from uuid import UUID

from pagemeter.billing import charges
from pagemeter.billing.charges import InProgress, Receipt, StoredResult
from pagemeter.datamodel.responses import Job
from pagemeter.db import Connection, Database
from pagemeter.errors import Code, Problem
from pagemeter.jobs import store
from pagemeter.pipeline.context import RequestContext
from pagemeter.pipeline.requests import Options, Pipeline
from pagemeter.settings import Settings
from pagemeter.storage import results


@dataclass(frozen=True)
class JobService:
    database: Database
    pipeline: Pipeline
    settings: Settings

    async def submit(
        self, hold: RequestContext, data: bytes, options: Options
    ) -> tuple[Job, bytes | None]:
        """Charge and enqueue, in one transaction. A repeated key gives the job that it made."""
        order, bill = await self.pipeline.admit(hold, data, replace(options, is_job=True))
        till, most = self.pipeline.till, self.settings.max_open_jobs

        async def enqueue(tx: Connection, balance_millicredits: int) -> None:
            # The charge has locked the account, so two submissions cannot both take the last place.
            if await store.count_open(tx, bill.account_id) >= most:
                detail = f"The account has {most:,} jobs open. Wait for one to end."
                raise Problem(Code.TOO_MANY_REQUESTS, detail, retry_after=5)
            await store.add(tx, bill, order, balance_millicredits)

        deadline = timedelta(hours=self.settings.job_hours)
        try:
            charged = await till.charge_ahead(hold, bill, deadline, enqueue)
        except InProgress as running:
            return await self.look(bill.account_id, running.charge_id)
        if isinstance(charged, StoredResult):
            return await self.look(bill.account_id, charged.charge_id)
        # A caller who gets no answer, or an error, would never learn the id.
        async with till.refunding(hold), hold.interruptible():
            return await self.look(bill.account_id, bill.id)
        return await self.look(bill.account_id, bill.id)  # It settled before the refund could come.

    async def look(self, account_id: int, job_id: UUID) -> tuple[Job, bytes | None]:
        """The job, and apart from it its result's JSON, which may be large."""
        async with self.database.connect() as db:
            # In this order, since a job that closes meanwhile has no progress left to see.
            progress = await store.progress(db, job_id)
            receipt = await charges.get(db, account_id, job_id, only_job=True)
            result = None
            if receipt.state == "settled":
                with suppress(Problem):
                    result = (await results.get(db, account_id, job_id)).result
        return _job(receipt, progress), result

    async def cancel(self, account_id: int, job_id: UUID) -> Job:
        async with self.database.connect() as db:
            await charges.get(db, account_id, job_id, only_job=True)
            progress = await store.progress(db, job_id)
            receipt = await charges.refund(
                db, job_id, Problem(Code.CANCELLED), progress.pages_started
            )
        assert receipt is not None
        if receipt.state == "settled":
            raise Problem(Code.CONFLICT, "The job has settled, so it cannot be cancelled.")
        return _job(receipt, progress)


def _job(receipt: Receipt, progress: store.Progress) -> Job:
    done = {"open": progress.pages_done, "settled": receipt.page_count, "refunded": 0}
    waiting = "running" if progress.pages_started else "queued"
    return Job.model_validate(
        vars(receipt)
        | {
            "state": waiting if receipt.state == "open" else receipt.state,
            "pages_done": done[receipt.state],
        }
    )
