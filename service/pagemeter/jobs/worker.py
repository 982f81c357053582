"""Runs the pipeline's steps for jobs. The worker that finds no batch unread closes the job."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Final, TypeVar
from uuid import UUID

from structlog.contextvars import bind_contextvars

from pagemeter.accounts.cpu_allowances import CpuAllowances
from pagemeter.billing.charge_service import ChargeService
from pagemeter.billing.charges import Receipt
from pagemeter.datamodel.packing import PackedPage
from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.db.engine import BULK_SECONDS
from pagemeter.errors import Code, Problem, as_problem
from pagemeter.jobs import store
from pagemeter.jobs.outages import Outages
from pagemeter.jobs.request_cache import RequestCache
from pagemeter.jobs.store import Batch
from pagemeter.jobs.watcher import JobWatcher
from pagemeter.observability.logs import log
from pagemeter.observability.metrics import count_refusal
from pagemeter.pipeline.assemble import PageSummary, assemble, summarize
from pagemeter.pipeline.read import Processor, verify_page_numbers
from pagemeter.process_pool.scheduler import Scheduler
from pagemeter.providers import OcrRequest
from pagemeter.providers.protocol import ProviderUnavailable
from pagemeter.settings import Settings
from pagemeter.storage.pages import load_groups
from pagemeter.storage.results import StoredResult

Page = TypeVar("Page", PackedPage, PageSummary)

# A batch that has failed or killed its worker this often will do so again.
ATTEMPTS_MAX: Final = 4
# A batch that finds no slot in this time goes back to the queue, to let another account's by.
SLOT_WAIT_SECONDS: Final = 1


class JobWorker:
    def __init__(
        self,
        database: Database,
        processor: Processor,
        charges: ChargeService,
        watcher: JobWatcher,
        settings: Settings,
        slots: int,
    ) -> None:
        self._database, self._processor, self._charges = database, processor, charges
        self._waste_allowance_pages = settings.max_wasted_pages
        self._allowances = CpuAllowances(database, settings)
        self._watcher, self._scheduler = watcher, Scheduler(slots)
        self._requests = RequestCache(watcher, self._load_validated)
        self._retry_lock = asyncio.Lock()
        self._outages = Outages()
        self._settling: set[UUID] = set()

    async def handle(self, payload: bytes) -> timedelta | None:
        batch = store.BATCH_JSON.validate_json(payload)
        bind_contextvars(charge_id=str(batch.job_id), batch=batch.position)
        async with self._database.connect() as db:
            if (account_id := await store.account_of(db, batch.job_id)) is None:
                return None
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(SLOT_WAIT_SECONDS):
                    await stack.enter_async_context(self._scheduler.slot(account_id))
            except TimeoutError:
                return timedelta(0)
            return await self._attempt_when_due(batch, account_id)

    async def _attempt_when_due(self, batch: Batch, account_id: int) -> timedelta | None:
        async with self._database.connect() as db:
            attempts, delay = await store.attempts_and_delay(db, batch, self._waste_allowance_pages)
        if delay := delay or self._outages.remaining_wait(batch.job_id):
            return delay
        # Retries run one at a time. If a crash lost several batches, only the one that caused it
        # then uses up its attempts.
        async with self._retry_lock if attempts else nullcontext():
            return await self._attempt(batch, account_id)

    async def _attempt(self, batch: Batch, account_id: int) -> timedelta | None:
        async with self._database.connect() as db:
            attempt = await store.begin_attempt(db, batch)
        if attempt is None:
            return None
        try:
            if attempt.number > ATTEMPTS_MAX:
                raise Problem(Code.PROVIDER_FAILED, cause="the batch keeps killing its worker")
            if not attempt.is_read:
                async with self._metered_while_open(batch.job_id, account_id):
                    await self._read(batch, attempt.page_numbers)
            await self._settle_if_complete(batch.job_id)
        except (asyncio.CancelledError, DatabaseUnavailable):
            # Neither a shutdown nor an outage is the batch's fault.
            with suppress(DatabaseUnavailable):
                async with self._database.connect() as db:
                    await store.undo_attempt(db, batch)
            raise
        except ProviderUnavailable as outage:
            # The job waits until its charge expires, which refunds it.
            log.warning("provider unavailable", code=outage.code, cause=outage.cause)
            wait = self._outages.record(batch.job_id, outage.retry_after or 0)
            async with self._database.connect() as db:
                await store.undo_attempt(db, batch)
            return wait
        except Exception as error:  # noqa: BLE001 - any failure must end in a retry or a refund
            problem = as_problem(error)
            log.warning(
                "batch failed", code=problem.code, reason=problem.reason, cause=problem.cause
            )
            is_permanent = problem.is_caller_fault or problem.code is Code.PAGE_COUNT_MISMATCH
            if not is_permanent and attempt.number < ATTEMPTS_MAX:
                return timedelta(seconds=2 ** (attempt.number - 1))
            await self._refund(batch.job_id, problem)
        return None

    @asynccontextmanager
    async def _metered_while_open(self, job_id: UUID, account_id: int) -> AsyncIterator[None]:
        """The block's CPU time is the job's, and the block ends early if the job is closed."""
        async with (
            self._allowances.meter_batch(account_id, job_id),
            self._watcher.while_open(job_id),
        ):
            yield

    async def _read(self, batch: Batch, numbers: list[int]) -> None:
        if (request := await self._requests.get(batch.job_id)) is None:
            return
        # Recorded in the database, because any process may refund the job and count its waste.
        async with self._database.connect() as db:
            await store.record_inference(db, batch)
        request = replace(request, numbers=numbers, purchase_id=batch.job_id)
        pages = await self._processor.read(request, lambda _: None)
        self._outages.clear(batch.job_id)
        async with self._database.transaction() as tx:
            await store.save_pages(tx, batch, pages)

    async def _load_validated(self, job_id: UUID) -> OcrRequest | None:
        async with self._database.connect(BULK_SECONDS) as db:
            request = await store.load_request(db, job_id)
        if request is None:
            return None
        try:
            self._processor.check(request)
        except Problem as problem:  # Retry, since another machine may have what this one lacks.
            raise Problem(Code.PROVIDER_FAILED, cause=problem.detail) from None
        await self._processor.validate(request)
        return request

    async def _settle_if_complete(self, job_id: UUID) -> None:
        async with self._database.connect(BULK_SECONDS) as db:
            job = await store.load_completed(db, job_id)
        # Two batches that end together both find the job complete, and must not both ask a model.
        if job is None or job_id in self._settling:
            return
        self._settling.add(job_id)
        try:
            if result := await self._make_result(job):
                await self._on_closed(await self._charges.settle(job.charge.request, result))
        finally:
            self._settling.remove(job_id)

    async def _make_result(self, job: store.CompletedJob) -> StoredResult | None:
        """None if the job was closed meanwhile."""
        charge, result = job.charge.request, None
        if not job.options.extracts:
            result = await asyncio.to_thread(assemble, job.charge, await self._load(job, summarize))
            if "pdf" not in job.options.include:  # It does not need its document again.
                return result
        async with self._metered_while_open(charge.id, charge.account_id):
            if request := await self._requests.get(charge.id):
                result = result or await self._processor.make_result(
                    job.charge, request, await self._load(job, list[PackedPage])
                )
                return replace(result, pdf=await self._processor.write_pdf(request, job.overlays))
        return None

    async def _load(
        self, job: store.CompletedJob, convert: Callable[[list[PackedPage]], list[Page]]
    ) -> list[Page]:
        pages = []
        async for group in load_groups(self._database, job.charge.request.id, len(job.numbers)):
            pages += await asyncio.to_thread(convert, group)
        # Pages are missing if the job was refunded meanwhile, and a second refund changes nothing.
        verify_page_numbers(job.numbers, [page.number for page in pages])
        return pages

    async def _refund(self, job_id: UUID, problem: Problem) -> None:
        async with self._database.connect() as db:
            progress = await store.progress(db, job_id)
        receipt = await self._charges.refund(job_id, problem, progress.inferred_pages)
        assert receipt is not None
        if receipt.reason == problem.code:
            count_refusal(problem)
        await self._on_closed(receipt)

    async def _on_closed(self, receipt: Receipt) -> None:
        """Log the receipt's outcome, since another process may have closed the job first."""
        reason = {"code": receipt.reason} if receipt.reason else {}
        log.info("job ended", state=receipt.state, **reason)
        await self._watcher.announce_closed(receipt.id)
