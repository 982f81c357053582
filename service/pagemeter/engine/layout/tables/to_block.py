"""Turns a grid on the upright page into a block of the page."""

from itertools import product

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Block, BlockType, Cell
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.layout.segments import group_rows, to_line
from pagemeter.engine.layout.tables.grid import Grid, GridCell


def table_block(grid: Grid, direction: Direction) -> Block:
    """Every place of the grid is covered by exactly one cell, which may be empty."""
    covered = {place for cell in grid.cells for place in product(cell.rows, cell.columns)}
    empty = [
        GridCell([], range(row, row + 1), range(column, column + 1))
        for row, column in product(range(grid.row_count), range(grid.column_count))
        if (row, column) not in covered
    ]
    ordered = sorted(grid.cells + empty, key=lambda cell: (cell.rows.start, cell.columns.start))
    cells = [_cell(cell, grid, direction) for cell in ordered]
    lines = [to_line(row, direction) for row in group_rows(grid.segments)]
    return Block(BlockType.TABLE, lines, direction.on_page(grid.box).bounds, cells=cells)


def _cell(cell: GridCell, grid: Grid, direction: Direction) -> Cell:
    rows, columns = cell.rows, cell.columns
    box = Box(
        grid.xs[columns.start], grid.ys[rows.start], grid.xs[columns.stop], grid.ys[rows.stop]
    )
    lines = [to_line(row, direction) for row in group_rows(cell.segments)]
    return Cell(
        rows.start, columns.start, len(rows), len(columns), lines, direction.on_page(box).bounds
    )
