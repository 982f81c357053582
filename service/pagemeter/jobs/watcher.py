"""Tells this process when a job closes, whichever process closes it.

A Postgres notification brings the news at once. Polling finds a job that expired, or whose
notification was lost.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Final
from uuid import UUID

import asyncpg
from sqlalchemy import func, select

from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.errors import as_problem
from pagemeter.jobs import store
from pagemeter.observability.logs import log

CHANNEL: Final = "job_closed"
POLL_SECONDS: Final = 1


class JobWatcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._callbacks: dict[UUID, list[Callable[[], object]]] = {}
        self._listener: asyncpg.Connection[asyncpg.Record] | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watching.cancel()
            await asyncio.wait([watching])
            if self._listener:
                self._listener.terminate()

    def on_close(self, job_id: UUID, callback: Callable[[], object]) -> None:
        self._callbacks.setdefault(job_id, []).append(callback)

    @asynccontextmanager
    async def while_open(self, job_id: UUID) -> AsyncIterator[None]:
        """The block ends early, with no error, if the job is closed meanwhile."""
        scope = asyncio.timeout(None)

        def end() -> None:
            scope.reschedule(0)

        self.on_close(job_id, end)
        callbacks = self._callbacks[job_id]
        try:
            async with scope:
                yield
        except TimeoutError:
            if not scope.expired():
                raise
        finally:
            callbacks.remove(end)
            if self._callbacks.get(job_id) == []:
                del self._callbacks[job_id]

    async def announce_closed(self, job_id: UUID) -> None:
        self._closed(job_id)
        with suppress(DatabaseUnavailable):
            async with self._database.connect() as db:
                await db.execute(select(func.pg_notify(CHANNEL, str(job_id))))

    def _closed(self, job_id: UUID) -> None:
        for callback in self._callbacks.pop(job_id, []):
            callback()

    async def _watch(self) -> None:
        while True:
            for step in (self._listen, self._poll):
                try:
                    await step()
                except Exception as error:  # noqa: BLE001 - each step must work without the other
                    cause = as_problem(error).cause
                    log.warning("watching jobs failed", step=step.__name__, cause=cause)
            await asyncio.sleep(POLL_SECONDS)

    async def _listen(self) -> None:
        if self._listener and not self._listener.is_closed():
            return
        self._listener = await self._database.connect_driver()
        try:
            await self._listener.add_listener(CHANNEL, self._on_notification)
        except BaseException:
            self._listener.terminate()
            raise

    def _on_notification(self, _connection: object, _pid: int, _channel: str, id: object) -> None:
        self._closed(UUID(str(id)))

    async def _poll(self) -> None:
        if watched := set(self._callbacks):
            async with self._database.connect() as db:
                for job_id in watched - await store.still_open(db, watched):
                    self._closed(job_id)
