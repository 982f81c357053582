"""Joins the lines of wrapped cells, and finds the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.segments import text_size
from pagemeter.engine.layout.tables.grid import GridCell, is_number

# The lines of one cell are closer than this share of the distance between rows.
TIGHT_PITCH_SHARE_MAX: Final = 0.85
HEADER_LINES_MAX: Final = 8
# Fewer bands between rules are a header, a body and a total, and not the table's rows.
RULED_BANDS_MIN: Final = 4

TextLine = list[GridCell]
"""The cells of one line of text, before any is joined with another line's."""


@dataclass
class Lines:
    """The lines of a table, with the rules between them."""

    lines: Sequence[TextLine]
    horizontal: Sequence[Box]
    vertical: Sequence[Box]
    xs: Sequence[float]

    @cached_property
    def levels(self) -> list[float]:
        return [median(cell.box.y for cell in line) for line in self.lines]

    @cached_property
    def em(self) -> float:
        return text_size(s for line in self.lines for cell in line for s in cell.segments)

    @cached_property
    def rules_above(self) -> list[list[Box]]:
        between = pairwise(self.levels)
        return [
            [],
            *([r for r in self.horizontal if top < r.y < bottom] for top, bottom in between),
        ]

    @cached_property
    def bands(self) -> list[range]:
        """The runs of lines that no rule divides."""
        starts = [n for n, rules in enumerate(self.rules_above) if rules]
        return [range(*pair) for pair in pairwise([0, *starts, len(self.lines)])]

    def is_ruled(self, upper: GridCell, lower: GridCell) -> bool:
        x = (max(upper.box.left, lower.box.left) + min(upper.box.right, lower.box.right)) / 2
        between = self.rules_above[upper.rows.stop : lower.rows.start + 1]
        return any(rule.left < x < rule.right for rules in between for rule in rules)

    def pitch(self, index: int) -> float:
        return self.levels[index] - self.levels[index - 1]


def join_wrapped_cells(table: Lines) -> list[GridCell]:
    """Each cell's `rows` are then the lines that it covers."""
    continues = _continuations(table)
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


def _is_one_cell(upper: GridCell, lower: GridCell, continues: list[bool], table: Lines) -> bool:
    if upper.columns != lower.columns or table.is_ruled(upper, lower):
        return False
    between = range(upper.rows.stop, lower.rows.start + 1)
    if all(continues[index] for index in between):
        return True
    # A label wraps beside rows that are ruled off from each other, or it wraps mid-sentence.
    is_next = lower.box.top - upper.box.bottom < 0.6 * table.em
    is_beside_rule = any(table.rules_above[index] for index in between)
    if not is_next or _is_plain_number(lower) or is_number(upper.text):
        return False
    return is_beside_rule or (_reads_on(upper, lower, table) and len(between) > 1)


def _continuations(table: Lines) -> list[bool]:
    """For each line, whether it belongs to the same row as the line above it."""
    continues = [False] * len(table.lines)
    is_ruled = _has_ruled_rows(table)
    header = _header(table)
    full = [n for n in range(1, len(continues)) if n not in header and _has_value(table.lines[n])]
    row_pitch = median(map(table.pitch, full)) if full else 0
    for band in table.bands:
        is_one_row = is_ruled and not _holds_several_rows([table.lines[n] for n in band])
        row = list(table.lines[band.start])
        for index in band[1:]:
            line = table.lines[index]
            if index in header:
                continues[index] = not _repeats_numbers(row, line) or is_one_row
            else:
                is_tight = table.pitch(index) < TIGHT_PITCH_SHARE_MAX * row_pitch
                continues[index] = is_one_row or _is_wrapped(row, line, is_tight, table)
            row = row + line if continues[index] else list(line)
    return continues


def _has_ruled_rows(table: Lines) -> bool:
    bands = [[table.lines[index] for index in band] for band in table.bands]
    is_boxed = len(bands) > 1 and len({round(r.x / table.em) for r in table.vertical}) >= len(
        table.xs
    )
    several = sum(map(_holds_several_rows, bands))
    return (is_boxed or len(bands) >= RULED_BANDS_MIN) and 2 * several < len(bands)


