"""Reads the batches of jobs. Whoever finds none left unread closes the job."""

import asyncio
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Final
from uuid import UUID

from pydantic import TypeAdapter
from structlog.contextvars import bind_contextvars

from pagemeter.billing import charges
from pagemeter.datamodel.responses import PageResult
from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.db.engine import BULK_SECONDS
from pagemeter.errors import Code, Problem, as_problem
from pagemeter.jobs import store
from pagemeter.jobs.store import Batch, CompletedJob
from pagemeter.observability.logs import log
from pagemeter.observability.metrics import STAGE_SECONDS, count_refusal
from pagemeter.pipeline.requests import Pipeline, deliverable, verify
from pagemeter.providers import OcrRequest
from pagemeter.settings import Settings

# A batch that has failed or killed its worker this often will do so again.
STARTS_MAX: Final = 4
# A job's next batch is likely to come here too, so its document stays in memory for a while.
DOCUMENTS_KEPT_MAX: Final = 4
DOCUMENT_KEPT_SECONDS: Final = 60

_PAGES: Final = TypeAdapter(list[PageResult])


class Worker:
    def __init__(self, database: Database, pipeline: Pipeline, settings: Settings) -> None:
        self._database, self._pipeline = database, pipeline
        self._kept = timedelta(hours=settings.result_hours)
        self._orders: dict[UUID, OcrRequest] = {}
        self._waste_allowance_pages = settings.max_wasted_pages
        self._loading, self._suspects = asyncio.Lock(), asyncio.Lock()

    async def handle(self, payload: bytes) -> timedelta | None:
        batch = store.BATCH_JSON.validate_json(payload)
        bind_contextvars(charge_id=str(batch.job_id), batch=batch.position)
        async with self._database.connect() as db:
            starts, wait = await store.peek(db, batch, self._waste_allowance_pages)
        if wait:
            return wait
        # Batches that were lost together run one by one, so only the culprit uses up its starts.
        async with self._suspects if starts else nullcontext():
            return await self._attempt(batch)

    async def _attempt(self, batch: Batch) -> timedelta | None:
        async with self._database.connect() as db:
            start = await store.start(db, batch)
        if start is None:
            self._orders.pop(batch.job_id, None)
            return None
        try:
            if start.count > STARTS_MAX:
                raise Problem(Code.PROVIDER_FAILED, cause="the batch keeps killing its worker")
            if not start.is_read:
                await self._read(batch, start.numbers)
            await self._close_if_whole(batch.job_id)
        except (asyncio.CancelledError, DatabaseUnavailable):
            with suppress(
                DatabaseUnavailable
            ):  # Neither a stop nor an outage is the batch's fault.
                async with self._database.connect() as db:
                    await store.unstart(db, batch)
            raise
        except Exception as error:  # noqa: BLE001 - whatever it is, the job must come to an end
            problem = as_problem(error)
            log.warning(
                "batch failed", code=problem.code, reason=problem.reason, cause=problem.cause
            )
            final = problem.is_callers_doing or problem.code is Code.PAGE_COUNT_MISMATCH
            if not final and start.count < STARTS_MAX:
                return timedelta(seconds=2 ** (start.count - 1))
            await self._refund(batch.job_id, problem)
        return None

    async def _read(self, batch: Batch, numbers: list[int]) -> None:
        if order := await self._walked_order(batch.job_id):
            with STAGE_SECONDS.labels("read").time():
                pages = await self._pipeline.provider.read(replace(order, numbers=numbers), _free)
            async with self._database.connect() as db:
                await store.keep(db, batch, _PAGES.dump_json(pages))

    async def _walked_order(self, job_id: UUID) -> OcrRequest | None:
        async with self._loading:
            if job_id not in self._orders:
                async with self._database.connect(BULK_SECONDS) as db:
                    order = await store.load(db, job_id)
                if order is None:
                    return None
                try:
                    self._pipeline.provider.check(order)
                except Problem as lack:  # Another machine may have the language.
                    raise Problem(Code.PROVIDER_FAILED, cause=lack.detail) from None
                await self._pipeline.inspector.walk(order.document)
                if len(self._orders) >= DOCUMENTS_KEPT_MAX:
                    del self._orders[next(iter(self._orders))]
                self._orders[job_id] = order
                loop = asyncio.get_running_loop()
                loop.call_later(DOCUMENT_KEPT_SECONDS, self._orders.pop, job_id, None)
            return self._orders[job_id]

    async def _close_if_whole(self, job_id: UUID) -> None:
        async with self._database.connect(BULK_SECONDS) as db:
            harvest = await store.harvest(db, job_id)
        if harvest:
            result = await asyncio.to_thread(_verified, harvest)
            async with self._database.connect(BULK_SECONDS) as db:
                receipt = await charges.settle(db, job_id, result, self._kept)
            self._orders.pop(job_id, None)
            log.info("job ended", state=receipt.state)

    async def _refund(self, job_id: UUID, why: Problem) -> None:
        async with self._database.connect() as db:
            wasted = (await store.progress(db, job_id)).pages_started if why.is_callers_doing else 0
            await charges.refund(db, job_id, why, wasted)
        self._orders.pop(job_id, None)
        count_refusal(why)
        log.info("job ended", state="refunded", code=why.code)


def _verified(harvest: CompletedJob) -> bytes:
    pages = [page for batch in harvest.pages for page in _PAGES.validate_json(batch)]
    return deliverable(harvest.bill, harvest.balance_millicredits, verify(harvest.numbers, pages))


def _free(pages: int) -> None:
    """A job's spent pages are known from its batches."""
