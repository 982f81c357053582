"""Keeps the document and options of each job that this process works on, until the job closes."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Final
from uuid import UUID

from pagemeter.jobs.watcher import JobWatcher
from pagemeter.providers import OcrRequest
from pagemeter.settings import MIB

# Ten documents of the largest default size. An account's jobs run in order, so each account that
# is being served needs one or two.
CACHED_BYTES_MAX: Final = 512 * MIB


@dataclass
class _Entry:
    request: OcrRequest | None = None
    load_lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class RequestCache:
    def __init__(
        self, watcher: JobWatcher, load: Callable[[UUID], Awaitable[OcrRequest | None]]
    ) -> None:
        self._watcher, self._load = watcher, load
        self._entries: dict[UUID, _Entry] = {}

    async def get(self, job_id: UUID) -> OcrRequest | None:
        """None if the job is closed."""
        if job_id not in self._entries:
            self._entries[job_id] = _Entry()
            self._watcher.on_close(job_id, partial(self._entries.pop, job_id))
        entry = self._entries[job_id]
        async with entry.load_lock:
            if entry.request:
                return entry.request
            request = await self._load(job_id)
            # Jobs take turns, so an eviction would always hit the document that is needed next.
            cached = [other.request for other in self._entries.values() if other.request]
            if sum(len(other.document.data) for other in cached) < CACHED_BYTES_MAX:
                entry.request = request
            return request
