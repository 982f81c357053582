"""Counts and validates documents without blocking the event loop."""

from collections.abc import Callable
from typing import Any, Final, TypeVar

from pagemeter.datamodel.document import Document
from pagemeter.documents import counting
from pagemeter.errors import Code, Problem
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.process_pool import Pool, WorkerFailed

T = TypeVar("T")

# The counter needs 2 s at worst, and decoding the largest image several times that.
INSPECTION_CPU_SECONDS_MAX: Final = 60


class Inspector:
    """It has workers of its own, so that a quote never waits behind inference."""

    def __init__(
        self, pool: Pool, pixels_max: int, seconds: float = INSPECTION_CPU_SECONDS_MAX
    ) -> None:
        self._pool, self._pixels_max, self._seconds = pool, pixels_max, seconds

    async def count(self, data: bytes, password: str) -> Document:
        with STAGE_SECONDS.labels("count").time():
            return Document(
                data, *await self.run(counting.count_and_validate, data, self._pixels_max, password)
            )

    async def validate(self, document: Document) -> None:
        with STAGE_SECONDS.labels("walk").time():
            if not document.is_validated:
                await self.run(counting.validate, document)

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        try:
            return await self._pool.run(function, *args, cpu_seconds=self._seconds)
        except WorkerFailed as error:
            raise Problem(Code.UNAVAILABLE, cause=f"inspection: {error}", retry_after=1) from None

    async def aclose(self) -> None:
        await self._pool.close()
