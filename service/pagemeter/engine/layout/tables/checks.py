"""Tells a table from what else falls into a grid: charts, lists, code and columns of prose."""

import re
from collections import Counter
from itertools import pairwise
from statistics import fmean, median
from typing import Final

import numpy as np

from pagemeter.datamodel.page import ILLEGIBLE
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.prose import (
    GUTTER_EMS_MIN,
)
from pagemeter.engine.layout.segments import text_size
from pagemeter.engine.layout.tables.grid import Grid, GridCell, is_number

# A column whose lines average this many words is running text.
RUNNING_WORDS_MIN: Final = 4
# Of a table's area. Logos and icons in cells take less than a chart's curves.
DRAWING_SHARE_MAX: Final = 0.03
# Of a grid's places. A table with fewer filled is rare, but a chart's labels fill no more.
SPARSE_SHARE_MAX: Final = 0.45
DENSE_SHARE_MIN: Final = 0.75
DENSE_CELLS_MIN: Final = 9
# No chart's labels fill a grid so large so well. What is drawn in it is leaders or pictures.
FULL_SHARE_MIN: Final = 0.9
FULL_CELLS_MIN: Final = 30
# Of the first column. A list may have a heading, or a line that is not indented.
MARKER_SHARE_MIN: Final = 0.7
# Of an edge between rows or columns. Cells that span it interrupt its rule.
RULED_SHARE_MIN: Final = 0.6
# Of a grid's cells. Even a poor scan of a table has fewer that cannot be read.
ILLEGIBLE_SHARE_MAX: Final = 0.2
# An axis has this many numbers, and beside each stand fewer labels than a table's row has cells.
AXIS_TICKS_MIN: Final = 4
LABELS_PER_TICK_MAX: Final = 2.5
# A tick may be lost, and the other axis may start in the same column.
EVEN_STEPS_SHARE_MIN: Final = 0.7

_MARKER: Final = re.compile(
    r"\W{1,2}|o|[(\[]?(?:\d{1,3}|[A-Za-z]|[ivxIVX]{1,4})[.)\]]|\d+(?:\.\d+)+\.|[⁰¹²³⁴-⁹]+"
)


def is_table(grid: Grid, graphics: Graphics, is_marked: bool) -> bool:
    """`is_marked` says that rules frame the grid, or that a caption calls it a table."""
    if grid.row_count < 2 or grid.column_count < 2:
        return False
    filled = Counter(row for cell in grid.cells for row in cell.rows)
    complete = sum(count > 1 for count in filled.values())
    if complete < 2:
        return False
    box, em, inside = grid.box, text_size(grid.segments), graphics.within(grid.box)
    ruled_rows = _ruled_edges(grid.ys, [(r.y, r.width / box.width) for r in inside.horizontal], em)
    ruled_columns = _ruled_edges(
        grid.xs, [(r.x, r.height / box.height) for r in inside.vertical], em
    )
    if is_dense(grid) and all(ruled_rows + ruled_columns):
        return True  # Whatever else is drawn in a full grid is the content of its cells.
    if is_chart(grid, graphics) or _is_picture(grid):
        return False
    is_small = len(grid.cells) < 2 * DENSE_CELLS_MIN and not is_dense(grid)
    if is_small and not all(ruled_rows) and graphics.within(box.padded(em, em)).drawings:
        return False  # A few labels in a diagram line up by chance.
    has_header = ruled_rows[0] and filled[0] == grid.column_count
    if _is_list(grid) and not (has_header and (all(ruled_rows) or grid.cells[0].text[0].isalpha())):
        return False
    return is_marked or (
        _is_borderless_table(grid, complete, has_header) and not _is_contents(grid)
    )


def is_dense(grid: Grid) -> bool:
    """Whether the grid is too large and too full to be the labels of a figure."""
    return (
        min(grid.row_count, grid.column_count) >= 3
        and len(grid.cells)
        >= DENSE_SHARE_MIN * grid.row_count * grid.column_count
        >= DENSE_CELLS_MIN
    )


