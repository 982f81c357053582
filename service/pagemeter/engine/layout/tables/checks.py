"""Tells a table from what else falls into a grid: charts, lists, code and columns of prose."""

import re
from itertools import pairwise
from statistics import fmean, median
from typing import Final

from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.segments import Row, bounds, text_size
from pagemeter.engine.layout.tables.grid import Grid, GridCell, is_number

CAPTION: Final = re.compile(
    r"(?i)(?:table|tableau|tabelle|tabla|tab\.|exhibit|figure|fig\.|chart|abbildung)\s*[A-Z]{0,2}[-.]?[\dIVX]"
)
NOTE: Final = re.compile(r"(?i)(?:sources?|notes?|quellen?|fuente|nota)\s?[:.]")
# A line of prose has at least this many words.
PROSE_WORDS_MIN: Final = 6
# Of a table's area. Logos and icons in cells take less than a chart's curves.
DRAWING_SHARE_MAX: Final = 0.12
# Of a grid's places. A table with fewer filled is rare, but a chart's labels fill no more.
SPARSE_SHARE_MAX: Final = 0.45
GUTTER_EMS_MIN: Final = 1.3

_MARKER: Final = re.compile(
    r"\W{1,2}|o|[(\[]?(?:\d{1,3}|[A-Za-z]|[ivxIVX]{1,4})[.)\]]|\d+(?:\.\d+)+\.|[⁰¹²³⁴-⁹]+"
)


def is_prose(row: Row, width: float) -> bool:
    """Whether the line is one long run of words, as in a paragraph, a caption or a note."""
    words = [t.word.text for segment in row for t in segment.tokens if t.word.text[0].isalpha()]
    whole, longest = bounds(row), max(segment.box.width for segment in row)
    if len(words) < PROSE_WORDS_MIN or whole.width < 0.6 * width:
        return False
    # A justified line has wide spaces, but most of its words start with a small letter.
    is_close = all(
        b.box.left - a.box.right < GUTTER_EMS_MIN * a.box.height for a, b in pairwise(row)
    )
    return longest > 0.8 * whole.width or (is_close and fmean(w[0].islower() for w in words) > 0.6)


def is_table(grid: Grid, graphics: Graphics, is_ruled: bool) -> bool:
    if grid.row_count < 2 or grid.column_count < 2:
        return False
    filled_rows = [[c for c in grid.cells if n in c.rows] for n in range(grid.row_count)]
    complete = sum(len(cells) > 1 for cells in filled_rows)
    if complete < 2 or is_chart(grid, graphics) or _is_list(grid):
        return False
    return is_ruled or _is_borderless_table(grid, complete)


def is_dense(grid: Grid) -> bool:
    """Whether the grid is too large and too full to be the labels of a figure."""
    return (
        min(grid.row_count, grid.column_count) >= 3
        and len(grid.cells) >= 0.75 * grid.row_count * grid.column_count >= 9
    )


def is_chart(grid: Grid, graphics: Graphics) -> bool:
    """A chart has curves, or few labels among bars and grid lines that bound no cell."""
    box, em = grid.box, text_size(grid.segments)
    inside = graphics.within(box.padded(-em / 2, -em / 2))
    drawn = sum(d.shared_width(box) * d.shared_height(box) for d in inside.drawings) / box.area
    inked = sum(segment.box.area for segment in grid.segments) / box.area
    filled = len(grid.cells) / (grid.row_count * grid.column_count)
    bars = [r for r in inside.vertical if min(abs(r.x - x) for x in grid.xs) > em / 2]
    lines = [r for r in inside.horizontal if min(abs(r.y - y) for y in grid.ys) > em / 2]
    stray_down = sum(rule.shared_height(box) for rule in bars) / box.height
    stray_across = sum(rule.shared_width(box) for rule in lines) / box.width
    if filled < SPARSE_SHARE_MAX:
        return stray_down + stray_across > 1 or drawn > DRAWING_SHARE_MAX / 4
    return drawn > max(DRAWING_SHARE_MAX / 4, inked / 2) or (stray_down > 2 and filled < 0.8)


def _is_list(grid: Grid) -> bool:
    """Markers or line numbers, with text beside them."""
    first = grid.column(0)
    if not first:
        return True
    numbers = [int(cell.text) for cell in first if cell.text.isdecimal() and len(cell.text) < 5]
    is_numbered = len(numbers) == len(first) and numbers == sorted(set(numbers))
    is_marked = sum(bool(_MARKER.fullmatch(cell.text)) for cell in first) >= 0.7 * len(first)
    later = [cell for cell in grid.cells if cell.columns.start > 1]
    return (is_marked or is_numbered) and len(later) < len(first) / 2


def _is_borderless_table(grid: Grid, complete_rows: int) -> bool:
    columns = [grid.column(index) for index in range(grid.column_count)]
    full = [column for column in columns if len(column) >= max(2, complete_rows / 2)]
    numeric = [column for column in full if fmean(is_number(c.text) for c in column) >= 0.5]
    if (
        len(full) < 2
        or all(map(_is_running_text, full))
        or ((not numeric or complete_rows < 3) and _is_justified(grid))
    ):
        return False
    if grid.column_count == 2 or len(full) == 2:
        # Two columns of words are more often two addresses, or labels beside their values.
        return complete_rows >= 3 and any(column is not columns[0] for column in numeric)
    return complete_rows >= 3 or bool(numeric)


def _is_justified(grid: Grid) -> bool:
    """The wide spaces of justified lines can line up by chance, but stay narrower than gutters."""
    neighbours = [
        (a, b)
        for a, b in pairwise(sorted(grid.cells, key=lambda c: (c.rows.start, c.columns.start)))
        if a.rows.start == b.rows.start
    ]
    return median(
        b.box.left - a.box.right for a, b in neighbours or [(grid.cells[0],) * 2]
    ) < GUTTER_EMS_MIN * text_size(grid.segments)


def _is_running_text(column: list[GridCell]) -> bool:
    return fmean(len(s.tokens) for cell in column for s in cell.segments) >= 4
