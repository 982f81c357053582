"""What an OCR provider is asked, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel, Field

from pagemeter.documents import Document

Mode = Literal["auto", "ocr"]


@dataclass(frozen=True)
class Order:
    document: Document
    numbers: Sequence[int]
    """The pages to read: from 1, ascending, none repeated."""
    mode: Mode = "auto"
    language: str | None = None
    is_batch: bool = False
    """More orders for the same document are likely to follow."""


class Line(BaseModel):
    text: str
    box: tuple[int, int, int, int] = Field(
        description="Left, top, right and bottom, in pixels of the page as a viewer shows it."
    )
    confidence: float


class Page(BaseModel):
    number: int = Field(description="The page's place in the document, from 1.")
    text: str
    source: Literal["ocr", "text_layer"]
    legible: bool = Field(default=True, description="False: it holds text that could not be read.")
    width: int | None = Field(description="In pixels. Null if a remote provider gave no size.")
    height: int | None
    lines: list[Line]


class Provider(Protocol):
    name: str

    async def start(self) -> None:
        """Get ready to read, or raise."""

    async def close(self) -> None:
        """Let go of every process and connection."""

    def check(self, order: Order) -> None:
        """Raise a `Problem` for an order that cannot be served. This runs before the charge."""

    async def read(self, order: Order, spend: Callable[[int], None]) -> list[Page]:
        """Read the pages or raise a `Problem`. When cancelled, start no further work.

        `spend(n)` is called as n more pages go to inference, so that the work behind a refund is
        known. The caller verifies the page numbers; a provider never mends them.
        """
