"""The parts of a running Pagemeter, put together."""

import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

import httpx

from pagemeter.api.metrics import Metrics
from pagemeter.db import Database
from pagemeter.db.queue import Consumer, Handler
from pagemeter.documents.background import open_annex
from pagemeter.documents.inspector import Inspector
from pagemeter.jobs import store
from pagemeter.jobs.service import JobService
from pagemeter.jobs.worker import Worker
from pagemeter.pipeline.capacity import Capacity
from pagemeter.pipeline.charging import ChargeService
from pagemeter.pipeline.context import Holds
from pagemeter.pipeline.requests import Pipeline
from pagemeter.process_pool import Pool
from pagemeter.providers import Provider
from pagemeter.providers.local import LocalProvider
from pagemeter.providers.mistral import MistralProvider
from pagemeter.server.maintenance import upkeep
from pagemeter.settings import Settings
from pagemeter.webhooks import sender
from pagemeter.webhooks.sender import WebhookSender


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    holds: Holds
    pipeline: Pipeline
    jobs: JobService
    metrics: Metrics
    annex: Inspector


def make_provider(settings: Settings, workers: int) -> Provider:
    if settings.provider == "mistral":
        return MistralProvider(settings)
    return LocalProvider(workers, settings.page_seconds)


@asynccontextmanager
async def running(
    settings: Settings, database: Database, provider: Provider, workers: int, take_jobs: bool
) -> AsyncIterator[Service]:
    # Two at the least, so that one slow file does not hold up every quote.
    inspector = Inspector(Pool(max(workers, 2)), settings.max_image_pixels)
    annex = open_annex(settings, max(workers // 2, 2))
    queued_pages = Capacity(settings.max_queued_pages, "queued pages")
    till, holds, metrics = (
        ChargeService(database, settings),
        Holds(database, settings),
        Metrics(database),
    )
    pipeline = Pipeline(inspector, provider, till, queued_pages, settings.max_pages)
    async with AsyncExitStack() as stack:
        for close in (inspector.aclose, annex.aclose, provider.close):
            stack.push_async_callback(close)
        await stack.enter_async_context(upkeep(database, holds, metrics, settings))
        await provider.start()
        client = await stack.enter_async_context(httpx.AsyncClient(timeout=None))
        topics: dict[str, tuple[Handler, int]] = {
            sender.TOPIC: (WebhookSender(database, client).handle, sender.DELIVERIES_AT_ONCE)
        }
        if take_jobs:
            # Enough batches to fill every OCR process, and one more to cover the gaps between.
            slots = math.ceil(workers / store.BATCH_PAGES) + 1
            topics[store.topic(provider.name)] = Worker(database, pipeline, settings).handle, slots
        term = timedelta(seconds=settings.lease_seconds)
        for topic, (handle, slots) in topics.items():
            await stack.enter_async_context(
                Consumer(database, topic, handle, slots, term).running()
            )
        desk = JobService(database, pipeline, settings)
        yield Service(settings, database, holds, pipeline, desk, metrics, annex)
