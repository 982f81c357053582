"""The life of a charge. Every transition is a method of `ChargeService`.

                           settle
       open            +------------> settled    The result is stored. Unused pages are refunded.
    ---------> open ---+
               |  ^    +------------> refunded   The whole price is credited back.
               +--+    refund, refund_expired
               renew

`open` debits the price and commits before any inference. An open charge has an expiry. A request
renews it while its process lives, and a job's is its deadline. Any process refunds an expired
charge, so a crash never keeps a caller's money.

A charge closes once. `settle` and `refund` return the receipt as it then stands, whoever closed
it. They are therefore safe to retry, and a caller must read the outcome from the receipt.

Each transition is one transaction, in which Postgres also does the following:

                     open      settle                        refund
    lines            quoted    cut to the pages used         kept
    ledger entry     charge    refund *                      refund
    grants           spent     restored *                    restored
    shortfalls       none      paid *                        paid
    key's budget     spent     restored *                    restored
    daily usage      added     added *                       added
    key and hash     bound     kept                          freed
    request's lease  kept      released                      released
    result and PDF   quota     stored                        none
    job's rows       added     deleted                       deleted
    job's pages      none      kept, as the result's         deleted
    webhook          none      charge.partially_refunded *,  charge.refunded,
                               job.settled                   job.refunded

    * Only if a line has unused pages, and only for those. An unread page uses no line.

`open` makes no charge for a retry. It finds the earlier charge by the idempotency key or, if the
request has none, by its hash. It then replays that charge's result, or raises `InProgress`.

`open` first posts any allowance or expiry that is due. Credits that are restored to a grant that
has expired leave again at once, in an `expiry` entry.

A debit that takes the balance below the account's threshold also enqueues `balance.low`.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import timedelta
from functools import wraps
from typing import Final, ParamSpec, TypeVar
from uuid import UUID

from pagemeter.billing import charges
from pagemeter.billing.charges import ChargeRequest, OpenCharge, Receipt
from pagemeter.db import Connection, Database, DatabaseUnavailable
from pagemeter.db.engine import BULK_SECONDS
from pagemeter.errors import Problem
from pagemeter.observability.logs import log
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.settings import Settings
from pagemeter.storage import artifacts, usage
from pagemeter.storage.results import StoredResult

P = ParamSpec("P")
T = TypeVar("T")
EnqueueJob = Callable[[Connection, OpenCharge], Awaitable[None]]

# Postgres restarts in less than this, so a restart discards no finished work.
CLOSE_RETRY_SECONDS: Final = 4
RETRY_WAIT_SECONDS: Final = 0.2


def retry_while_unavailable(call: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Not tenacity, whose set-up for each call would add a twentieth to a billed request."""

    @wraps(call)
    async def retrying(*args: P.args, **kwargs: P.kwargs) -> T:
        deadline = time.monotonic() + CLOSE_RETRY_SECONDS
        while True:
            try:
                return await call(*args, **kwargs)
            except DatabaseUnavailable:
                if time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(RETRY_WAIT_SECONDS)

    return retrying


class ChargeService:
    """Opens, settles and refunds charges."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._lease_ttl = timedelta(seconds=settings.lease_seconds)
        self._job_ttl = timedelta(hours=settings.job_hours)
        self._result_ttl = timedelta(hours=settings.result_hours)
        self._unfetched_ttl = timedelta(hours=settings.unfetched_result_hours)
        self._replay_window = timedelta(minutes=settings.replay_minutes)
        self._waste_allowance_pages = settings.max_wasted_pages
        self._pdf_bytes_max = settings.max_stored_pdf_bytes
        self._stored_bytes_max = settings.max_total_stored_bytes
        self._full_accounts: Collection[int] = ()

    async def open(
        self, request: ChargeRequest, enqueue: EnqueueJob | None = None
    ) -> OpenCharge | StoredResult:
        """Debit the price, or return the stored result if the request is a retry.

        A job passes `enqueue`, which runs in the same transaction: both commit, or neither does.
        """
        assert request.is_job == (enqueue is not None)
        allowance, window = self._waste_allowance_pages, self._replay_window
        if window:  # A retry that begins in time is not made late by its own upload.
            window += timedelta(seconds=time.monotonic() - request.arrived_at)
        ttl = self._job_ttl if request.is_job else self._lease_ttl
        more_bytes = max(request.pdf_bytes, request.job_bytes)
        with STAGE_SECONDS.labels("charge").time():
            if not (enqueue or more_bytes or request.account_id in self._full_accounts):
                return await charges.open_charge(self._database, request, ttl, allowance, window)
            async with self._database.transaction(timeout=BULK_SECONDS) as tx:
                opened = await charges.open_charge(tx, request, ttl, allowance, window)
                if isinstance(opened, StoredResult):  # A replay is owed whatever the quota.
                    return opened
                if request.pdf_bytes:
                    await artifacts.check_quota(
                        tx, request.account_id, request.pdf_bytes, self._pdf_bytes_max
                    )
                await usage.check_room(tx, request.account_id, more_bytes, self._stored_bytes_max)
                if enqueue:
                    await charges.mark_as_job(tx, request.id)
                    await enqueue(tx, opened)
                return opened

    async def find_full_accounts(self) -> None:
        """Note the accounts that are over the storage limit. Those under it skip the check."""
        async with self._database.connect() as db:
            self._full_accounts = await usage.full_accounts(db, self._stored_bytes_max)

    @retry_while_unavailable
    async def is_open(self, charge_id: UUID) -> bool:
        async with self._database.connect() as db:
            return await charges.is_open(db, charge_id)

    async def renew(self, charge_ids: Collection[UUID]) -> Sequence[UUID]:
        """Extend the expiry of these charges, and return those that were already refunded."""
        async with self._database.connect() as db:
            return await charges.renew(db, charge_ids, self._lease_ttl)

    async def settle(
        self, request: ChargeRequest, stored: StoredResult, *, is_awaited: bool = False
    ) -> Receipt:
        """Store the result and refund the unused pages, unless the charge was refunded first.

        Unless a client is waiting for it, the result is kept for longer, until it is fetched.
        """
        assert stored.charge_id == request.id
        unfetched_ttl = None if is_awaited else self._unfetched_ttl
        with STAGE_SECONDS.labels("settle").time():
            return await self._settle(stored, unfetched_ttl, request.is_job or bool(stored.pdf))

    @retry_while_unavailable
    async def _settle(
        self, stored: StoredResult, unfetched_ttl: timedelta | None, may_be_slow: bool
    ) -> Receipt:
        """A PDF may be slow to write, and no client is waiting on a job."""
        if not may_be_slow:
            return await charges.settle(self._database, stored, self._result_ttl, unfetched_ttl)
        async with self._database.connect(BULK_SECONDS) as db:
            return await charges.settle(db, stored, self._result_ttl, unfetched_ttl)

    @retry_while_unavailable
    async def refund(
        self, charge_id: UUID, problem: Problem, inferred_pages: int
    ) -> Receipt | None:
        """Refund in full, unless the charge is closed. Return None if it does not exist.

        If the caller is at fault, the pages sent to inference count against its waste allowance.
        """
        wasted_pages = inferred_pages if problem.is_caller_fault else 0
        async with self._database.connect() as db:
            return await charges.refund(db, charge_id, problem, wasted_pages)

    async def refund_expired(self) -> None:
        """Refund every open charge that is past its expiry, with the reason `abandoned`."""
        while True:
            async with self._database.connect() as db:
                if not (charge_id := await charges.refund_one_expired(db)):
                    return
            log.warning("refunded an abandoned charge", charge_id=str(charge_id))
