"""The document tree: document, pages, blocks, lines and words. It is the stored form of a result.

Every format is rendered from it, last. It holds text and no markup, except where a provider gives
only Markdown. The `given_` fields hold what such a provider wrote, and are otherwise None.

Stored trees outlive this code. A new field needs a default and, in an array-like class, the last
place. Any other change needs a new `VERSION` and a migration.
"""

import math
import re
from collections.abc import Iterable
from enum import StrEnum
from itertools import groupby
from typing import Any, Final, Literal

from msgspec import Raw, Struct

from pagemeter.datamodel.charge_lines import ChargeLine
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.extraction import ExtractionError
from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import BlockType, Source

VERSION: Final = 1
NOT_EXTRACTED: Final = Raw()

PixelBox = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels of the page as a viewer shows it."""


BlockSource = Literal[Source, "model"]

_DELETION: Final = re.compile(r"\[deleted: (.*?)\](?!\S)")


class _Node(Struct, omit_defaults=True, gc=False):
    """A tree has no cycles, so the garbage collector need not track its many nodes."""


class Word(_Node, array_like=True):
    text: str
    box: PixelBox
    confidence: float
    outline: RotatedBox | None = None
    """With `is_from_layer`, given only for a model's rereading, and never stored."""
    is_from_layer: bool = False


class Line(_Node, array_like=True):
    """As it is printed. A table's runs across its cells."""

    text: str
    box: PixelBox
    confidence: float
    words: list[Word] = []


class Span(_Node, array_like=True):
    text: str
    url: str | None = None
    is_struck: bool = False


class Passage(_Node, array_like=True):
    """Soft-wrapped lines as running text, without the hyphens that only broke a word."""

    spans: list[Span]
    indent: int = 0
    """A list item's depth, from 0, or the spaces before a line of code."""
    marker: str | None = None
    """The bullet or number that starts a list item. It is empty if it is drawn, not written."""


class Cell(_Node, array_like=True):
    row: int
    column: int
    row_span: int
    column_span: int
    text: str
    """As running text."""
    box: PixelBox
    words: list[int] = []
    """Indexes into the words of its table's lines."""
    printed_text: str | None = None
    """With the hyphens and spaces at its line breaks, if that differs from `text`."""
    spans: list[Span] = []
    """Only if some of it is struck out."""


class Font(_Node, array_like=True):
    size: float
    is_bold: bool


class Recurrence(StrEnum):
    """Whether a header, a footer, a stamp or a run of line numbers is on other pages too."""

    ONCE = "once"
    FIRST = "first"
    REPEAT = "repeat"


class Join(_Node):
    """A block's place in a paragraph, list or table that runs over several columns or pages."""

    continues: str | None = None
    """The id of the part before it."""
    is_continued: bool = False
    columns: list[int] = []
    """For each of a table's columns, its place among the `column_count` of the whole table."""
    column_count: int = 0
    header_rows: int = 0
    """In a table's first part they are the header. In a later one they repeat it."""
    has_spans: bool = False
    """Whether a cell of any part spans rows or columns."""


class Block(_Node):
    id: str
    type: BlockType
    box: PixelBox
    confidence: float | None = None
    lines: list[Line] = []
    passages: list[Passage] = []
    cells: list[Cell] = []
    """A table's, row by row."""
    header_rows: int = 1
    """How many of its first rows are its header. It may have none."""
    level: int | None = None
    """With `font`, a heading's."""
    font: Font | None = None
    image: str | None = None
    """A figure's `data:` URL."""
    given_text: str | None = None
    given_markdown: str | None = None
    source: BlockSource | None = None
    """If it is not its page's."""
    bookmark_level: int | None = None
    tag_level: int | None = None
    """With `bookmark_level`, what the PDF declares of a heading."""
    column_extents: list[tuple[int, int] | None] = []
    """The left and the right of the text in each of a table's columns."""
    recurrence: Recurrence | None = None
    join: Join | None = None
    """With `recurrence`, it is set by the block's role, and not stored with its page."""
    latex: str | None = None
    """A formula's, if a model has read it."""

    @property
    def text(self) -> str:
        """Its printed lines. A table's has a line for each row, with tabs between cells."""
        if self.given_text is not None:
            return self.given_text
        if self.cells:
            rows = (row for _, row in groupby(self.cells, lambda cell: cell.row))
            return "\n".join("\t".join(c.printed_text or c.text for c in row) for row in rows)
        return "\n".join(line.text for line in self.lines)

    @property
    def words(self) -> list[Word]:
        """In the order of `text`."""
        words = [word for line in self.lines for word in line.words]
        return [words[i] for cell in self.cells for i in cell.words] if self.cells else words


