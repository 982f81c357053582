"""The requests that this process holds leases for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from structlog.contextvars import bind_contextvars

from pagemeter.accounts import leases
from pagemeter.accounts.keys import Caller
from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.capacity import Capacity, Reservation
from pagemeter.settings import Settings


@dataclass
class RequestContext:
    """One request in flight. Its id is its lease's, and its charge's if it makes one."""

    id: UUID
    caller: Caller
    buffered: Reservation
    """Its part of the bytes that this process may hold."""
    leased: bool = True
    spent_pages: int = 0
    _interruption: Problem | None = None
    _scope: asyncio.Timeout | None = None

    def spend(self, pages: int) -> None:
        self.spent_pages += pages

    def interrupt(self, why: Problem) -> None:
        """Make the request's interruptible work raise `why`, now or when it next begins some."""
        self._interruption = self._interruption or why
        if self._scope and not self._scope.expired():
            self._scope.reschedule(0)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Mark work that may be cut short. Moving money never is."""
        if self._interruption:
            raise self._interruption
        try:
            async with asyncio.timeout(None) as self._scope:
                yield
        except TimeoutError:
            if self._interruption:
                raise self._interruption from None
            raise
        finally:
            self._scope = None


class Holds:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._default_price_millicredits = settings.price_per_page
        self._term = timedelta(seconds=settings.lease_seconds)
        self._bytes = Capacity(settings.max_buffered_bytes, "buffered bytes")
        self._held: dict[UUID, RequestContext] = {}

    @asynccontextmanager
    async def take(self, key: str) -> AsyncIterator[RequestContext]:
        """Authenticate, and hold one of the account's leases."""
        lease_id = uuid4()
        async with self._database.connect() as db:
            caller = await leases.take(
                db, key, lease_id, self._term, self._default_price_millicredits
            )
        bind_contextvars(account=caller.name)
        hold = self._held[lease_id] = RequestContext(lease_id, caller, self._bytes.share())
        try:
            with hold.buffered:
                yield hold
        finally:
            del self._held[lease_id]
            if hold.leased:
                with suppress(DatabaseUnavailable):  # No longer renewed, it expires by itself.
                    async with self._database.connect() as db:
                        await leases.release(db, lease_id)

    async def renew(self) -> None:
        if held := dict(self._held):
            async with self._database.connect() as db:
                for lost in await leases.renew(db, list(held), self._term):
                    held[lost].interrupt(Problem(Code.ABANDONED))

    def interrupt_all(self, why: Problem) -> None:
        for hold in self._held.values():
            hold.interrupt(why)
