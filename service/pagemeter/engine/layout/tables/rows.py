"""Joins the lines of wrapped cells, and finds the rows of a table."""

from collections.abc import Sequence
from typing import Final

from pagemeter.engine.layout.tables.bands import TableLines
from pagemeter.engine.layout.tables.grid import GridCell, is_number
from pagemeter.engine.layout.tables.wrapping import find_continuations, is_plain_number, reads_on

# Both in ems. The lines of a paragraph have less white space between them.
LINE_GAP_MAX: Final = 0.6
# A line that is nearer to the one above is centered beside it, and not below it.
ROW_PITCH_MIN: Final = 0.9


def join_wrapped_cells(table: TableLines) -> list[GridCell]:
    """Each cell's `rows` are then the lines that it covers."""
    continues = find_continuations(table)
    cells: list[GridCell] = []
    latest: dict[int, GridCell] = {}
    for index, line in enumerate(table.lines):
        for cell in line:
            above = latest.get(cell.columns.start)
            if above and _is_one_cell(above, cell, continues, table):
                above.segments += cell.segments
                above.rows = range(above.rows.start, index + 1)
            else:
                cells.append(cell)
                latest |= dict.fromkeys(cell.columns, cell)
    return cells


def _is_one_cell(
    upper: GridCell, lower: GridCell, continues: list[bool], table: TableLines
) -> bool:
    if upper.columns != lower.columns or table.is_ruled(upper, lower):
        return False
    between = range(upper.rows.stop, lower.rows.start + 1)
    if all(continues[index] for index in between):
        return True
    # A label wraps beside rows that are ruled off from each other, or it wraps mid-sentence.
    is_next = lower.box.top - upper.box.bottom < LINE_GAP_MAX * table.em
    is_beside_rule = any(table.rules_above[index] for index in between)
    if not is_next or is_plain_number(lower) or is_number(upper.text):
        return False
    return is_beside_rule or (reads_on(upper, lower, table) and len(between) > 1)


def number_rows(cells: Sequence[GridCell], table: TableLines) -> list[float]:
    """Turns each cell's `rows` from lines into rows, and returns the edges between rows."""
    starting: list[set[int]] = [set() for _ in table.lines]
    covered: list[set[int]] = [set() for _ in table.lines]
    for cell in cells:
        starting[cell.rows.start].update(cell.columns)
        for index in cell.rows:
            covered[index].update(cell.columns)
    bridged = {index for cell in cells for index in cell.rows[1:]}
    rows, edges, taken = [], list[float](), set[int]()
    for index, columns in enumerate(starting):
        if index and columns:
            rules, pitch = table.rules_above[index], table.pitch(index)
            is_apart = pitch > ROW_PITCH_MIN * table.em and index not in bridged
            if rules or is_apart or columns & taken:
                edges.append(rules[0].y if rules else table.levels[index] - pitch / 2)
                taken = set()
        taken |= covered[index]
        rows.append(len(edges))
    for cell in cells:
        cell.rows = range(rows[cell.rows.start], rows[cell.rows[-1]] + 1)
    return edges