def _holds_several_rows(band: Sequence[TextLine]) -> bool:
    """Whether it has lines that each pair a label with values, or that each hold many numbers."""
    labelled = [
        line
        for line in band
        if _has_value(line) and (line[0].columns.start == 0 or _is_label(line[0]))
    ]
    numeric = [line for line in band if sum(map(_is_plain_number, line)) > 1]
    if len(labelled) > 1 or len(numeric) > 1:
        return True
    complete = [line for line in band if len(line) == len(band[0]) > 1 and _starts_afresh(line[0])]
    return len(complete) == len(band) > 2


def _is_label(cell: GridCell) -> bool:
    return cell.text[0].isupper() and not is_number(cell.text)


def _is_plain_number(cell: GridCell) -> bool:
    """One in brackets is often the error or the share of the number above it."""
    return is_number(cell.text) and cell.text[0] not in "(["


def _header(table: Lines) -> range:
    """The lines above the first rule that crosses the table."""
    width = table.xs[-1] - table.xs[0]
    for index, rules in enumerate(table.rules_above[: HEADER_LINES_MAX + 1]):
        if sum(rule.width for rule in rules) > 0.9 * width:
            if sum(map(_has_value, table.lines[:index])) > 2 or index == len(table.lines) - 1 > 2:
                break
            return range(index)
    return range(0)


def _has_value(line: TextLine) -> bool:
    return any(is_number(cell.text) for cell in line if cell.columns.start)


def _repeats_numbers(row: TextLine, line: TextLine) -> bool:
    numeric = {cell.columns for cell in row if is_number(cell.text)}
    return any(cell.columns in numeric and is_number(cell.text) for cell in line)


def _starts_afresh(cell: GridCell) -> bool:
    return not (cell.text[0].islower() or cell.text[0] in "(&")


def _is_wrapped(row: TextLine, line: TextLine, is_tight: bool, table: Lines) -> bool:
    """Without rules, spacing and the text itself must show that a line goes on with a row."""
    if _repeats_numbers(row, line):
        return False
    above = {cell.columns: cell for cell in row}
    pairs = [(above[cell.columns], cell) for cell in line if cell.columns in above]
    if any(is_number(upper.text) for upper, _ in pairs):
        return False
    if _has_value(line):
        # The values may stand beside the last line of their label.
        return len(row) == 1 and (not pairs or _reads_on(*pairs[0], table))
    has_label = line[0].columns.start == 0
    if is_tight or (
        pairs and not has_label and row[0].columns.start == 0 and len(line) < len(above)
    ):
        return len(pairs) == len(line)
    return len(pairs) == len(line) and all(_reads_on(*pair, table) for pair in pairs)


def _reads_on(upper: GridCell, lower: GridCell, table: Lines) -> bool:
    """Whether the upper line was full, and the lower one starts in the middle of a phrase."""
    width = table.xs[upper.columns.stop] - table.xs[upper.columns.start]
    needed = upper.segments[-1].box.width + lower.segments[0].tokens[0].box.width + 2 * table.em
    is_open = upper.text.endswith((",", "-", "/", " and", " of", " or", " &"))
    is_phrase = " " in upper.text or upper.text.endswith("-")
    return needed > 0.7 * width and is_phrase and (is_open or not _starts_afresh(lower))


def number_rows(cells: Sequence[GridCell], table: Lines) -> list[float]:
    """Turns each cell's `rows` from lines into rows, and returns the edges between rows."""
    rows, edges, taken = [], list[float](), set[int]()
    for index in range(len(table.lines)):
        starting = [cell for cell in table.lines[index] if cell in cells]
        columns = {column for cell in starting for column in cell.columns}
        if index and _starts_row(index, starting, bool(columns & taken), cells, table):
            rules = table.rules_above[index]
            edges.append(rules[0].y if rules else table.levels[index] - table.pitch(index) / 2)
            taken = set()
        taken |= columns
        rows.append(len(edges))
    for cell in cells:
        cell.rows = range(rows[cell.rows.start], rows[cell.rows[-1]] + 1)
    return edges


def _starts_row(
    index: int,
    starting: Sequence[GridCell],
    is_taken: bool,
    cells: Sequence[GridCell],
    table: Lines,
) -> bool:
    if is_taken:
        return True
    if not starting:
        return False
    is_bridged = any(cell.rows.start < index < cell.rows.stop for cell in cells)
    is_apart = table.pitch(index) > 0.9 * table.em
    return bool(table.rules_above[index]) or (is_apart and not is_bridged)
