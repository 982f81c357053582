"""Limits the workers' CPU time that an account uses and does not pay for, across all processes.

Each allowance is a token bucket that refills in an hour. It is stored as the time at which it will
be full again, so using a tenth of it moves that time on by six minutes. A model's tokens
that nothing pays for come out of the same bucket as wasted CPU time.
"""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Final, Literal, TypeAlias
from uuid import UUID

from sqlalchemy import func, select

from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.errors import Code, Problem
from pagemeter.process_pool.meter import metered
from pagemeter.settings import Settings

Kind: TypeAlias = Literal["free", "waste"]
"""Quotes, previews, estimates and wrong passwords are free. Waste is a read that the caller made
fail."""

# A shorter time is not recorded, since the statement would cost about as much.
CPU_SECONDS_MIN: Final = 0.005


class CpuAllowances:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._hourly_tokens = database, settings.max_wasted_model_tokens
        self._hourly_seconds: dict[Kind, float] = {
            "free": settings.max_free_cpu_seconds,
            "waste": settings.max_wasted_cpu_seconds,
        }

    async def check_free(self, account_id: int) -> None:
        """The waste allowance is checked as a charge opens, so that replays skip it."""
        async with self._database.connect() as db:
            wait = await db.scalar(select(func.cpu_allowance_wait(account_id, "free")))
        if wait:
            detail = (
                "The account has used its allowance of free quotes, previews, estimates and "
                "wrong passwords."
            )
            raise Problem(
                Code.TOO_MANY_REQUESTS, detail, retry_after=math.ceil(wait.total_seconds())
            )

    async def use(
        self, account_id: int, kind: Kind, cpu_seconds: float = 0, model_tokens: int = 0
    ) -> None:
        if cpu_seconds >= CPU_SECONDS_MIN or model_tokens:
            refill = self._refill_time(kind, cpu_seconds, model_tokens)
            with suppress(
                DatabaseUnavailable
            ):  # An outage here must not replace the request's own outcome.
                async with self._database.connect() as db:
                    await db.execute(select(func.use_cpu_allowance(account_id, kind, refill)))

    @asynccontextmanager
    async def meter_batch(self, account_id: int, job_id: UUID) -> AsyncIterator[None]:
        """The time is kept with the job. How the job closes decides how much of it is waste."""
        with metered(account_id) as meter:
            try:
                yield
            except Problem as problem:
                if problem.is_caller_fault:
                    await self.use(account_id, "waste", meter.cpu_seconds, meter.model_tokens)
                raise
        if meter.cpu_seconds >= CPU_SECONDS_MIN:
            refill = self._refill_time("waste", meter.cpu_seconds, meter.model_tokens)
            async with self._database.connect() as db:
                await db.execute(select(func.add_job_cpu(job_id, refill)))

    def _refill_time(self, kind: Kind, cpu_seconds: float, model_tokens: int) -> timedelta:
        hours = cpu_seconds / self._hourly_seconds[kind] + model_tokens / self._hourly_tokens
        return timedelta(hours=hours)
