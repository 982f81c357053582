"""A page as the engine reads it: blocks, lines, phrases and words.

It has the geometry and the fonts that layout needs, and `tree.py` has what is stored of it.
Boxes are in pixels of the page as a viewer shows it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from statistics import fmean
from typing import Final, Literal, Protocol, TypeVar

from pagemeter.datamodel.geometry import Box, RotatedBox

Source = Literal["ocr", "text_layer"]

# A PDF's page is rendered at this density, unless it is huge. It is enough for 6-point print.
RENDER_DPI: Final = 200

ILLEGIBLE: Final = "[illegible]"
"""The text of a word that stands for print that could not be read."""
REDACTED: Final = "[redacted]"
"""The text of a word that stands for print under a bar."""

FORMULA: Final = "[formula]"
"""The text of a word that stands for a formula whose characters would mislead."""

HYPHENS: Final = "-\u2010\u2011"
"""Fonts map the hyphen at the end of a line to any of these."""

PAGE_WORDS: Final = r"page|seite|p[aá]gina|blatt|sheet(?=\W{0,2}\d+\sof)"
"""They stand before a page's number. "Balance sheet 2026" has none."""
NAMED_PAGE: Final = re.compile(rf"(?i)\b(?:{PAGE_WORDS}):? ?\d+(?: ?(?:/|of|von|de|sur) ?\d+)?")

# A stamp or a formula does not make a page illegible. A paragraph in five does.
LEGIBLE_GAP_SHARE_MAX: Final = 0.2
# A page of which less than half was read is not worth its price.
READ_GAP_SHARE_MAX: Final = 0.5


@dataclass(frozen=True, slots=True)
class Font:
    size: float
    """The em, in pixels."""
    is_bold: bool = False
    is_italic: bool = False
    is_monospace: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    text: str
    box: RotatedBox
    confidence: float = 1
    font: Font | None = None
    """Only a text layer gives it."""
    has_space_before: bool = True
    """False where only a change of font separates it from the word before."""
    is_struck: bool = False


@dataclass(frozen=True, eq=False)
class Phrase:
    """Words on one baseline with no wide gap between them: a cell, or a line of a column."""

    words: Sequence[Word]
    box: RotatedBox

    @cached_property
    def text(self) -> str:
        return join_words(self.words)

    def transformed(self, scale: float = 1, dx: float = 0, dy: float = 0) -> "Phrase":
        words = [replace(word, box=word.box.transformed(scale, dx, dy)) for word in self.words]
        return Phrase(words, self.box.transformed(scale, dx, dy))


@dataclass(frozen=True)
class Line:
    """The phrases of one row, in reading order. A table's row has one for each cell."""

    phrases: Sequence[Phrase]

    @property
    def words(self) -> list[Word]:
        return [word for phrase in self.phrases for word in phrase.words]

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)

    @property
    def bounds(self) -> Box:
        return Box.around(phrase.box.bounds for phrase in self.phrases)

    @property
    def confidence(self) -> float:
        return mean_confidence(self.words)


class BlockType(StrEnum):
    TITLE = "title"
    HEADING = "heading"
    PARAGRAPH = "paragraph"
    LIST = "list"
    TABLE = "table"
    CAPTION = "caption"
    FIGURE = "figure"
    HEADER = "header"
    FOOTER = "footer"
    FOOTNOTE = "footnote"
    CODE = "code"
    FORMULA = "formula"
    LINE_NUMBERS = "line_numbers"
    STAMP = "stamp"
    ILLEGIBLE = "illegible"


@dataclass(frozen=True)
class Cell:
    row: int
    """With `column`, its top left place in the table, from 0."""
    column: int
    row_span: int
    column_span: int
    lines: Sequence[Line]
    box: Box


@dataclass(frozen=True)
class Passage:
    """Soft-wrapped lines, which read as one."""

    lines: Sequence[Line]
    indent: int = 0
    """A list item's depth, from 0, or the spaces before a line of code."""
    marker: str | None = None
    """The bullet or number that starts a list item. It is empty if it is drawn, not written."""


@dataclass(frozen=True)
class Block:
    type: BlockType
    lines: Sequence[Line]
    """As printed. A table's run across its cells and share their words. A figure's are labels."""
    box: Box
    cells: Sequence[Cell] = ()
    """A table's, row by row. They cover each place of its grid once."""
    passages: Sequence[Passage] = ()
    """The same lines, grouped, less a listing's line numbers. Without them, each stands alone."""
    font: Font | None = None
    """A heading's. On a scan it is estimated."""
    header_rows: int = 1
    """How many of a table's first rows the page shows as its header."""
    bookmark_level: int | None = None
    tag_level: int | None = None
    """With `bookmark_level`, what the PDF declares of a heading."""


@dataclass(frozen=True)
class Link:
    url: str
    box: Box


@dataclass(frozen=True)
class Page:
    number: int
    width: int
    height: int
    source: Source
    blocks: Sequence[Block]
    """In reading order. Each word is in one of them."""
    links: Sequence[Link] = ()
    dpi: float | None = None
    """Known only for a PDF."""

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def is_legible(self) -> bool:
        return self._gap_share <= LEGIBLE_GAP_SHARE_MAX

    @property
    def is_read(self) -> bool:
        return self._gap_share <= READ_GAP_SHARE_MAX

    @cached_property
    def _gap_share(self) -> float:
        lines = (line for block in without_stamps(self.blocks) for line in block.lines)
        return gap_share((word.text, word.box) for line in lines for word in line.words)


class _Typed(Protocol):
    @property
    def type(self) -> BlockType: ...


_AnyBlock = TypeVar("_AnyBlock", bound=_Typed)


def without_stamps(blocks: Sequence[_AnyBlock]) -> Sequence[_AnyBlock]:
    """The blocks that decide whether a page is read. Stamps do only if it has nothing else."""
    return [block for block in blocks if block.type is not BlockType.STAMP] or blocks


def gap_share(words: Iterable[tuple[str, RotatedBox]]) -> float:
    """By length in line heights, so that a headline weighs no more than its letters."""
    counted = [(text, box) for text, box in words if box.height and text not in (REDACTED, FORMULA)]
    gaps = sum(box.aspect for text, box in counted if text == ILLEGIBLE)
    return gaps and gaps / sum(box.aspect for _, box in counted)


def join_words(words: Iterable[Word]) -> str:
    return "".join(f" {w.text}" if w.has_space_before else w.text for w in words).lstrip(" ")


def split_at_spaces(words: Iterable[Word]) -> list[list[Word]]:
    """The words as a reader counts them, since a change of font also starts a `Word`."""
    groups: list[list[Word]] = []
    for word in words:
        if word.has_space_before or not groups:
            groups.append([])
        groups[-1].append(word)
    return groups


def mean_confidence(words: Sequence[Word]) -> float:
    """The mean over their characters."""
    return fmean([word.confidence for word in words], [len(word.text) for word in words])
