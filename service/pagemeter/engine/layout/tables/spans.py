"""Extends cells over the empty places beside and below them, where the page shows a span."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.tables.grid import Grid, GridCell, is_number

LABEL_COLUMNS_MAX: Final = 2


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
    for cell in grid.cells:
        y = cell.box.y
        for side in (-1, 1):
            while _is_gap(at_x[cell.columns.start if side < 0 else cell.columns.stop], y, False):
                if not extend(cell, cell.rows, _grown(cell.columns, side)):
                    break
        if len(cell.rows) == 1 and cell.rows.stop < grid.row_count:
            for columns in _heading_spans(cell, grid, at_y[cell.rows.stop], em):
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
        middle = (grid.ys[start] + grid.ys[stop]) / 2
        for column in range(min(LABEL_COLUMNS_MAX, grid.column_count - 1)):
            cells = [c for c in grid.cells if column in c.columns and start <= c.rows.start < stop]
            if not cells or any(len(cell.columns) > 1 for cell in cells):
                break
            box = Box.around(cell.box for cell in cells)
            lines = sum(len(cell.segments) for cell in cells)
            if (
                len(cells) >= min(stop - start, 4)
                or box.height > 2 * em * lines
                or abs(box.y - middle) > 0.6 * em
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


def _heading_spans(cell: GridCell, grid: Grid, rules: Sequence[Box], em: float) -> Iterator[range]:
    """The columns that a heading may stand over: those of its rule, or that it is centered on."""
    box = cell.box
    extents = (
        [
            Box.around(c.box for c in column) if (column := grid.column(index)) else None
            for index in range(grid.column_count)
        ]
        if cell.rows.start < 3 or len(cell.columns) > 1
        else []
    )
    for rule in rules:
        if rule.left < box.x < rule.right and rule.width < 0.95 * grid.box.width:
            under = [n for n, e in enumerate(extents) if e and rule.left < e.x < rule.right]
            if under and under[0] <= cell.columns.start and cell.columns[-1] <= under[-1]:
                yield range(under[0], under[-1] + 1)
    if is_number(cell.text) and len(cell.columns) == 1 and cell.rows.start:
        return
    centered = [
        range(first, last + 1)
        for first, start in enumerate(extents[: cell.columns.start + 1])
        for last, stop in enumerate(extents)
        if start and stop and last >= cell.columns[-1] and (first or len(cell.columns) > 1)
        if abs((start.left + stop.right) / 2 - box.x) < 0.6 * em
    ]
    if len(cell.columns) > 1 or cell.rows.start == 0:
        yield from sorted(centered, key=len, reverse=True)
