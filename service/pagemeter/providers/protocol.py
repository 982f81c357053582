"""The interface of an OCR provider."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import DEFAULT_OPTIONS, OcrOptions
from pagemeter.datamodel.responses import PageResult

InferenceCallback = Callable[[int], None]


@dataclass(frozen=True)
class OcrRequest:
    document: Document
    numbers: Sequence[int]
    """The pages to read: from 1, ascending, none repeated."""
    options: OcrOptions = DEFAULT_OPTIONS
    is_batch: bool = False
    """More requests for the same document are likely to follow."""


class Provider(Protocol):
    name: str

    async def start(self) -> None:
        """Load whatever reading needs, or raise."""

    async def close(self) -> None:
        """Release every process and connection."""

    def check(self, request: OcrRequest) -> None:
        """Raise a `Problem` for a request that cannot be served. This runs before the charge."""

    async def read(self, request: OcrRequest, on_inference: InferenceCallback) -> list[PageResult]:
        """Read the pages or raise a `Problem`. When cancelled, start no further work.

        Call `on_inference(n)` as n more pages go to inference, so that a refund can count the
        wasted work. The pipeline verifies the page numbers, so a provider must not correct them.
        """
