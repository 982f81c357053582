"""Divides a document's text into parts that fit a model's context. The server imports this."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Final, NamedTuple

from pagemeter.datamodel import tree

# Most tokenizers do better than this on letters. Some take a token for each digit or sign.
LETTER_BYTES_PER_TOKEN: Final = 3

_DIGIT_OR_SIGN: Final = re.compile(r"[^\w ]|[\d_]")

Cells = list[list[tree.Word]]


class Row(NamedTuple):
    """A printed line, or a row of a table."""

    page: int
    position: int
    """Among the page's rows, from 0."""
    text: str
    tokens: int


class Part(NamedTuple):
    rows: Sequence[Row]

    @property
    def tokens(self) -> int:
        return sum(row.tokens for row in self.rows)

    @property
    def text(self) -> str:
        pages = groupby(self.rows, lambda row: row.page)
        return "\n\n".join("\n".join(row.text for row in rows) for _, rows in pages)

    def halves(self) -> list["Part"]:
        """Between two pages, if it has several. A single row cannot be divided."""
        rows = self.rows
        cuts = [n for n in range(1, len(rows)) if rows[n].page != rows[n - 1].page]
        cut = min(cuts, key=lambda n: abs(2 * n - len(rows)), default=len(rows) // 2)
        return [Part(rows[:cut]), Part(rows[cut:])] if cut else []

    def divide(self, tokens_max: int) -> list["Part"]:
        if self.tokens <= tokens_max or not (halves := self.halves()):
            return [self]
        return [part for half in halves for part in half.divide(tokens_max)]


def estimate_tokens(text: str) -> int:
    """On the high side, since the model's tokenizer is not known."""
    letters, signs = _DIGIT_OR_SIGN.subn("", text)
    return signs + len(letters.encode()) // LETTER_BYTES_PER_TOKEN + 1


def rows_of(page: tree.Page) -> Iterator[Row]:
    for position, cells in enumerate(cells_by_row(page)):
        text = "\t".join(" ".join(word.text for word in cell) for cell in cells)
        yield Row(page.number, position, text, estimate_tokens(text))


def cells_by_row(page: tree.Page) -> Iterator[Cells]:
    """In reading order, without struck-out words. A line outside a table is a row too."""
    for block in page.blocks:
        words = [word for line in block.lines for word in line.words]
        table = [
            [[words[index] for index in cell.words] for cell in row]
            for _, row in groupby(block.cells, lambda cell: cell.row)
        ]
        for row in table or [_split_at_gaps(line.words) for line in block.lines]:
            cells = [[w for w in cell if tree.unmark_deleted(w.text) == w.text] for cell in row]
            if any(cells):
                yield cells


def _split_at_gaps(words: list[tree.Word]) -> Cells:
    """Only a gap tells a quantity of 2 and a price of 100.00 from 2 100.00."""
    cells = [words[:1]]
    for last, word in pairwise(words):
        if _are_apart(last.box, word.box):
            cells.append([])
        cells[-1].append(word)
    return cells


def _are_apart(a: tree.PixelBox, b: tree.PixelBox) -> bool:
    """By more than the height of their letters, whichever way the line runs."""
    gap = max(b[0] - a[2], a[0] - b[2], b[1] - a[3], a[1] - b[3])
    return gap > max(min(right - left, bottom - top) for left, top, right, bottom in (a, b))
