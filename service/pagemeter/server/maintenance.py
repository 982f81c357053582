"""Periodic tasks that every process runs. Each is safe to run in many processes at once."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Final

from pagemeter.accounts import leases
from pagemeter.billing import grants
from pagemeter.billing.charge_service import ChargeService
from pagemeter.billing.payments import modes
from pagemeter.db import Database, DatabaseUnavailable, queue
from pagemeter.errors import as_problem
from pagemeter.observability.logs import log
from pagemeter.pipeline.context import ActiveRequests
from pagemeter.server.metrics import Metrics
from pagemeter.settings import Settings
from pagemeter.storage import file_names, files, results, usage

Action = Callable[[], Awaitable[None]]

INTERVAL_SECONDS_MAX: Final = 5


@asynccontextmanager
async def run_maintenance(
    database: Database,
    requests: ActiveRequests,
    charges: ChargeService,
    metrics: Metrics,
    settings: Settings,
) -> AsyncIterator[None]:
    async def refund_expired() -> None:
        # After an outage our own charges are overdue too. Renew them before they are refunded.
        await requests.renew()
        await charges.refund_expired()

    async def sweep_grants() -> None:
        async with database.connect(timeout=None) as db:
            await grants.sweep(db)
        if settings.stripe_mode == "live":  # Another server may still have had the test keys.
            await modes.expire_test_credits(database)

    async def purge() -> None:
        async with database.connect(timeout=None) as db:
            # A download is recorded at least once in each lease.
            await results.purge(db, idle=timedelta(seconds=2 * settings.lease_seconds))
            await file_names.purge(db, timedelta(hours=settings.unfetched_result_hours))
            for clean_up in (leases.purge, files.purge, queue.clean_up):
                await clean_up(db)
            await usage.compact(db)
        await charges.find_full_accounts()

    async def restart_database() -> None:
        try:
            await database.ping()
        except DatabaseUnavailable:
            if database.embedded:
                await asyncio.to_thread(database.embedded.ensure_running)

    actions = requests.renew, refund_expired, sweep_grants, purge, restart_database, metrics.flush
    async with repeating(actions, metrics.flush, settings):
        yield


@asynccontextmanager
async def repeating(
    actions: Sequence[Action], at_end: Action, settings: Settings
) -> AsyncIterator[None]:
    # Three runs in each lease: two renewals can fail, and a refund is at most a third of one late.
    seconds = min(settings.lease_seconds / 3, INTERVAL_SECONDS_MAX)
    tasks = [asyncio.create_task(_repeat(action, seconds)) for action in actions]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        with suppress(DatabaseUnavailable):
            await at_end()


async def _repeat(action: Action, seconds: float) -> None:
    while True:
        try:
            await action()
        except Exception as error:  # noqa: BLE001 - one failure must not stop later runs
            log.warning("maintenance failed", task=action.__name__, cause=as_problem(error).cause)
        await asyncio.sleep(seconds)
