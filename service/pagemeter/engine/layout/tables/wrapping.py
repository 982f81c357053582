"""Decides which lines of a table go on with the row above: by rules, by spacing, or by wording."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Final

from pagemeter.engine.layout.tables.bands import CellLine, TableLines, cut
from pagemeter.engine.layout.tables.grid import BULLET, GridCell, is_number

# The lines of one cell are closer than this share of the distance between rows.
TIGHT_PITCH_SHARE_MAX: Final = 0.85
# Rows with any padding are this many times further apart than the lines of a paragraph.
PADDED_PITCH_RATIO_MIN: Final = 1.15
# In ems. Lines that are further apart are not those of one paragraph.
LEADING_MAX: Final = 1.6
HEADER_LINES_MAX: Final = 8
# Of the table's width. A shorter rule underlines a heading that spans some of the columns.
HEADER_RULE_SHARE_MIN: Final = 0.9
# Fewer bands between rules are a header, a body and a total, and not the table's rows.
RULED_BANDS_MIN: Final = 4
# Of a column's width, which includes the gutter. Text that wraps has filled this much.
FULL_LINE_SHARE_MIN: Final = 0.7

_MARK: Final = re.compile(r"(?i)[xyn✓✔✗✘√+]|yes|no|n/?a")


def find_continuations(table: TableLines) -> list[bool]:
    """For each line, whether it belongs to the same row as the line above it."""
    continues = [False] * len(table.lines)
    header = _header(table)
    evident = _evident_rows(table)
    starts = {row.start for row in evident if _count_labels(row, table)}
    inner = {index for row in evident for index in row[1:]}
    full = [n for n in range(1, len(continues)) if n not in header and _has_value(table.lines[n])]
    row_pitch = median(map(table.pitch, full)) if full else 0
    for band in table.bands:
        row = list(table.lines[band.start])
        for index in band[1:]:
            line = table.lines[index]
            if index in inner:
                continues[index] = True
            elif index in header:
                continues[index] = not _repeats_numbers(row, line)
            elif index not in starts and not _begins_above_label(index, table):
                is_tight = table.pitch(index) < TIGHT_PITCH_SHARE_MAX * row_pitch
                continues[index] = _is_wrapped(row, line, is_tight, table)
            row = row + line if continues[index] else list(line)
    return continues


def reads_on(upper: GridCell, lower: GridCell, table: TableLines) -> bool:
    """Whether the upper line was full, and the lower one starts in the middle of a phrase."""
    is_open = upper.text.endswith((",", "-", "/", " and", " of", " or", " &"))
    is_phrase = " " in upper.text or upper.text.endswith("-")
    return is_phrase and (is_open or not _starts_afresh(lower)) and _is_full(upper, lower, table)


def is_plain_number(cell: GridCell) -> bool:
    """One in brackets is often the error or the share of the number above it."""
    return is_number(cell.text) and cell.text[0] not in "(["


def _evident_rows(table: TableLines) -> list[range]:
    """The runs of lines that rules, or else padding, show to be one row each."""
    bands = table.bands
    is_ruled = len(bands) >= RULED_BANDS_MIN or (
        len(bands) > 1 and all(_count_labels(band, table) <= 1 for band in bands[1:])
    )
    if is_ruled and (rows := _single_rows(bands, table)):
        return rows
    if not (leadings := list(_leadings(table))):
        return []
    limit = PADDED_PITCH_RATIO_MIN * median(leadings)
    runs = [run for b in bands for run in cut(b, (n for n in b[1:] if table.pitch(n) > limit))]
    rows = _single_rows(runs, table) if len(runs) > len(bands) else []
    return [row for row in rows if _count_labels(row, table) <= 1]


def _single_rows(runs: Sequence[range], table: TableLines) -> list[range]:
    """The runs that are one row, provided that most are. Otherwise they are groups of rows."""
    rows = [run for run in runs if not _holds_several_rows(table.lines[run.start : run.stop])]
    return rows if 2 * len(rows) > len(runs) else []


def _leadings(table: TableLines) -> Iterator[float]:
    """The distances between lines that plainly belong to one sentence."""
    latest: dict[range, GridCell] = {}
    for cell in (cell for line in table.lines for cell in line):
        if (upper := latest.get(cell.columns)) and reads_on(upper, cell, table):
            distance = cell.box.y - upper.box.y
            if distance < LEADING_MAX * table.em:
                yield distance
        latest[cell.columns] = cell


def _count_labels(run: range, table: TableLines) -> int:
    """How many entries begin in the first column."""
    cells = [table.lines[n][0] for n in run if table.lines[n][0].columns.start == 0]
    return bool(cells) + sum(
        _starts_afresh(lower) and not (reads_on(upper, lower, table) or BULLET.match(lower.text))
        for upper, lower in pairwise(cells)
    )


def _begins_above_label(index: int, table: TableLines) -> bool:
    """Whether the line opens a sentence that ends beside the next line's label."""
    if index + 1 == len(table.lines) or table.rules_above[index + 1]:
        return False
    line, following = table.lines[index : index + 2]
    below = {cell.columns: cell for cell in following if not _starts_afresh(cell)}
    return line[0].columns.start > following[0].columns.start == 0 and all(
        _starts_afresh(c) and c.columns in below and reads_on(c, below[c.columns], table)
        for c in line
    )


