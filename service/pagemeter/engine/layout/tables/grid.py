"""A table on the upright page."""

import re
from dataclasses import dataclass
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.segments import Segment, bounds

# Symbol fonts put their bullets in the private use area.
BULLET: Final = re.compile(r"[•●▪■◦○·∙➢➤►▶♦◆\uf000-\uf0ff]")
_STARTS_AS_NUMBER: Final = re.compile(r"\W*(?:[A-Z]{1,3}[ $])?\W*\d")
_DASH: Final = re.compile(r"[-\u2010-\u2015\u2212]+")
# A unit, a month or a currency has no more letters.
NUMBER_LETTERS_MAX: Final = 3


@dataclass(eq=False)
class GridCell:
    segments: list[Segment]
    """In reading order."""
    rows: range
    columns: range

    @property
    def text(self) -> str:
        return " ".join([segment.text for segment in self.segments])

    @property
    def box(self) -> Box:
        """Around its text."""
        return self.segments[0].box if len(self.segments) == 1 else bounds(self.segments)


@dataclass(frozen=True)
class Grid:
    cells: list[GridCell]
    """Those that hold text."""
    xs: list[float]
    """The edges of the columns, the table's own included."""
    ys: list[float]

    @property
    def box(self) -> Box:
        return Box(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    @property
    def row_count(self) -> int:
        return len(self.ys) - 1

    @property
    def column_count(self) -> int:
        return len(self.xs) - 1

    @property
    def segments(self) -> list[Segment]:
        return [segment for cell in self.cells for segment in cell.segments]

    def columns(self) -> list[list[GridCell]]:
        """The cells of each column, without those that span several."""
        columns: list[list[GridCell]] = [[] for _ in range(self.column_count)]
        for cell in self.cells:
            if len(cell.columns) == 1:
                columns[cell.columns.start].append(cell)
        return columns


def is_number(text: str) -> bool:
    """An amount, a date or a measure, or the dash that stands for none."""
    if not _STARTS_AS_NUMBER.match(text):
        return bool(_DASH.fullmatch(text))
    return sum(map(str.isalpha, text)) <= NUMBER_LETTERS_MAX
