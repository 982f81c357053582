"""Hands pages to OCR processes. The server itself opens no document."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Final
from uuid import UUID

from pagemeter.datamodel.responses import PageResult
from pagemeter.engine.ocr.languages import Languages
from pagemeter.errors import Code, Problem
from pagemeter.process_pool import Pool, WorkerFailed, WorkerTimeout
from pagemeter.providers.local.worker import OcrWorker, PageTask
from pagemeter.providers.protocol import OcrRequest

# Loading takes about a second, but far longer from a cold disk on a busy machine.
START_SECONDS_MAX: Final = 120
# A job's document stays open this long after a batch, so that the next need not parse it again.
BETWEEN_BATCHES_SECONDS: Final = 5


class LocalProvider:
    name = "local"

    def __init__(self, workers: int, page_seconds: float, languages: Languages) -> None:
        self._pool = Pool(workers, partial(OcrWorker, languages))
        self._languages = languages
        self._page_seconds = page_seconds
        # Pages wait here and not in the pool, so that a page is reported only once it starts.
        self._slots = asyncio.Semaphore(workers)
        self._active_ids: list[UUID] = []  # What workers should keep open, once for each request.
        self._released = asyncio.Event()
        self._cleaner: asyncio.Task[None] | None = None

    async def start(self) -> None:
        await self._close_all_documents()  # A worker loads its models on its first call.
        self._cleaner = asyncio.create_task(self._close_idle_documents())

    async def close(self) -> None:
        if self._cleaner:
            self._cleaner.cancel()
        await self._pool.close()

    def check(self, request: OcrRequest) -> None:
        self._languages.check(request.options.language)

    async def read(
        self, request: OcrRequest, on_inference: Callable[[int], None]
    ) -> list[PageResult]:
        document_id = request.document.document_id
        remaining = iter(request.numbers)
        pages: list[PageResult] = []

        async def read_remaining() -> None:
            for number in remaining:
                async with self._slots:
                    on_inference(1)
                    pages.append(await self._read_page(request, number))

        if keeps_open := len(request.numbers) > 1:
            self._active_ids.append(document_id)
        try:
            # A request queues at most one page for each worker, so long and short ones take turns.
            async with asyncio.TaskGroup() as readers:
                for _ in range(self._pool.size):
                    readers.create_task(read_remaining())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            if keeps_open:
                seconds = BETWEEN_BATCHES_SECONDS if request.is_batch else 0
                asyncio.get_running_loop().call_later(seconds, self._release, document_id)
        return sorted(pages, key=lambda page: page.number)

    def _release(self, document_id: UUID) -> None:
        self._active_ids.remove(document_id)
        self._released.set()

    async def _read_page(self, request: OcrRequest, number: int) -> PageResult:
        active_ids = frozenset(self._active_ids)
        task = PageTask(request.document.document_id, number, request.options, active_ids)
        run = partial(self._pool.run, OcrWorker.read_page, task, timeout=self._page_seconds)
        try:
            # The document is sent only to a worker that says that it lacks it.
            page = await run(None) or await run(request.document)
        except WorkerTimeout as error:
            # A page can be built to hang, which must not make the pages before it free.
            cause = f"page {number}: {error}"
            raise Problem(Code.PROVIDER_TIMEOUT, cause=cause, caller_fault=True) from error
        except WorkerFailed as error:
            raise Problem(Code.PROVIDER_FAILED, cause=f"page {number}: {error}") from error
        assert page is not None
        return page

    async def _close_idle_documents(self) -> None:
        """Each task tells its worker which documents to close. After the last task, this does."""
        while await self._released.wait():
            self._released.clear()
            if not self._active_ids:
                with suppress(WorkerFailed):
                    await self._close_all_documents()

    async def _close_all_documents(self) -> None:
        close = OcrWorker.close_documents
        run = partial(self._pool.run, close, frozenset(), timeout=START_SECONDS_MAX)
        await asyncio.gather(*(run() for _ in range(self._pool.size)))
