"""Submits, gets and cancels jobs."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

from pagemeter.billing.charge_service import ChargeService, retry_while_unavailable
from pagemeter.billing.charges import InProgress, OpenCharge, Receipt, get_receipt
from pagemeter.datamodel.responses import Job
from pagemeter.db import Connection, Database, DatabaseUnavailable
from pagemeter.db.scope import Scope
from pagemeter.errors import Code, Problem
from pagemeter.jobs import store
from pagemeter.jobs.watcher import JobWatcher
from pagemeter.pipeline.admit import Admission, RequestParams
from pagemeter.pipeline.context import RequestContext
from pagemeter.pipeline.refund import outcome_unknown
from pagemeter.storage import file_names, results
from pagemeter.storage.results import GONE_DETAILS, StoredResult


@dataclass(frozen=True)
class JobService:
    database: Database
    admission: Admission
    charges: ChargeService
    watcher: JobWatcher
    open_jobs_max: int
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Ends every wait, so that none delays a shutdown."""

    async def submit(
        self, context: RequestContext, data: bytes, params: RequestParams
    ) -> tuple[Job, StoredResult | None]:
        """Charge and enqueue in one transaction. A retry returns the earlier request's job.

        Once it has committed, nothing here refunds the job, since a retry may already have its id.
        """
        request, charge_request = await self.admission.price(context, data, params, is_job=True)
        account_id = context.caller.id

        async def enqueue(tx: Connection, charge: OpenCharge) -> None:
            # The charge has locked the account, so two submissions cannot both take the last slot.
            if await store.count_open(tx, account_id) >= self.open_jobs_max:
                detail = f"The account has {self.open_jobs_max:,} jobs open. Wait for one to end."
                raise Problem(Code.TOO_MANY_REQUESTS, detail, retry_after=5)
            await store.add(tx, charge, request)
            if params.file_name:
                await file_names.add(tx, charge.request.id, params.file_name)
            context.raise_if_interrupted()  # A client that has gone would never learn the job's id.

        job_id, outage = context.id, None
        try:
            if isinstance(opened := await self.charges.open(charge_request, enqueue), StoredResult):
                job_id = opened.charge_id
        except InProgress as running:
            job_id = running.charge_id
        except DatabaseUnavailable as error:
            outage = error  # The job may have committed, with only the database's reply lost.
        try:
            return await retry_while_unavailable(self.get)(context.caller.scope, job_id)
        except Problem as error:
            raise outcome_unknown(job_id, outage or error) from error

    async def wait(self, scope: Scope, job_id: UUID, seconds: float) -> None:
        """Return as soon as the caller has no such open job, or else after `seconds`."""
        async with self.watcher.while_open(job_id):
            async with self.database.connect() as db:
                if not await store.is_open(db, scope, job_id):
                    return
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), seconds)

    async def get(self, scope: Scope, job_id: UUID) -> tuple[Job, StoredResult | None]:
        """Return the job, and separately the root of its result, whose pages are streamed."""
        async with self.database.connect() as db:
            # Progress is read first, because closing the job deletes it.
            progress = await store.progress(db, job_id)
            receipt = await get_receipt(db, scope, job_id, only_job=True)
            result = None
            if receipt.result_state == "available":
                try:
                    result = await results.get(db, scope, job_id)
                    receipt.result_expires_at = await results.expiry_once_fetched(db, job_id)
                    receipt.result_hours_once_fetched = None
                except Problem:  # It has just been deleted, or has expired.
                    receipt = await get_receipt(db, scope, job_id)
            names = await file_names.find(db, [job_id])
        return job_from(receipt, progress, names.get(job_id)), result

    async def cancel(self, scope: Scope, job_id: UUID) -> Job:
        async with self.database.connect() as db:
            await get_receipt(db, scope, job_id, only_job=True)
            progress = await store.progress(db, job_id)
        cancelled = Problem(Code.CANCELLED)
        receipt = await self.charges.refund(job_id, cancelled, progress.inferred_pages)
        assert receipt is not None
        if receipt.state == "settled":
            raise Problem(Code.CONFLICT, "The job has settled, so it cannot be cancelled.")
        await self.watcher.announce_closed(job_id)
        async with self.database.connect() as db:
            await file_names.delete(db, job_id)
        return job_from(receipt, progress)


def job_from(receipt: Receipt, progress: store.Progress, file_name: str | None = None) -> Job:
    done = {"open": progress.done_pages, "settled": receipt.page_count, "refunded": 0}
    open_state = "running" if progress.started_pages else "queued"
    return Job.model_validate(
        vars(receipt)
        | {
            # An expired result may not be purged yet.
            "file_name": None if receipt.result_state in GONE_DETAILS else file_name,
            "state": open_state if receipt.state == "open" else receipt.state,
            "pages_done": done[receipt.state],
            "detail": GONE_DETAILS.get(receipt.result_state or "", receipt.detail),
        }
    )
