"""The server's half of the local provider: it hands pages to workers and opens nothing."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Final
from uuid import UUID

from pagemeter.errors import Code, Problem
from pagemeter.providers.local import languages, tasks
from pagemeter.providers.protocol import Order, Page
from pagemeter.workers import Pool, WorkerFailed, WorkerTimeout

# Loading takes about a second, but far longer from a cold disk on a busy machine.
START_SECONDS_MAX: Final = 120
# A job's document stays open this long after a batch, so that the next need not parse it again.
BETWEEN_BATCHES_SECONDS: Final = 5

# Libraries read these as they are imported. One process a core beats threads within a page.
WORKER_ENV: Final = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc learns to keep buffers of up to 32 MiB, and the heap creeps up.
    "MALLOC_MMAP_THRESHOLD_": str(8 * 1024 * 1024),
    # Setting that also stops it tuning this, and it would hand back each line's buffers.
    "MALLOC_TRIM_THRESHOLD_": str(32 * 1024 * 1024),
}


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

    def check(self, order: Order) -> None:
        languages.check(order.language)

    async def read(self, order: Order, spend: Callable[[int], None]) -> list[Page]:
        ticket = order.document.ticket
        waiting = iter(order.numbers)
        pages: list[Page] = []

        async def lane() -> None:
            for number in waiting:
                async with self._turns:
                    spend(1)
                    pages.append(await self._read_page(order, number))

        if is_kept := len(order.numbers) > 1:
            self._wanted.append(ticket)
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
                asyncio.get_running_loop().call_later(seconds, self._release, ticket)
        return sorted(pages, key=lambda page: page.number)

    def _release(self, ticket: UUID) -> None:
        self._wanted.remove(ticket)
        self._ended.set()

    async def _read_page(self, order: Order, number: int) -> Page:
        wanted = frozenset(self._wanted)
        task = tasks.Task(order.document.ticket, number, order.mode, order.language, wanted)
        run = partial(self._pool.run, tasks.read_page, task, timeout=self._page_seconds)
        try:
            # The document is sent only to a worker that says that it lacks it.
            page = await run(None) or await run(order.document)
        except WorkerTimeout as error:
            # A page can be built to hang, and must not buy the pages before it for nothing.
            cause = f"page {number}: {error}"
            raise Problem(Code.PROVIDER_TIMEOUT, cause=cause, callers_doing=True) from error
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
