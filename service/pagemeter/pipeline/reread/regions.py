"""Chooses the parts of a page that a model is to read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Final

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.page import FORMULA, ILLEGIBLE, REDACTED, BlockType
from pagemeter.datamodel.tree import Block, Page, Word, unmark_deleted
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.providers.chat.profiles import Task

# Neighbouring lines share a crop, which saves calls. More would lose much to one rejection.
CROP_LINES_MAX: Final = 6
# A stamp lies over other print, and margin numbers are not worth a model's price.
_SKIPPED: Final = (BlockType.STAMP, BlockType.LINE_NUMBERS)
# Their line breaks carry meaning, and a model may not keep them.
_LINE_BY_LINE: Final = (BlockType.LIST, BlockType.CODE, BlockType.FIGURE)

Row = list[Word]
"""Neighbouring words on one line."""


@dataclass(frozen=True)
class Region:
    task: Task
    rows: Sequence[Row]
    """In reading order."""
    erased: Sequence[Word] = ()
    """Words that the model must not see, should they reach into the crop."""

    @property
    def words(self) -> list[Word]:
        return [word for row in self.rows for word in row]


def find_regions(page: Page) -> list[Region]:
    """Gaps come first, then formulas, then doubtful lines, in case the limits leave some out."""
    blocks = [block for block in page.blocks if block.type not in _SKIPPED and block.words]
    if not blocks:
        return []
    if is_unread(page) and all(map(_is_plain_text, page.blocks)):
        return [Region("page", [line.words for block in blocks for line in block.lines])]
    hidden = [word for word in page.words if word.text == REDACTED]
    regions = [region for block in blocks for region in _regions_of(block, hidden)]
    return sorted(regions, key=lambda r: (not any(map(is_gap, r.words)), r.task != "formula"))


def is_unread(page: Page) -> bool:
    """A page with nothing but gaps is unread, even if its provider would charge for it."""
    return not page.is_charged or not (page.is_legible or page.text.replace(ILLEGIBLE, "").strip())


def is_gap(word: Word) -> bool:
    return word.text == ILLEGIBLE


def is_sure(word: Word) -> bool:
    return word.confidence >= Confidence.SURE and not is_gap(word)


def outline_of(words: Iterable[Word]) -> RotatedBox:
    return RotatedBox.around([word.outline for word in words if word.outline])


def length_of(words: Iterable[Word]) -> float:
    """In line heights."""
    return sum(word.outline.aspect for word in words if word.outline and word.outline.height)


def _is_plain_text(block: Block) -> bool:
    """An answer for a whole page cannot be divided among cells, or kept apart from our marks."""
    return not (block.cells or block.type in _SKIPPED or any(map(_is_mark, block.words)))


def _is_mark(word: Word) -> bool:
    return word.text in (REDACTED, FORMULA) or unmark_deleted(word.text) != word.text


def _is_doubtful(word: Word) -> bool:
    """A lone character is seldom read surely, and is no reason to pay for a model."""
    is_long = sum(map(str.isalnum, word.text)) > 1
    return is_gap(word) or (is_long and word.confidence < Confidence.RELIABLE)


def _regions_of(block: Block, hidden: Sequence[Word]) -> Iterator[Region]:
    if block.type is BlockType.FORMULA:
        if block.words[0].text == FORMULA:
            yield Region("formula", [block.words[:1]], [*block.words[1:], *hidden])
        return
    for rows in _groups_of_rows(block):
        runs = groupby(rows, lambda row: any(map(_is_doubtful, row)))
        for run in (list(run) for is_doubtful, run in runs if is_doubtful):
            for start in range(0, len(run), CROP_LINES_MAX):
                yield Region("text", run[start : start + CROP_LINES_MAX], hidden)


def _groups_of_rows(block: Block) -> list[list[Row]]:
    """Rows share a crop only within a group. A row ends at a mark, which is never sent."""
    groups = [[line.words for line in block.lines]]
    if block.cells:
        placed = [(n, word) for n, line in enumerate(block.lines) for word in line.words]
        by_cell = (groupby((placed[i] for i in c.words), lambda p: p[0]) for c in block.cells)
        groups = [[[word for _, word in row] for _, row in rows] for rows in by_cell]
    if block.type not in _LINE_BY_LINE and not any(map(_is_mark, block.words)):
        return groups
    runs = (run for rows in groups for row in rows for run in groupby(row, _is_mark))
    return [[list(words)] for is_mark, words in runs if not is_mark]
