"""Spaces out a job's calls to a provider that is down or rate-limited."""

import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Final
from uuid import UUID

from cachetools import LRUCache

from pagemeter.backoff import with_jitter

# Each wait is half the outage's length so far, within these bounds.
WAIT_SECONDS_MIN: Final = 1
WAIT_SECONDS_MAX: Final = 600
# A job that is forgotten only starts again from the shortest wait.
JOBS_MAX: Final = 10_000


@dataclass(frozen=True)
class _Outage:
    began: float
    next_call: float


class Outages:
    """A job's batches wait together, so that a long job calls no more often than a short one.

    Jobs wait separately, since the provider may be failing on one document only.
    """

    def __init__(self) -> None:
        self._by_job: LRUCache[UUID, _Outage] = LRUCache(JOBS_MAX)

    def remaining_wait(self, job_id: UUID) -> timedelta | None:
        outage = self._by_job.get(job_id)
        seconds = outage.next_call - time.monotonic() if outage else 0
        return timedelta(seconds=seconds) if seconds > 0 else None

    def record(self, job_id: UUID, retry_after_seconds: float) -> timedelta:
        """Note a failed call, and return the wait before the next."""
        now = time.monotonic()
        began = self._by_job[job_id].began if job_id in self._by_job else now
        backoff = min(max((now - began) / 2, WAIT_SECONDS_MIN), WAIT_SECONDS_MAX)
        seconds = with_jitter(max(backoff, retry_after_seconds))
        self._by_job[job_id] = _Outage(began, now + seconds)
        return timedelta(seconds=seconds)

    def clear(self, job_id: UUID) -> None:
        self._by_job.pop(job_id, None)
