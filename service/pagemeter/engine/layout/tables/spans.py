"""Extends cells over the empty places beside and below them, where the page shows a span."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.tables.grid import Grid, GridCell

# Labels of groups stand in the first columns, and headings of groups in the first rows.
LABEL_COLUMNS_MAX: Final = 2
HEADING_ROWS_MAX: Final = 3
LABEL_LINES_MAX: Final = 3
# In ems. Text is centered if it is this near to the middle.
OFF_CENTER_MAX: Final = 0.6
# Of the table's width. A longer rule says nothing about the heading above it.
HEADING_RULE_SHARE_MAX: Final = 0.95


def extend_spans(grid: Grid, graphics: Graphics, em: float) -> None:
    _span_group_labels(grid, graphics, em)
    owners = {place: cell for cell in grid.cells for place in product(cell.rows, cell.columns)}

    def extend(cell: GridCell, rows: range, columns: range) -> bool:
        places = list(product(rows, columns))
        is_inside = rows.start >= 0 and rows.stop <= grid.row_count
        is_inside &= columns.start >= 0 and columns.stop <= grid.column_count
        if not is_inside or any(owners.get(place, cell) is not cell for place in places):
            return False
        cell.rows, cell.columns = rows, columns
        owners.update(dict.fromkeys(places, cell))
        return True

    at_x = [[r for r in graphics.vertical if abs(r.x - x) < em / 2] for x in grid.xs]
    at_y = [[r for r in graphics.horizontal if abs(r.y - y) < em / 2] for y in grid.ys]
    extents = [Box.around(c.box for c in cells) if cells else None for cells in grid.columns()]
    for cell in grid.cells:
        y = cell.box.y
        for side in (-1, 1):
            while _is_gap(at_x[cell.columns.start if side < 0 else cell.columns.stop], y, False):
                if not extend(cell, cell.rows, _grown(cell.columns, side)):
                    break
        is_heading = cell.rows.start < HEADING_ROWS_MAX or len(cell.columns) > 1
        if is_heading and len(cell.rows) == 1 and cell.rows.stop < grid.row_count:
            for columns in _heading_spans(cell, grid, extents, at_y[cell.rows.stop], em):
                if extend(cell, cell.rows, columns):
                    break
    for cell in grid.cells:
        x = cell.box.x
        for side in (-1, 1):
            while _is_gap(at_y[cell.rows.start if side < 0 else cell.rows.stop], x, True):
                if not extend(cell, _grown(cell.rows, side), cell.columns):
                    break


def _span_group_labels(grid: Grid, graphics: Graphics, em: float) -> None:
    """A label that is centered beside the rows between two rules belongs to them all."""
    ruled = [
        n
        for n, y in enumerate(grid.ys)
        if any(abs(r.y - y) < em / 2 and r.left < grid.xs[1] for r in graphics.horizontal)
    ]
    for start, stop in pairwise(sorted({0, *ruled, grid.row_count})):
        if stop - start == 1:
            continue
        middle = (grid.ys[start] + grid.ys[stop]) / 2
        for column in range(min(LABEL_COLUMNS_MAX, grid.column_count - 1)):
            cells = [c for c in grid.cells if column in c.columns and start <= c.rows.start < stop]
            if not cells or any(len(cell.columns) > 1 for cell in cells):
                break
            box = Box.around(cell.box for cell in cells)
            lines = sum(len(cell.segments) for cell in cells)
            if (
                len(cells) >= min(stop - start, LABEL_LINES_MAX + 1)
                or box.height > 2 * em * lines
                or abs(box.y - middle) > OFF_CENTER_MAX * em
            ):
                break
            for cell in cells[1:]:
                cells[0].segments += cell.segments
                grid.cells.remove(cell)
            cells[0].rows = range(start, max(stop, cells[-1].rows.stop))


def _grown(span: range, side: int) -> range:
    return range(span.start - (side < 0), span.stop + (side > 0))


def _is_gap(rules: Sequence[Box], position: float, is_horizontal: bool) -> bool:
    """Whether an edge is ruled elsewhere, but not here."""
    extents = [(r.left, r.right) if is_horizontal else (r.top, r.bottom) for r in rules]
    return bool(rules) and not any(start <= position <= stop for start, stop in extents)


def _heading_spans(
    cell: GridCell, grid: Grid, extents: Sequence[Box | None], rules: Sequence[Box], em: float
) -> Iterator[range]:
    """The columns that a heading may stand over: those of its rule, or that it is centered on."""
    box = cell.box
    for rule in rules:
        if rule.left < box.x < rule.right and rule.width < HEADING_RULE_SHARE_MAX * grid.box.width:
            under = [n for n, e in enumerate(extents) if e and rule.left < e.x < rule.right]
            if under and under[0] <= cell.columns.start and cell.columns[-1] <= under[-1]:
                yield range(under[0], under[-1] + 1)
    if len(cell.columns) == 1 and cell.rows.start:
        return
    centered = [
        range(first, last + 1)
        for first, start in enumerate(extents[: cell.columns.start + 1])
        for last, stop in enumerate(extents)
        if start and stop and last >= cell.columns[-1] and (first or len(cell.columns) > 1)
        if abs((start.left + stop.right) / 2 - box.x) < OFF_CENTER_MAX * em
    ]
    yield from sorted(centered, key=len, reverse=True)
