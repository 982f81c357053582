"""The parts of a running Pagemeter, put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from pagemeter.db import Database
from pagemeter.documents.inspector import Inspector
from pagemeter.errors import as_problem
from pagemeter.holds import Holds
from pagemeter.logs import log
from pagemeter.pipeline import Pipeline
from pagemeter.providers import Provider
from pagemeter.providers.local import LocalProvider
from pagemeter.settings import Settings
from pagemeter.till import Till


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    holds: Holds
    pipeline: Pipeline


def make_provider(settings: Settings, workers: int) -> Provider:
    return LocalProvider(workers, settings.page_seconds)


@asynccontextmanager
async def running(
    settings: Settings, database: Database, provider: Provider, workers: int
) -> AsyncIterator[Service]:
    # Two at the least, so that one slow file does not hold up every quote.
    inspector = Inspector(max(workers, 2), settings.max_image_pixels)
    pipeline = Pipeline(inspector, provider, Till(database, settings), settings.max_pages)
    service = Service(settings, database, Holds(database, settings), pipeline)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(inspector.close)
        stack.push_async_callback(provider.close)
        await provider.start()
        stack.callback(asyncio.create_task(_renew(service)).cancel)
        yield service


async def _renew(service: Service) -> None:
    while True:
        await asyncio.sleep(service.settings.lease_seconds / 3)
        try:
            await service.holds.renew()
        except Exception as error:  # noqa: BLE001 - the next round must come
            log.warning("renewal failed", cause=as_problem(error).cause)
