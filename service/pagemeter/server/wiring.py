"""Builds the parts of a running process, and starts and stops them in order."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Final

import httpx

from pagemeter.accounts.cpu_allowances import CpuAllowances
from pagemeter.api.services import Service
from pagemeter.billing.charge_service import ChargeService
from pagemeter.billing.payments.service import open_payments
from pagemeter.db import open_database
from pagemeter.db.queue import Consumer, Handler
from pagemeter.documents.background import open_background_pool
from pagemeter.documents.inspector import Inspector
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.jobs import store
from pagemeter.jobs.heartbeat import Heartbeat
from pagemeter.jobs.service import JobService
from pagemeter.jobs.watcher import JobWatcher
from pagemeter.jobs.worker import JobWorker
from pagemeter.observability.logs import log
from pagemeter.pipeline.admit import Admission
from pagemeter.pipeline.capacity import Capacity
from pagemeter.pipeline.context import ActiveRequests
from pagemeter.pipeline.extract.step import Extractor
from pagemeter.pipeline.pdf_writer import PdfWriter
from pagemeter.pipeline.read import Processor
from pagemeter.pipeline.requests import Pipeline
from pagemeter.pipeline.reread.step import Rereader
from pagemeter.process_pool import Pool
from pagemeter.process_pool.worker import WorkerLimits
from pagemeter.providers import Provider
from pagemeter.providers.chat.client import ChatClient
from pagemeter.providers.chat.models import ChatModel
from pagemeter.providers.local import LocalProvider
from pagemeter.providers.mistral import MistralProvider
from pagemeter.server.maintenance import repeating, run_maintenance
from pagemeter.server.metrics import Metrics
from pagemeter.settings import Settings
from pagemeter.webhooks import sender
from pagemeter.webhooks.sender import WebhookSender

# What a worker of each pool would otherwise import during its first call.
INSPECTION_MODULES: Final = ("pagemeter.documents.counting", "pagemeter.documents.placeholders")
PDF_MODULES: Final = ("pagemeter.export.searchable_pdf.writer",)


@dataclass(frozen=True)
class ProcessConfig:
    """What a server or a worker is started with."""

    settings: Settings
    provider: Provider
    workers: int
    take_jobs: bool
    models: Mapping[str, ChatModel]


def make_provider(settings: Settings, workers: int) -> Provider:
    if settings.provider == "mistral":
        return MistralProvider(settings)
    limits = WorkerLimits(settings.max_worker_bytes)
    return LocalProvider(workers, settings.page_seconds, Languages.installed(), limits)


@asynccontextmanager
async def open_service(config: ProcessConfig) -> AsyncIterator[Service]:
    settings, provider, workers = config.settings, config.provider, config.workers
    async with open_database(settings) as database, AsyncExitStack() as stack:
        # At least two processes each, so that one slow file does not block all the others.
        limits = WorkerLimits(settings.max_worker_bytes)
        inspection_pool = Pool(max(workers, 2), limits=limits, preload=INSPECTION_MODULES)
        inspector = Inspector(inspection_pool, settings.max_image_pixels)
        background_pool = open_background_pool(settings, max(workers // 2, 2))
        pdf_pool = Pool(max(workers // 2, 2), limits=limits, preload=PDF_MODULES)
        for close in (inspector.aclose, background_pool.aclose, pdf_pool.close, provider.close):
            stack.push_async_callback(close)
        inspection_pool.warm_up()
        # Rereading and extraction share each model's client, and so its limit on concurrency.
        clients = {name: ChatClient(name, model) for name, model in config.models.items()}
        crop_pool, extraction_pool = (Pool(max(workers // 2, 2), limits=limits) for _ in range(2))
        for client in clients.values():
            stack.push_async_callback(client.aclose)
        for pool in (crop_pool, extraction_pool):
            stack.push_async_callback(pool.close)
        rereader = Rereader(clients, crop_pool, database, settings)
        extractor = Extractor(clients, extraction_pool, inspector, database, settings)

        charges = ChargeService(database, settings)
        allowances = CpuAllowances(database, settings)
        admission = Admission(
            inspector, provider, rereader, extractor, charges, allowances, settings.max_pages
        )
        processor = Processor(inspector, provider, rereader, extractor, PdfWriter(pdf_pool))
        requests = ActiveRequests(database, charges, settings)
        metrics = Metrics(database, settings.max_total_stored_bytes)
        await stack.enter_async_context(
            run_maintenance(database, requests, charges, metrics, settings)
        )
        await provider.start()

        async def consume(topic: str, handle: Handler, slots: int) -> None:
            heartbeat_timeout = timedelta(seconds=settings.lease_seconds)
            consumer = Consumer(database, topic, handle, slots, heartbeat_timeout)
            await stack.enter_async_context(consumer.running())

        http = await stack.enter_async_context(httpx.AsyncClient(timeout=None))
        webhooks = WebhookSender(database, http)
        await consume(sender.TOPIC, webhooks.handle, sender.DELIVERIES_AT_ONCE)
        watcher = JobWatcher(database)
        await stack.enter_async_context(watcher.running())
        if config.take_jobs:
            slots = store.batches_at_once(workers)
            worker = JobWorker(database, processor, charges, watcher, settings, slots)
            # One more, so that another account's batch is seen while one account holds every slot.
            await consume(store.topic(provider.name), worker.handle, slots + 1)
            heartbeat = Heartbeat(database, timedelta(seconds=settings.lease_seconds))
            await stack.enter_async_context(repeating([heartbeat.beat], heartbeat.stop, settings))

        if settings.stripe_mode == "test":
            log.warning("Stripe is in test mode: any account can get credits without paying")
        queued_pages = Capacity(settings.max_queued_pages, "queued pages")
        yield Service(
            settings=settings,
            database=database,
            requests=requests,
            pipeline=Pipeline(admission, processor, charges, queued_pages),
            jobs=JobService(database, admission, charges, watcher, settings.max_open_jobs),
            payments=await stack.enter_async_context(open_payments(database, settings)),
            webhooks=webhooks,
            inspector=inspector,
            background_pool=background_pool,
            render_metrics=metrics.render,
        )
