"""What an OCR provider is asked, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import DEFAULT_OPTIONS, OcrOptions
from pagemeter.datamodel.responses import PageResult


@dataclass(frozen=True)
class OcrRequest:
    document: Document
    numbers: Sequence[int]
    """The pages to read: from 1, ascending, none repeated."""
    options: OcrOptions = DEFAULT_OPTIONS
    is_batch: bool = False
    """More orders for the same document are likely to follow."""


class Provider(Protocol):
    name: str

    async def start(self) -> None:
        """Get ready to read, or raise."""

    async def close(self) -> None:
        """Let go of every process and connection."""

    def check(self, order: OcrRequest) -> None:
        """Raise a `Problem` for an order that cannot be served. This runs before the charge."""

    async def read(self, order: OcrRequest, spend: Callable[[int], None]) -> list[PageResult]:
        """Read the pages or raise a `Problem`. When cancelled, start no further work.

        `spend(n)` is called as n more pages go to inference, so that the work behind a refund is
        known. The caller verifies the page numbers; a provider never mends them.
        """
