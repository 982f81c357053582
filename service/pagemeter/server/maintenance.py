"""The chores of every running process. All are safe to do in many processes at once."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Final

from pagemeter.accounts import leases
from pagemeter.api.metrics import Metrics
from pagemeter.billing import charges
from pagemeter.db import Database, DatabaseUnavailable, queue
from pagemeter.errors import as_problem
from pagemeter.observability.logs import log
from pagemeter.pipeline.context import Holds
from pagemeter.settings import Settings
from pagemeter.storage import files, results

ROUND_SECONDS_MAX: Final = 5


@asynccontextmanager
async def upkeep(
    database: Database, holds: Holds, metrics: Metrics, settings: Settings
) -> AsyncIterator[None]:
    async def sweep() -> None:
        # After an outage our own leases are overdue too, and they must not be taken for dead.
        await holds.renew()
        while True:
            async with database.connect() as db:
                if not (charge_id := await charges.sweep_one(db)):
                    return
            log.warning("refunded an abandoned charge", charge_id=str(charge_id))

    async def purge() -> None:
        async with database.connect(timeout=None) as db:
            for sweep_out in (leases.purge, results.purge, files.purge, queue.tidy):
                await sweep_out(db)

    async def revive() -> None:
        try:
            await database.ping()
        except DatabaseUnavailable:
            if database.embedded:
                await asyncio.to_thread(database.embedded.ensure_running)

    # Three rounds to a lease: two renewals can fail, and a sweep is at most a third late.
    seconds = min(settings.lease_seconds / 3, ROUND_SECONDS_MAX)
    routine = holds.renew, sweep, purge, revive, metrics.share
    chores = [asyncio.create_task(_repeat(chore, seconds)) for chore in routine]
    try:
        yield
    finally:
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)
        with suppress(DatabaseUnavailable):
            await metrics.share()


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await chore()
        except Exception as error:  # noqa: BLE001 - the next round must come
            log.warning("upkeep failed", chore=chore.__name__, cause=as_problem(error).cause)
        await asyncio.sleep(seconds)
