"""Moves a request's money, and tells the caller truly what became of it."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Final, TypeVar

from pagemeter.billing import charges
from pagemeter.billing.charges import ChargeRequest, StoredResult
from pagemeter.db import Connection, Database, DatabaseUnavailable
from pagemeter.db.engine import BULK_SECONDS
from pagemeter.errors import Code, Problem, as_problem
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.pipeline.context import RequestContext
from pagemeter.settings import Settings

T = TypeVar("T")
Enqueuer = Callable[[Connection, int], Awaitable[None]]

# Postgres restarts in less, so a restart throws away no finished work.
CLOSING_SECONDS_MAX: Final = 4

_UNKNOWN: Final = (
    "The database did not say what became of this charge. If it is open, it will be refunded. "
    "If it has settled, its result is at /charges/{charge_id}/result."
)


class ChargeService:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._term = timedelta(seconds=settings.lease_seconds)
        self._kept = timedelta(hours=settings.result_hours)
        self._waste_allowance_pages = settings.max_wasted_pages

    async def charge(self, hold: RequestContext, bill: ChargeRequest) -> int | StoredResult:
        """Return the balance after the charge, or what the same request was given before."""
        try:
            with STAGE_SECONDS.labels("charge").time():
                async with self._database.connect() as db:
                    return await charges.open_charge(
                        db, bill, self._term, self._waste_allowance_pages
                    )
        except DatabaseUnavailable as away:
            # Only the answer may have been lost, and not the charge.
            raise await self._refund(hold, away) or away from away

    async def charge_ahead(
        self, hold: RequestContext, bill: ChargeRequest, deadline: timedelta, enqueue: Enqueuer
    ) -> int | StoredResult:
        """The same, for work that outlives the request. It is enqueued, or there is no charge."""
        try:
            async with self._database.transaction(timeout=BULK_SECONDS) as tx:
                charged = await charges.open_charge(tx, bill, deadline, self._waste_allowance_pages)
                if not isinstance(charged, StoredResult):
                    await enqueue(tx, charged)
                return charged
        except DatabaseUnavailable as away:
            raise await self._refund(hold, away) or away from away

    async def settle(self, hold: RequestContext, result: bytes) -> None:
        with STAGE_SECONDS.labels("settle").time():
            receipt = await self._close(
                hold, lambda db: charges.settle(db, hold.id, result, self._kept)
            )
        if receipt.state != "settled":
            raise Problem(Code.ABANDONED)

    @asynccontextmanager
    async def refunding(self, hold: RequestContext) -> AsyncIterator[None]:
        """Leave this block with the charge settled, or with an error that tells of its refund."""
        try:
            yield
        except Exception as error:
            if problem := await self._refund(hold, as_problem(error)):
                raise problem from error

    async def _refund(self, hold: RequestContext, why: Problem) -> Problem | None:
        """Return the error for the caller, or None if a settle that seemed to fail did not."""
        wasted = hold.spent_pages if why.is_callers_doing else 0
        try:
            receipt = await self._close(hold, lambda db: charges.refund(db, hold.id, why, wasted))
        except DatabaseUnavailable as away:
            receipt, why = None, away
        if receipt is None:  # A charge that was on its way may still land, for the sweeper.
            unknown = Problem(Code.UNAVAILABLE, _UNKNOWN, cause=why.cause, retry_after=2)
            return unknown.with_fields(charge_id=hold.id, refunded=False)
        if receipt.reason is None:
            return None
        if receipt.reason != why.code:  # The sweeper came first.
            why = Problem(Code.ABANDONED, cause=why.cause)
        return why.with_fields(charge_id=hold.id, refunded=True)

    async def _close(self, hold: RequestContext, close: Callable[[Connection], Awaitable[T]]) -> T:
        """Closing is safe to repeat, so it is tried until the database is back or time is up."""
        deadline = time.monotonic() + CLOSING_SECONDS_MAX
        hold.leased = False  # It ends with the charge, or else it expires.
        while True:
            try:
                async with self._database.connect() as db:
                    return await close(db)
            except DatabaseUnavailable:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.2)
