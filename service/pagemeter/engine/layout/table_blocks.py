"""Turns a grid on the upright page into a table, or into the lines of a form."""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise, product

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Block, BlockType, Cell, Passage
from pagemeter.engine.layout.network import Flag
from pagemeter.engine.layout.segments import bounds, bounds_of_lines, group_rows, to_line
from pagemeter.engine.layout.state import Frame, GridCell, Group


def is_table(cells: Sequence[GridCell]) -> bool:
    """One row or one column is only text."""
    return any(cell.rows.start for cell in cells) and any(cell.columns.start for cell in cells)


def table_block(group: Group, frame: Frame) -> Block:
    """Every place of the grid is covered by exactly one cell, which may be empty."""
    filled, whole = group.cells, group.box.padded(frame.graphics.em / 4, frame.graphics.em / 4)
    boxes = [bounds(frame.segments[node] for node in cell.nodes) for cell in filled]
    ys = _edges([c.rows for c in filled], [box[1::2] for box in boxes], whole.top, whole.bottom)
    xs = _edges([c.columns for c in filled], [box[::2] for box in boxes], whole.left, whole.right)
    covered = {place for cell in filled for place in product(cell.rows, cell.columns)}
    empty = [
        GridCell([], range(row, row + 1), range(column, column + 1))
        for row, column in product(range(len(ys) - 1), range(len(xs) - 1))
        if (row, column) not in covered
    ]
    cells = []
    for cell in sorted(filled + empty, key=lambda cell: (cell.rows.start, cell.columns.start)):
        rows, columns = cell.rows, cell.columns
        box = frame.direction.on_page(
            Box(xs[columns.start], ys[rows.start], xs[columns.stop], ys[rows.stop])
        )
        place = rows.start, columns.start, len(rows), len(columns)
        cells.append(Cell(*place, frame.lines(cell.nodes), box.bounds))
    lines = [
        line for row in _rows(filled) for line in frame.lines([n for c in row for n in c.nodes])
    ]
    outline, header_rows = frame.direction.on_page(whole).bounds, _count_header_rows(filled, frame)
    return Block(BlockType.TABLE, lines, outline, cells=cells, header_rows=header_rows)


def form_block(group: Group, frame: Frame) -> Block:
    """Each row is a passage, in which a value follows the whole of its label."""
    passages = []
    for row in _rows(group.cells):
        runs = [group_rows(frame.segments[node] for node in cell.nodes) for cell in row]
        joined = runs[0]
        for first, *rest in runs[1:]:
            joined = [*joined[:-1], joined[-1] + first, *rest]
        passages.append(Passage([to_line(segments, frame.direction) for segments in joined]))
    lines = [line for passage in passages for line in passage.lines]
    return Block(BlockType.PARAGRAPH, lines, bounds_of_lines(lines), passages=passages)


def _rows(cells: Sequence[GridCell]) -> list[list[GridCell]]:
    return [list(row) for _, row in groupby(cells, lambda cell: cell.rows.start)]


def _count_header_rows(cells: Sequence[GridCell], frame: Frame) -> int:
    count, logits = 0, frame.prediction.nodes[:, Flag.IS_HEADER]
    for row in _rows(cells)[:-1]:
        if logits[[node for cell in row for node in cell.nodes]].mean() < 0:
            break
        count = max(count, min(cell.rows.stop for cell in row))
    return count


def _edges(
    lanes: Sequence[range], extents: Sequence[tuple[float, ...]], start: float, stop: float
) -> list[float]:
    """Of the rows or the columns: halfway between the text on each side."""
    count = max(lane.stop for lane in lanes)
    lows, highs = np.full(count, np.inf), np.full(count, -np.inf)
    for lane, (low, high) in zip(lanes, extents, strict=True):
        lows[lane[0]], highs[lane[-1]] = min(lows[lane[0]], low), max(highs[lane[-1]], high)
    middles = [
        (highs[a].clip(start) + lows[b].clip(max=stop)) / 2 for a, b in pairwise(range(count))
    ]
    return list(accumulate([start, *map(float, middles), stop], max))
