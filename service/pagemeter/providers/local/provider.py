"""The server's half of the local provider: it hands pages to workers and opens nothing."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Final
from uuid import UUID

from pagemeter.datamodel.responses import PageResult
from pagemeter.engine.ocr import languages
from pagemeter.errors import Code, Problem
from pagemeter.process_pool import Pool, WorkerFailed, WorkerTimeout
from pagemeter.process_pool.pool import WORKER_ENV
from pagemeter.providers.local import tasks
from pagemeter.providers.protocol import OcrRequest

# Loading takes about a second, but far longer from a cold disk on a busy machine.
START_SECONDS_MAX: Final = 120
# A job's document stays open this long after a batch, so that the next need not parse it again.
BETWEEN_BATCHES_SECONDS: Final = 5


class LocalProvider:
    name = "local"

    def __init__(self, workers: int, page_seconds: float) -> None:
        self._pool = Pool(workers, WORKER_ENV)
        self._page_seconds = page_seconds
        # Pages wait here and not in the pool, so that a page is spent only once its turn comes.
        self._turns = asyncio.Semaphore(workers)
        self._wanted: list[UUID] = []  # What workers should keep open, once for each order.
        self._ended = asyncio.Event()
        self._tidier: asyncio.Task[None] | None = None

    async def start(self) -> None:
        await asyncio.to_thread(languages.installed)  # Now, so that no request waits for it.
        await self._in_every_worker(tasks.load_models)
        self._tidier = asyncio.create_task(self._tidy())

    async def close(self) -> None:
        if self._tidier:
            self._tidier.cancel()
        await self._pool.close()

    def check(self, order: OcrRequest) -> None:
        languages.check(order.options.language)

    async def read(self, order: OcrRequest, spend: Callable[[int], None]) -> list[PageResult]:
        document_id = order.document.document_id
        waiting = iter(order.numbers)
        pages: list[PageResult] = []

        async def lane() -> None:
            for number in waiting:
                async with self._turns:
                    spend(1)
                    pages.append(await self._read_page(order, number))

        if is_kept := len(order.numbers) > 1:
            self._wanted.append(document_id)
        try:
            # An order queues one page a worker at most, so orders take turns, long or short.
            async with asyncio.TaskGroup() as lanes:
                for _ in range(self._pool.size):
                    lanes.create_task(lane())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            if is_kept:
                seconds = BETWEEN_BATCHES_SECONDS if order.is_batch else 0
                asyncio.get_running_loop().call_later(seconds, self._release, document_id)
        return sorted(pages, key=lambda page: page.number)

    def _release(self, document_id: UUID) -> None:
        self._wanted.remove(document_id)
        self._ended.set()

    async def _read_page(self, order: OcrRequest, number: int) -> PageResult:
        wanted = frozenset(self._wanted)
        task = tasks.Task(
            order.document.document_id, number, order.options.mode, order.options.language, wanted
        )
        run = partial(self._pool.run, tasks.read_page, task, timeout=self._page_seconds)
        try:
            # The document is sent only to a worker that says that it lacks it.
            page = await run(None) or await run(order.document)
        except WorkerTimeout as error:
            # A page can be built to hang, and must not buy the pages before it for nothing.
            cause = f"page {number}: {error}"
            raise Problem(Code.PROVIDER_TIMEOUT, cause=cause, caller_fault=True) from error
        except WorkerFailed as error:
            raise Problem(Code.PROVIDER_FAILED, cause=f"page {number}: {error}") from error
        assert page is not None
        return page

    async def _tidy(self) -> None:
        """Each task tells its worker which documents to drop. After the last read, this does."""
        while await self._ended.wait():
            self._ended.clear()
            if not self._wanted:
                with suppress(WorkerFailed):
                    await self._in_every_worker(tasks.keep_only, frozenset())

    async def _in_every_worker(self, function: Callable[..., None], *args: object) -> None:
        run = partial(self._pool.run, function, *args, timeout=START_SECONDS_MAX)
        await asyncio.gather(*(run() for _ in range(self._pool.size)))