def _holds_several_rows(band: Sequence[CellLine]) -> bool:
    """Whether it has lines that each pair a label with values, or that each hold many numbers."""
    labelled = [
        line
        for line in band
        if any(map(_is_value, line[1:])) and (line[0].columns.start == 0 or _is_label(line[0]))
    ]
    numeric = [line for line in band if sum(map(is_plain_number, line)) > 1]
    # The cells of one row can be aligned in different ways, but each holds only one value.
    values = Counter(cell.columns for line in band for cell in line if _is_value(cell))
    is_repeated = max(values.values(), default=0) > 1
    if is_repeated and (len(labelled) > 1 or len(numeric) > 1):
        return True
    if sum(line[0].columns.start == 0 and _starts_afresh(line[0]) for line in labelled) > 1:
        return True
    shapes = {tuple(cell.columns for cell in line) for line in band}
    are_alike = len(shapes) == 1 and len(band[0]) > 1 and len(band) > 2
    return are_alike and all(_starts_afresh(line[0]) for line in band)


def _is_value(cell: GridCell) -> bool:
    return is_number(cell.text) or bool(_MARK.fullmatch(cell.text))


def _is_label(cell: GridCell) -> bool:
    return cell.text[0].isupper() and not is_number(cell.text)


def _header(table: TableLines) -> range:
    """The lines above the first rule that crosses the table."""
    width = table.xs[-1] - table.xs[0]
    for index, rules in enumerate(table.rules_above[: HEADER_LINES_MAX + 1]):
        if sum(rule.width for rule in rules) > HEADER_RULE_SHARE_MIN * width:
            if sum(map(_has_value, table.lines[:index])) > 2 or index == len(table.lines) - 1 > 2:
                break
            return range(index)
    return range(0)


def _has_value(line: CellLine) -> bool:
    return any(is_number(cell.text) for cell in line if cell.columns.start)


def _repeats_numbers(row: CellLine, line: CellLine) -> bool:
    numeric = {cell.columns for cell in row if is_number(cell.text)}
    return any(cell.columns in numeric and is_number(cell.text) for cell in line)


def _starts_afresh(cell: GridCell) -> bool:
    return not (cell.text[0].islower() or cell.text[0] in "(&")


def _is_wrapped(row: CellLine, line: CellLine, is_tight: bool, table: TableLines) -> bool:
    """Without rules, spacing and the text itself must show that a line goes on with a row."""
    if _repeats_numbers(row, line):
        return False
    above = {cell.columns: cell for cell in row}
    pairs = [(above[cell.columns], cell) for cell in line if cell.columns in above]
    if any(is_number(upper.text) for upper, _ in pairs):
        return False
    if _has_value(line):
        # The values may stand beside the last line of their label.
        return len(row) == 1 and (not pairs or reads_on(*pairs[0], table))
    has_label = line[0].columns.start == 0
    if has_label and pairs and all(cell.columns.start for cell in row):
        return all(reads_on(*pair, table) for pair in pairs)
    if is_tight or (
        pairs and not has_label and row[0].columns.start == 0 and len(line) < len(above)
    ):
        return len(pairs) == len(line)
    return len(pairs) == len(line) and all(reads_on(*pair, table) for pair in pairs)


def _is_full(upper: GridCell, lower: GridCell, table: TableLines) -> bool:
    """Whether the lower line's first word had no room on the upper line."""
    width = table.xs[upper.columns.stop] - table.xs[upper.columns.start]
    needed = upper.segments[-1].box.width + lower.segments[0].tokens[0].box.width + 2 * table.em
    return needed > FULL_LINE_SHARE_MIN * width
