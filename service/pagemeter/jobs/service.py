"""Submits, gets and cancels jobs."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from pagemeter.billing.charge_service import ChargeService
from pagemeter.billing.charges import InProgress, OpenCharge, Receipt, get_receipt
from pagemeter.datamodel.responses import Job
from pagemeter.db import Connection, Database
from pagemeter.errors import Code, Problem
from pagemeter.jobs import store
from pagemeter.pipeline import finalize
from pagemeter.pipeline.admit import Admission, RequestParams
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage import results
from pagemeter.storage.results import StoredResult


@dataclass(frozen=True)
class JobService:
    database: Database
    admission: Admission
    charges: ChargeService
    open_jobs_max: int

    async def submit(
        self, context: RequestContext, data: bytes, params: RequestParams
    ) -> tuple[Job, StoredResult | None]:
        """Charge and enqueue in one transaction. A repeated key returns the job that it made."""
        request, charge_request = await self.admission.price(context, data, params, is_job=True)
        account_id = context.caller.id

        async def enqueue(tx: Connection, charge: OpenCharge) -> None:
            # The charge has locked the account, so two submissions cannot both take the last slot.
            if await store.count_open(tx, account_id) >= self.open_jobs_max:
                detail = f"The account has {self.open_jobs_max:,} jobs open. Wait for one to end."
                raise Problem(Code.TOO_MANY_REQUESTS, detail, retry_after=5)
            await store.add(tx, charge, request)

        try:
            charge = await self.admission.charge(context, charge_request, enqueue)
        except InProgress as running:
            return await self.get(account_id, running.charge_id)
        if isinstance(charge, StoredResult):
            return await self.get(account_id, charge.charge_id)
        # A caller who gets an error, or no response, would never learn the job's id.
        async with finalize.refund_on_error(self.charges, context), context.interruptible():
            return await self.get(account_id, context.id)
        return await self.get(account_id, context.id)  # It settled before it could be refunded.

    async def get(self, account_id: int, job_id: UUID) -> tuple[Job, StoredResult | None]:
        """Return the job, and separately its result, whose JSON may be too large to parse."""
        async with self.database.connect() as db:
            # Progress is read first, because closing the job deletes it.
            progress = await store.progress(db, job_id)
            receipt = await get_receipt(db, account_id, job_id, only_job=True)
            result = None
            if receipt.state == "settled":
                with suppress(Problem):
                    result = await results.get(db, account_id, job_id)
        return _job(receipt, progress), result

    async def cancel(self, account_id: int, job_id: UUID) -> Job:
        async with self.database.connect() as db:
            await get_receipt(db, account_id, job_id, only_job=True)
            progress = await store.progress(db, job_id)
        cancelled = Problem(Code.CANCELLED)
        receipt = await self.charges.refund(job_id, cancelled, progress.inferred_pages)
        assert receipt is not None
        if receipt.state == "settled":
            raise Problem(Code.CONFLICT, "The job has settled, so it cannot be cancelled.")
        return _job(receipt, progress)


def _job(receipt: Receipt, progress: store.Progress) -> Job:
    done = {"open": progress.done_pages, "settled": receipt.page_count, "refunded": 0}
    open_state = "running" if progress.started_pages else "queued"
    return Job.model_validate(
        vars(receipt)
        | {
            "state": open_state if receipt.state == "open" else receipt.state,
            "pages_done": done[receipt.state],
        }
    )
