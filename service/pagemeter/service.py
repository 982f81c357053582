"""The parts of a running Pagemeter, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from pagemeter.capacity import Capacity
from pagemeter.db import Database
from pagemeter.documents.inspector import Inspector
from pagemeter.holds import Holds
from pagemeter.pipeline import Pipeline
from pagemeter.providers import Provider
from pagemeter.providers.local import LocalProvider
from pagemeter.providers.mistral import MistralProvider
from pagemeter.settings import Settings
from pagemeter.till import Till
from pagemeter.upkeep import upkeep


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    holds: Holds
    pipeline: Pipeline


def make_provider(settings: Settings, workers: int) -> Provider:
    if settings.provider == "mistral":
        return MistralProvider(settings)
    return LocalProvider(workers, settings.page_seconds)


@asynccontextmanager
async def running(
    settings: Settings, database: Database, provider: Provider, workers: int
) -> AsyncIterator[Service]:
    # Two at the least, so that one slow file does not hold up every quote.
    inspector = Inspector(max(workers, 2), settings.max_image_pixels)
    queued_pages = Capacity(settings.max_queued_pages, "queued pages")
    till, holds = Till(database, settings), Holds(database, settings)
    pipeline = Pipeline(inspector, provider, till, queued_pages, settings.max_pages)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(inspector.close)
        stack.push_async_callback(provider.close)
        await stack.enter_async_context(upkeep(database, holds, settings))
        await provider.start()
        yield Service(settings, database, holds, pipeline)
