"""The server's half of the local provider: it hands pages to workers and opens nothing."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Final

from pagemeter.errors import Code, Problem, describe
from pagemeter.providers.local import tasks
from pagemeter.providers.protocol import Order, Page
from pagemeter.workers import Pool, WorkerFailed, WorkerTimeout

# Loading takes about a second, but far longer from a cold disk on a busy machine.
START_SECONDS_MAX: Final = 120

# Libraries read these as they are imported. One process a core beats threads within a page.
WORKER_ENV: Final = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class LocalProvider:
    name = "local"

    def __init__(self, workers: int, page_seconds: float) -> None:
        self._pool = Pool(workers, WORKER_ENV)
        self._page_seconds = page_seconds
        # Pages wait here and not in the pool, so that a page is spent only once its turn comes.
        self._turns = asyncio.Semaphore(workers)

    async def start(self) -> None:
        pool = self._pool
        await asyncio.gather(
            *(pool.run(tasks.load_models, timeout=START_SECONDS_MAX) for _ in range(pool.size))
        )

    async def close(self) -> None:
        await self._pool.close()

    def check(self, order: Order) -> None:
        """Every order can be served."""

    async def read(self, order: Order, spend: Callable[[int], None]) -> list[Page]:
        document = order.document
        try:
            # Workers share one private file, and let go of the document once it is deleted.
            with NamedTemporaryFile(prefix="pagemeter-") as file:
                await asyncio.to_thread(file.write, document.data)
                file.flush()
                spool = tasks.Spool(Path(file.name), document.format, document.page_count)
                return await self._read_pages(spool, order, spend)
        except OSError as error:
            cause = f"{error.strerror}: {describe(error)}"
            raise Problem(Code.PROVIDER_FAILED, cause=cause) from error

    async def _read_pages(
        self, spool: tasks.Spool, order: Order, spend: Callable[[int], None]
    ) -> list[Page]:
        waiting = iter(order.numbers)
        pages: list[Page] = []

        async def lane() -> None:
            for number in waiting:
                async with self._turns:
                    spend(1)
                    pages.append(await self._read_page(spool, number))

        # An order queues one page a worker at most, so orders take turns whatever their length.
        try:
            async with asyncio.TaskGroup() as lanes:
                for _ in range(self._pool.size):
                    lanes.create_task(lane())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return sorted(pages, key=lambda page: page.number)

    async def _read_page(self, spool: tasks.Spool, number: int) -> Page:
        try:
            return await self._pool.run(tasks.read_page, spool, number, timeout=self._page_seconds)
        except WorkerTimeout as error:
            raise Problem(Code.PROVIDER_TIMEOUT, cause=f"page {number}: {error}") from error
        except WorkerFailed as error:
            raise Problem(Code.PROVIDER_FAILED, cause=f"page {number}: {error}") from error
