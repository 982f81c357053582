"""A queue on PgQueuer. A message is delivered again until its handler reports that it is done."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any, Final, TypeAlias

import asyncpg
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Job, Queries, QueueManager
from pgqueuer.errors import RetryRequested
from sqlalchemy import text
from structlog.contextvars import clear_contextvars

from pagemeter.db.engine import TIMEOUT_SECONDS, Connection, Database
from pagemeter.errors import as_problem
from pagemeter.observability.logs import log

Handler: TypeAlias = Callable[[bytes], Coroutine[Any, Any, timedelta | None]]
"""Takes a payload. Returns None when it is done, or else the wait before the next try."""

RECOVERY_SECONDS: Final = 1
# A notification wakes a worker at once. Polling finds the messages of a dead worker.
POLL_SECONDS_MAX: Final = 5
# The time to requeue running messages at shutdown. After that, their heartbeats time out.
SHUTDOWN_SECONDS_MAX: Final = 5


async def enqueue(tx: Connection, topic: str, payloads: Sequence[bytes], positions: range) -> None:
    """Lower positions go first. `tx` must have run a statement, since it begins lazily."""
    driver = (await tx.get_raw_connection()).driver_connection
    assert driver is not None
    assert driver.is_in_transaction()
    queries = Queries(AsyncpgDriver(driver))
    await queries.enqueue(
        [topic] * len(payloads), [*payloads], [-position for position in positions]
    )


async def clean_up(db: Connection) -> None:
    # PgQueuer marks a message as failed when it could not record a retry.
    await db.execute(text("UPDATE pgqueuer SET status = 'queued' WHERE status = 'failed'"))
    await db.execute(text("DELETE FROM pgqueuer_log WHERE created < now() - interval '1 hour'"))


class Consumer:
    """Handles one topic's messages, `slots` at a time.

    If a process dies, its messages are delivered again after `heartbeat_timeout`.
    """

    def __init__(
        self,
        database: Database,
        topic: str,
        handle: Handler,
        slots: int,
        heartbeat_timeout: timedelta,
    ) -> None:
        self._database, self._topic, self._handle = database, topic, handle
        self._slots, self._heartbeat_timeout = slots, heartbeat_timeout
        self._manager: QueueManager | None = None
        self._work: set[asyncio.Task[timedelta | None]] = set()
        self._stopping = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        consuming = asyncio.create_task(self._consume())
        try:
            yield
        finally:
            self._stopping = True
            for work in self._work:
                work.cancel()
            if self._manager:
                self._manager.shutdown.set()
                await asyncio.wait([consuming], timeout=SHUTDOWN_SECONDS_MAX)
            consuming.cancel()

    async def _consume(self) -> None:
        while not self._stopping:
            try:
                await self._consume_while_connected()
            except Exception as error:  # noqa: BLE001 - reconnect, whatever failed
                log.warning("queue lost", topic=self._topic, cause=as_problem(error).cause)
                await asyncio.sleep(RECOVERY_SECONDS)

    async def _consume_while_connected(self) -> None:
        pool = await asyncpg.create_pool(
            self._database.dsn,
            min_size=0,
            max_size=2,  # One is for LISTEN.
            timeout=self._database.connect_seconds,
            command_timeout=TIMEOUT_SECONDS,
        )
        try:
            self._manager = manager = QueueManager(Queries(AsyncpgPoolDriver(pool)))
            manager.entrypoint(self._topic, on_failure="hold")(self._dispatch)
            await manager.run(
                batch_size=1,
                max_concurrent_tasks=self._slots,
                heartbeat_timeout=self._heartbeat_timeout,
                dequeue_timeout=min(
                    self._heartbeat_timeout / 3, timedelta(seconds=POLL_SECONDS_MAX)
                ),
                shutdown_on_listener_failure=True,
                log_aggregation_interval=timedelta(0),
            )
        finally:
            self._manager = None
            pool.terminate()

    async def _dispatch(self, job: Job) -> None:
        # PgQueuer drops a message whose task is cancelled, so the work has a task of its own.
        clear_contextvars()
        work = asyncio.create_task(self._handle(job.payload or b""))
        self._work.add(work)
        if self._stopping:
            work.cancel()
        await asyncio.wait([work])
        self._work.remove(work)
        if work.cancelled():
            raise RetryRequested(timedelta(0))
        if isinstance(error := work.exception(), Exception):
            log.warning("message failed", topic=self._topic, cause=as_problem(error).cause)
            raise RetryRequested(timedelta(seconds=RECOVERY_SECONDS * min(1 + job.attempts, 60)))
        if (wait := work.result()) is not None:
            raise RetryRequested(wait)