def is_chart(grid: Grid, graphics: Graphics) -> bool:
    """A chart has curves, or few labels among bars and grid lines that bound no cell."""
    box, em = grid.box, text_size(grid.segments)
    inside = graphics.within(box.padded(-em / 2, -em / 2))
    drawn = sum(d.shared_width(box) * d.shared_height(box) for d in inside.drawings) / box.area
    inked = sum(segment.box.area for segment in grid.segments) / box.area
    filled = len(grid.cells) / (grid.row_count * grid.column_count)
    if filled >= FULL_SHARE_MIN and len(grid.cells) >= FULL_CELLS_MIN:
        return False
    bars = [r for r in inside.vertical if min(abs(r.x - x) for x in grid.xs) > em / 2]
    lines = [r for r in inside.horizontal if min(abs(r.y - y) for y in grid.ys) > em / 2]
    stray_down = sum(rule.shared_height(box) for rule in bars) / box.height
    stray_across = sum(rule.shared_width(box) for rule in lines) / box.width
    is_bare = filled < DENSE_SHARE_MIN and len(grid.cells) < LABELS_PER_TICK_MAX * grid.row_count
    if is_bare and _is_axis(grid.columns()[0]):
        return True
    if filled < SPARSE_SHARE_MAX:
        return stray_down + stray_across > 1 or drawn > DRAWING_SHARE_MAX
    return drawn > max(DRAWING_SHARE_MAX, inked / 2) or (
        stray_down > 2 and filled < DENSE_SHARE_MIN
    )


def _is_axis(column: list[GridCell]) -> bool:
    """Numbers that fall in equal steps. Years and ranks fall by one."""
    # A cell may have taken in the next tick, or the axis's title.
    texts = (re.sub(r"[,%$€£ ]", "", s.text) for cell in column for s in cell.segments)
    numbers = [float(text) for text in texts if re.fullmatch(r"-?\d+(?:\.\d+)?", text)]
    steps = Counter(round(upper - lower, 6) for upper, lower in pairwise(numbers))
    needed = max(AXIS_TICKS_MIN - 1, EVEN_STEPS_SHARE_MIN * steps.total())
    return any(0 < step != 1 and count >= needed for step, count in steps.items())


def _ruled_edges(edges: list[float], rules: list[tuple[float, float]], em: float) -> list[bool]:
    """Whether each inner edge is ruled. A rule is its position, and its share of the edge."""
    positions, shares = np.array(rules).reshape(-1, 2).T
    return [shares[abs(positions - edge) < em / 2].sum() >= RULED_SHARE_MIN for edge in edges[1:-1]]


def _is_picture(grid: Grid) -> bool:
    """The scraps that OCR reads in a photo or a screenshot can line up."""
    return fmean(cell.text == ILLEGIBLE for cell in grid.cells) > ILLEGIBLE_SHARE_MAX


def _is_contents(grid: Grid) -> bool:
    """Titles, with page numbers that rise and have no heading."""
    *_, titles, last = grid.columns()
    pages = _whole_numbers([cell.text for cell in last])
    is_rising = len(pages) == len(last) and pages == sorted(pages) and len(set(pages)) > 2
    return is_rising and grid.column_count <= 3 and not any(is_number(c.text) for c in titles)


def _whole_numbers(texts: list[str]) -> list[int]:
    return [int(text) for text in texts if re.fullmatch(r"\d{1,4}", text)]


def _is_list(grid: Grid) -> bool:
    """Markers or line numbers, with text beside them."""
    first = grid.columns()[0]
    if not first:
        return True
    lines = [segment.text for cell in first for segment in cell.segments]
    numbers = _whole_numbers(lines)
    is_numbered = len(numbers) == len(lines) and numbers == sorted(set(numbers))
    is_marked = sum(bool(_MARKER.fullmatch(cell.text)) for cell in first) >= MARKER_SHARE_MIN * len(
        first
    )
    later = [cell for cell in grid.cells if cell.columns.start > 1]
    return (is_marked or is_numbered) and len(later) < len(first) / 2


def _is_borderless_table(grid: Grid, complete_rows: int, has_header: bool) -> bool:
    columns = grid.columns()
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
        has_amounts = any(column is not columns[0] for column in numeric)
        return complete_rows >= 3 and (has_header or has_amounts)
    return complete_rows >= 3 or bool(numeric)


def _is_justified(grid: Grid) -> bool:
    """The wide spaces of justified lines can line up by chance, but stay narrower than gutters."""
    ordered = sorted(grid.cells, key=lambda cell: (cell.rows.start, cell.columns.start))
    gaps = [b.box.left - a.box.right for a, b in pairwise(ordered) if a.rows.start == b.rows.start]
    return not gaps or median(gaps) < GUTTER_EMS_MIN * text_size(grid.segments)


def _is_running_text(column: list[GridCell]) -> bool:
    return fmean(len(s.tokens) for cell in column for s in cell.segments) >= RUNNING_WORDS_MIN
