"""The jobs that this process has worked on, for as long as they are open.

Any process may close a job, so this one asks the database. It then drops the job's document, and
stops the batches that are still running.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Final
from uuid import UUID

from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.jobs import store
from pagemeter.providers import OcrRequest
from pagemeter.settings import MIB

POLL_SECONDS: Final = 1
# Ten documents of the largest default size. An account's jobs run in order, so each account that
# is being served needs one or two.
CACHED_BYTES_MAX: Final = 512 * MIB


@dataclass
class _Job:
    request: OcrRequest | None = None
    load_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    running: set[asyncio.Timeout] = field(default_factory=set)


class OpenJobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._jobs: dict[UUID, _Job] = {}
        self._watcher: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def while_open(self, job_id: UUID) -> AsyncIterator[None]:
        """The block ends early, with no error, if the job is closed meanwhile."""
        job, scope = self._jobs.setdefault(job_id, _Job()), asyncio.timeout(None)
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        job.running.add(scope)
        try:
            async with scope:
                yield
        except TimeoutError:
            if not scope.expired():
                raise
        finally:
            job.running.remove(scope)

    async def request(
        self, job_id: UUID, load: Callable[[UUID], Awaitable[OcrRequest | None]]
    ) -> OcrRequest | None:
        """Load the job's request once. Call this inside `while_open`."""
        job = self._jobs.get(job_id, _Job())
        async with job.load_lock:
            if job.request:
                return job.request
            request = await load(job_id)
            # Jobs take turns, so an eviction would always hit the document that is needed next.
            cached = [other.request for other in self._jobs.values() if other.request]
            if sum(len(other.document.data) for other in cached) < CACHED_BYTES_MAX:
                job.request = request
            return request

    def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    async def _watch(self) -> None:
        while self._jobs:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(DatabaseUnavailable):
                known = set(self._jobs)
                async with self._database.connect() as db:
                    closed = known - await store.still_open(db, known)
                for job_id in closed:
                    for scope in self._jobs.pop(job_id).running:
                        scope.reschedule(0)