class Page(_Node, tag_field="version", tag=VERSION):
    number: int
    source: Source
    width: int | None = None
    height: int | None = None
    dpi: float | None = None
    blocks: list[Block] = []
    """In reading order."""
    links: list[str] = []
    is_legible: bool = True
    is_charged: bool = True
    has_words: bool = False
    """Words take most of a page's space, so its lines hold them only on request."""
    model: str | None = None
    """The remote provider's, or the one that helped to read it."""
    upstream: dict[str, Any] | None = None
    """The remote provider's own page, for a caller who asked in that provider's format."""
    given_text: str | None = None
    given_markdown: str | None = None
    given_lines: list[Line] | None = None

    @property
    def lines(self) -> list[Line]:
        if self.given_lines is not None:
            return self.given_lines
        return [line for block in self.blocks for line in block.lines]

    @property
    def text(self) -> str:
        if self.given_text is not None:
            return self.given_text
        return "\n".join(line.text for line in self.lines)

    @property
    def words(self) -> list[Word]:
        """In the order of `text`."""
        return [word for line in self.lines for word in line.words]


class Role(_Node):
    """What the whole document shows a block to be. It overrides what its page alone showed."""

    type: BlockType
    level: int | None = None
    recurrence: Recurrence | None = None
    join: Join | None = None


Roles = dict[str, Role]
"""By block id."""


class Document(_Node, tag_field="version", tag=VERSION):
    """The root. Its pages are stored apart from it, each as soon as it is read."""

    format: Format
    page_count: int
    paid_millicredits: int
    refunded_millicredits: int
    balance_millicredits: int
    """Just after the charge, plus the refund."""
    model: str | None = None
    """The first that a page names."""
    roles: dict[int, Roles] = {}
    """By page number."""
    lines: list[ChargeLine] = []
    """Those of its charge, as settled."""
    extracted: Raw = NOT_EXTRACTED
    """A list of `Extracted`, if the request asked for one. It may be long, so it stays encoded."""
    extraction_error: ExtractionError | None = None


def apply_roles(page: Page, roles: Roles) -> Page:
    for block in page.blocks:
        if role := roles.get(block.id):
            block.type, block.level = role.type, role.level
            block.font = block.font if role.level else None
            block.recurrence, block.join = role.recurrence, role.join
    return page


def drop_words(page: Page) -> Page:
    page.has_words = False
    for line in page.lines:
        line.words = []
    for cell in (cell for block in page.blocks for cell in block.cells):
        cell.words = []
    return page


def pixel_box(box: Box, width: int, height: int) -> PixelBox:
    """Rounded outward, and kept within a page of this size."""
    return (
        max(0, math.floor(box.left)),
        max(0, math.floor(box.top)),
        min(width, math.ceil(box.right)),
        min(height, math.ceil(box.bottom)),
    )


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    runs = groupby(spans, lambda span: (span.url, span.is_struck))
    return [Span("".join(span.text for span in run), *style) for style, run in runs]


def plain_text(spans: Iterable[Span]) -> str:
    return "".join(mark_deleted(span.text) if span.is_struck else span.text for span in spans)


def mark_deleted(text: str) -> str:
    """How struck-out print is written where there is no markup."""
    return f"[deleted: {text}]"


def unmark_deleted(text: str) -> str:
    return _DELETION.sub(r"\1", text)


def block_id(page_number: int, index: int) -> str:
    """Unique within a result, and known before any other page is read."""
    return f"p{page_number}-b{index + 1}"


def page_number_of(block_id: str) -> int:
    return int(block_id[1:].partition("-")[0])
