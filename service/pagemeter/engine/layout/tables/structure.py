"""Builds the grid of the text in one region."""

from bisect import bisect, bisect_left
from collections.abc import Sequence
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.segments import Row, bounds, text_size
from pagemeter.engine.layout.tables.bands import CellLine, TableLines
from pagemeter.engine.layout.tables.columns import find_separators, split_at
from pagemeter.engine.layout.tables.grid import Grid, GridCell
from pagemeter.engine.layout.tables.rows import join_wrapped_cells, number_rows
from pagemeter.engine.layout.tables.spans import extend_spans

# In ems. A cell's padding is wider.
RULE_REACH_MAX: Final = 0.25


def build_grid(rows: Sequence[Row], graphics: Graphics) -> Grid:
    """`rows` are lines of text that `split_into_cells` has divided."""
    segments = [segment for row in rows for segment in row]
    em, text = text_size(segments), bounds(segments)
    frame = _frame(text, graphics, em)
    graphics = graphics.within(frame.padded(em / 2, 0))
    separators = find_separators(rows, graphics.vertical)
    xs = [frame.left, *separators, frame.right]
    lines = [_place(row, index, separators, em) for index, row in enumerate(rows)]
    horizontal = _without_seams(graphics, xs, em)
    table = TableLines(lines, horizontal, graphics.vertical, xs)
    cells = join_wrapped_cells(table)
    grid = Grid(cells, xs, [frame.top, *number_rows(cells, table), frame.bottom])
    extend_spans(grid, graphics, em)
    return _without_empty_rows(grid)


def _without_seams(graphics: Graphics, xs: Sequence[float], em: float) -> list[Box]:
    """In a ruled grid, a rule that reaches neither side of its cell divides no rows.

    It is an underline, or a gap in the shading, which word processors paint line by line.
    """
    ruled = {rule.x for rule in graphics.vertical}
    if len(xs) < 3 or not ruled.issuperset(xs[1:-1]):
        return graphics.horizontal
    reach = RULE_REACH_MAX * em
    return [
        rule
        for rule in graphics.horizontal
        if bisect(xs, rule.left - reach) != bisect(xs, rule.right + reach)
    ]


def _without_empty_rows(grid: Grid) -> Grid:
    """A heading that is centered beside two rows had a line, and so a row, of its own."""
    starts = sorted({0, *(cell.rows.start for cell in grid.cells)})
    for cell in grid.cells:
        cell.rows = range(bisect_left(starts, cell.rows.start), bisect_left(starts, cell.rows.stop))
    return Grid(grid.cells, grid.xs, [*(grid.ys[start] for start in starts), grid.ys[-1]])


def _frame(text: Box, graphics: Graphics, em: float) -> Box:
    """The text, and the rules that run along it."""
    near = text.padded(0, em)
    rules = [r for r in graphics.horizontal if r.overlaps(near) and r.width < 2 * text.width]
    return Box.around([text.padded(em / 4, em / 4), *rules])


def _place(row: Row, index: int, separators: Sequence[float], em: float) -> CellLine:
    cells: CellLine = []
    for segment in (part for whole in row for part in split_at(whole, separators)):
        inner = segment.box.padded(-min(em / 4, segment.box.width / 3), 0)
        start, stop = bisect(separators, inner.left), bisect(separators, inner.right) + 1
        if cells and start < cells[-1].columns.stop:
            last = cells[-1]
            if stop > last.columns.stop:  # Only its overhang reaches into the other's column.
                start = last.columns.stop
            elif start > last.columns.start:
                last.columns = range(last.columns.start, start)
            else:
                last.segments.append(segment)
                continue
        cells.append(GridCell([segment], range(index, index + 1), range(start, stop)))
    return cells
