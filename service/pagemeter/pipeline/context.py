"""The state of each request in flight."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Final
from uuid import UUID, uuid4

from structlog.contextvars import bind_contextvars

from pagemeter.accounts import authentication, leases
from pagemeter.accounts.authentication import Caller
from pagemeter.accounts.cpu_allowances import CpuAllowances, Kind
from pagemeter.billing.charge_service import ChargeService
from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.errors import WRONG_PASSWORD, Code, Problem, as_problem
from pagemeter.pipeline.capacity import Capacity, Reservation
from pagemeter.process_pool.meter import metered
from pagemeter.settings import Settings

# About what a guess costs with the newest encryption. With the others it is too fast to be metered.
WRONG_PASSWORD_CPU_SECONDS_MIN: Final = 0.25


@dataclass
class RequestContext:
    """One request in flight. Its id is its lease's, and its charge's if it makes one."""

    id: UUID
    caller: Caller
    buffered: Reservation
    """Its share of the bytes that this process may buffer."""
    key_digest: bytes
    """Identifies the API key that the request came with."""
    arrived_at: float = field(default_factory=time.monotonic)
    is_disconnected: bool = False
    must_release_lease: bool = True
    """False once closing the charge will release it. If that fails, the lease expires."""
    inferred_pages: int = 0
    _interruption: Problem | None = None
    _scope: asyncio.Timeout | None = None

    def record_inference(self, pages: int) -> None:
        self.inferred_pages += pages

    def interrupt(self, problem: Problem) -> None:
        """Raise `problem` in the request's current or next interruptible block."""
        self._interruption = self._interruption or problem
        if self._scope and not self._scope.expired():
            self._scope.reschedule(0)

    def raise_if_interrupted(self) -> None:
        if self._interruption:
            raise self._interruption

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Mark work that may be interrupted. Opening or closing a charge never is."""
        self.raise_if_interrupted()
        try:
            async with asyncio.timeout(None) as self._scope:
                yield
        except TimeoutError:
            if self._interruption:
                raise self._interruption from None
            raise
        finally:
            self._scope = None


class ActiveRequests:
    """The requests that this process is serving, each with one of its account's leases."""

    def __init__(self, database: Database, charges: ChargeService, settings: Settings) -> None:
        self._database, self._charges = database, charges
        self._default_price_millicredits = settings.price_per_page
        self._lease_ttl = timedelta(seconds=settings.lease_seconds)
        self._bytes = Capacity(settings.max_buffered_bytes, "buffered bytes")
        self._allowances = CpuAllowances(database, settings)
        self._active: dict[UUID, RequestContext] = {}

    @asynccontextmanager
    async def begin(self, key: str, is_free: bool = False) -> AsyncIterator[RequestContext]:
        """Authenticate, and take one of the account's leases for the length of the block.

        CPU time that the request uses and does not pay for comes out of the account's allowances.
        """
        lease_id = uuid4()
        caller = await leases.take(
            self._database, key, lease_id, self._lease_ttl, self._default_price_millicredits
        )
        bind_contextvars(account=caller.name)
        with metered(caller.id) as meter, self._bytes.reserve() as buffered:
            context = RequestContext(lease_id, caller, buffered, authentication.digest(key))
            self._active[lease_id] = context
            allowance: Kind = "free" if is_free else "waste"
            unpaid_tokens = 0
            try:
                if is_free:
                    caller.refuse_if_suspended()
                    await self._allowances.check_free(caller.id)
                    meter.unpaid_share = 1
                yield context
            except Exception as error:
                problem = as_problem(error)
                meter.unpaid_share = problem.is_caller_fault
                unpaid_tokens = meter.model_tokens * problem.is_caller_fault
                if problem.reason == WRONG_PASSWORD:
                    allowance = "free"
                    meter.cpu_seconds = max(meter.cpu_seconds, WRONG_PASSWORD_CPU_SECONDS_MIN)
                raise
            finally:
                del self._active[lease_id]
                unpaid_seconds = meter.cpu_seconds * meter.unpaid_share
                await self._allowances.use(caller.id, allowance, unpaid_seconds, unpaid_tokens)
                if context.must_release_lease:
                    with suppress(DatabaseUnavailable):  # It expires once it is not renewed.
                        async with self._database.connect() as db:
                            await leases.release(db, lease_id)

    async def renew(self) -> None:
        """Extend the leases and charges, and interrupt each request that has been refunded."""
        if active := dict(self._active):
            for charge_id in await self._charges.renew(list(active)):
                active[charge_id].interrupt(Problem(Code.ABANDONED))
            async with self._database.connect() as db:
                await leases.renew(db, list(active), self._lease_ttl)

    def interrupt_all(self, problem: Problem) -> None:
        for context in self._active.values():
            context.interrupt(problem)
