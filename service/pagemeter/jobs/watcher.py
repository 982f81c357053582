"""Tells this process when a job closes, whichever process closes it.

A Postgres notification brings the news at once. Polling finds a job that expired, or whose
notification was lost.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Final
from uuid import UUID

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

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watching.cancel()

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
            try:
                await self._watch_while_connected()
            except Exception as error:  # noqa: BLE001 - reconnect, whatever failed
                log.warning("job notifications lost", cause=as_problem(error).cause)
                await asyncio.sleep(POLL_SECONDS)

    async def _watch_while_connected(self) -> None:
        listener = await self._database.connect_driver()
        try:
            await listener.add_listener(CHANNEL, self._on_notification)
            while not listener.is_closed():
                await self._poll()
                await asyncio.sleep(POLL_SECONDS)
        finally:
            listener.terminate()

    def _on_notification(self, _connection: object, _pid: int, _channel: str, id: object) -> None:
        self._closed(UUID(str(id)))

    async def _poll(self) -> None:
        if watched := set(self._callbacks):
            async with self._database.connect() as db:
                for job_id in watched - await store.still_open(db, watched):
                    self._closed(job_id)
