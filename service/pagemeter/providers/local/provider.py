"""Hands pages to OCR processes. The server itself opens no document."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Final
from uuid import UUID

from pagemeter.datamodel.packing import PackedPage
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.errors import Code, Problem
from pagemeter.process_pool import Pool, Turn, WorkerFailed, WorkerTimeout
from pagemeter.process_pool.worker import WorkerLimits
from pagemeter.providers.local.worker import EXPORT_MODULES, OcrWorker, PageTask
from pagemeter.providers.protocol import InferenceCallback, OcrRequest

# A job's document stays open this long after a batch, so that the next need not parse it again.
BETWEEN_BATCHES_SECONDS: Final = 5


class LocalProvider:
    name = "local"

    def __init__(
        self,
        workers: int,
        page_seconds: float,
        languages: Languages,
        limits: WorkerLimits | None = None,
    ) -> None:
        self._pool = Pool(workers, partial(OcrWorker, languages), limits, preload=EXPORT_MODULES)
        self._languages = languages
        self._page_seconds = page_seconds
        self._active_ids: list[UUID] = []  # What workers should keep open, once for each request.
        self._released = asyncio.Event()
        self._cleaner: asyncio.Task[None] | None = None

    async def start(self) -> None:
        await self._pool.start()

    async def close(self) -> None:
        if self._cleaner:
            self._cleaner.cancel()
        await self._pool.close()

    def check(self, request: OcrRequest) -> None:
        self._languages.check(request.options.language)

    async def read(self, request: OcrRequest, on_inference: InferenceCallback) -> list[PackedPage]:
        self._cleaner = self._cleaner or asyncio.create_task(self._close_idle_documents())
        document_id = request.document.document_id
        remaining = iter(request.numbers)
        pages: list[PackedPage] = []

        async def read_remaining() -> None:
            for number in remaining:
                with _naming_page(number):
                    async with self._pool.turn() as turn:
                        on_inference(1)
                        pages.append(await self._read_page(turn, request, number))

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

    async def _read_page(self, turn: Turn, request: OcrRequest, number: int) -> PackedPage:
        active_ids = frozenset(self._active_ids)
        task = PageTask(
            request.document.document_id,
            number,
            request.options,
            active_ids,
            request.image_bytes_per_page,
        )
        run = partial(turn.run, OcrWorker.read_page, task, cpu_seconds=self._page_seconds)
        # The document is sent only if the worker does not have it open.
        page = await run(None) or await run(request.document)
        assert page is not None
        return page

    async def _close_idle_documents(self) -> None:
        """Each task tells its worker which documents to close. After the last task, this does."""
        while await self._released.wait():
            self._released.clear()
            if not self._active_ids:
                await self._pool.run_in_idle_workers(OcrWorker.close_documents, frozenset())


@contextmanager
def _naming_page(number: int) -> Iterator[None]:
    try:
        yield
    except WorkerFailed as error:
        code = Code.PROVIDER_TIMEOUT if isinstance(error, WorkerTimeout) else Code.PROVIDER_FAILED
        raise Problem(code, cause=f"page {number}: {error}") from error
    except Problem as problem:
        problem.cause = f"page {number}: {problem.cause}"
        raise
