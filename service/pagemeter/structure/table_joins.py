"""Decides whether a table's rows go on from another's, and which of their columns are the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from statistics import median
from typing import Final, NamedTuple

from pagemeter.datamodel.tree import Block, Cell, Join
from pagemeter.export.markdown import has_spans

# A job holds the shapes of all its tables at once, so only this much of each one's top is kept.
HEADER_ROWS_MAX: Final = 6
ROW_CHARACTERS_MAX: Final = 300
# OCR reads the same header a little differently on each page.
HEADER_SIMILARITY_MIN: Final = 0.88
# Of the narrower part's columns: those that must share an edge or a middle with the other's.
ALIGNED_SHARE_MIN: Final = 0.65
# In heights of a row: how far such edges may differ.
ALIGNMENT_ROWS_MAX: Final = 0.4
# Comparing each column with each other one would take long beyond this.
COLUMNS_MAX: Final = 100
# A column is of numbers if this share of its cells are, and of words if this share are not.
KIND_SHARE_MIN: Final = 0.8

_NUMBER: Final = re.compile(r"\W*(?:[A-Z]{1,3}\W*)?\d[\d\W]*(?:[A-Za-z]{1,3}\W*)?")
_YEAR: Final = re.compile(r"\D*(?:19|20)\d\d\W*(?:\d\d)?")
_NOT_ALPHANUMERIC: Final = re.compile(r"\W+|cont(?:inued|['\u2019]d)")
_NOT_DIGIT: Final = re.compile(r"\D+")
_TOTALS: Final = frozenset(("total", "totals", "grand total", "gesamt", "summe", "合计"))
_CARRIED_FORWARD: Final = re.compile("carried|übertrag|àreporter|sumaysigue")

Extent = tuple[int, int]


class Row(NamedTuple):
    key: str
    """Its letters and digits, whichever cells they fell into."""
    has_amounts: bool


class TableShape(NamedTuple):
    extents: Sequence[Extent | None]
    are_numeric: Sequence[bool | None]
    """For each column, below the header. None if it is mixed or empty."""
    first_rows: Sequence[Row]
    header_rows: int
    starts_with_labels: bool | None
    """Whether its first row names its columns of numbers. None if it has no such column."""
    ends_with_total: bool
    carried_digits: str
    """Those of the amount that its last row carries forward, if it does."""
    line_height: float
    row_height: float
    """The lowest."""
    first_row_height: float
    """Of its header and the row below, which a page must have room for."""
    has_spans: bool


def table_shape(table: Block) -> TableShape:
    rows = [list(row) for _, row in groupby(table.cells, lambda cell: cell.row)]
    columns: list[list[bool]] = [[] for _ in table.column_extents]
    for cell in (cell for row in rows[max(table.header_rows, 1) :] for cell in row):
        if cell.column_span == 1 and any(map(str.isalnum, cell.text)):
            columns[cell.column].append(bool(_NUMBER.fullmatch(cell.text)))
    are_numeric = list(map(_is_numeric, columns))
    above_numbers = [cell.text for cell in rows[0] if cell.text and are_numeric[cell.column]]
    labels = sum(any(map(str.isalnum, text)) and not _is_amount(text) for text in above_numbers)
    last = [cell.text for cell in rows[-1] if cell.text] or [""]
    is_carried = _CARRIED_FORWARD.search(_row(rows[-1]).key)
    return TableShape(
        extents=table.column_extents,
        are_numeric=are_numeric,
        first_rows=[_row(row) for row in rows[:HEADER_ROWS_MAX]],
        header_rows=table.header_rows,
        starts_with_labels=2 * labels > len(above_numbers) if above_numbers else None,
        ends_with_total=last[0].casefold().strip(" :.") in _TOTALS,
        carried_digits=_NOT_DIGIT.sub("", last[-1]) if is_carried else "",
        line_height=median([line.box[3] - line.box[1] for line in table.lines] or [0]),
        row_height=min(row[0].box[3] - row[0].box[1] for row in rows),
        first_row_height=rows[min(table.header_rows, len(rows) - 1)][0].box[3] - table.box[1],
        has_spans=has_spans(table.cells),
    )


def is_brought_forward(earlier: TableShape, later: TableShape) -> bool:
    """Whether the later part opens with the amount that the earlier one carries forward."""
    amounts = (_NOT_DIGIT.sub("", row.key) for row in later.first_rows if row.has_amounts)
    return bool(earlier.carried_digits) and next(amounts, "").endswith(earlier.carried_digits)


def _is_numeric(cells: Sequence[bool]) -> bool | None:
    numbers = sum(cells)
    if not cells or max(numbers, len(cells) - numbers) < KIND_SHARE_MIN * len(cells):
        return None
    return 2 * numbers > len(cells)


def _is_amount(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and not _YEAR.fullmatch(text)


def _row(cells: Sequence[Cell]) -> Row:
    key = _NOT_ALPHANUMERIC.sub("", "".join(cell.text for cell in cells).casefold())
    return Row(key[:ROW_CHARACTERS_MAX], any(_is_amount(cell.text) for cell in cells))


@dataclass(eq=False)
class _Column:
    extent: Extent | None
    """In the latest part that has it, moved to where the first part lies."""
    is_numeric: bool | None


class _Part(NamedTuple):
    block_id: str
    shape: TableShape
    columns: list[_Column]
    repeated_rows: int


class JoinedTable:
    """The parts of a table so far."""

    def __init__(self, block_id: str, shape: TableShape) -> None:
        self._columns = list(map(_Column, shape.extents, shape.are_numeric))
        self._parts = [_Part(block_id, shape, list(self._columns), 0)]

    def extend(
        self, block_id: str, shape: TableShape, *, is_scanned: bool, is_announced: bool
    ) -> bool:
        """Adds the part, unless it has a header of its own or other columns."""
        if max(len(shape.extents), len(self._columns)) > COLUMNS_MAX:
            return False
        first = self._parts[0].shape
        repeated = _repeated_rows(first, shape, is_scanned)
        # A part that is said to be continued may reword its header, which then stays as a row.
        is_reworded = is_announced and _are_alike(first.first_rows[0].key, shape.first_rows[0].key)
        if not repeated and _has_header(shape) and not is_reworded:
            return False
        places, shift = _align(self._columns, shape)
        if repeated and len(shape.extents) == len(self._columns):
            places = list(range(len(self._columns)))
        elif not places or not (repeated or self._has_same_kinds(places, shape)):
            return False
        self._parts.append(_Part(block_id, shape, self._adopt(places, shape, shift), repeated))
        return True

    def joins(self) -> dict[str, Join]:
        """By block id. A table of one part has none."""
        if len(parts := self._parts) == 1:
            return {}
        places = {column: place for place, column in enumerate(self._columns)}
        is_spanned = any(part.shape.has_spans for part in parts)
        header_rows = max(parts[0].shape.header_rows, *(part.repeated_rows for part in parts))
        return {
            part.block_id: Join(
                continues=parts[index - 1].block_id if index else None,
                is_continued=part is not parts[-1],
                columns=[places[column] for column in part.columns],
                column_count=len(places),
                header_rows=part.repeated_rows if index else header_rows,
                has_spans=is_spanned,
            )
            for index, part in enumerate(parts)
        }

    def _has_same_kinds(self, places: Sequence[int | None], shape: TableShape) -> bool:
        pairs = zip(places, shape.are_numeric, strict=True)
        kinds = [{self._columns[p].is_numeric, kind} for p, kind in pairs if p is not None]
        return {True, False} not in kinds

    def _adopt(self, places: Sequence[int | None], shape: TableShape, shift: int) -> list[_Column]:
        """A column that no earlier part had is put in by its position."""
        known, own, after = list(self._columns), list[_Column](), 0
        for place, extent, kind in zip(places, shape.extents, shape.are_numeric, strict=True):
            moved = extent and (extent[0] + shift, extent[1] + shift)
            if place is None:
                later = next((known[p] for p in places[len(own) :] if p is not None), None)
                limit = self._columns.index(later) if later else len(self._columns)
                while after < limit and (self._columns[after].extent or (0, 0)) < (moved or (0, 0)):
                    after += 1
                self._columns.insert(after, column := _Column(moved, kind))
            else:
                column = known[place]
                column.extent = moved or column.extent
            own.append(column)
            after = self._columns.index(column) + 1
        return own


def _has_header(shape: TableShape) -> bool:
    """The layout often takes the top row of a page for a header, so its cells are asked first."""
    if shape.starts_with_labels is None:
        return shape.header_rows > 0 and not shape.first_rows[0].has_amounts
    return shape.starts_with_labels


def _repeated_rows(first: TableShape, later: TableShape, is_scanned: bool) -> int:
    """How many rows of the first part's header a later one repeats. Equal data is no header."""
    count, marked = 0, max(first.header_rows, later.header_rows)
    for ours, theirs in zip(first.first_rows, later.first_rows, strict=False):
        is_header = count < marked and (count < first.header_rows or not ours.has_amounts)
        if is_header or (count == 0 and not ours.has_amounts):
            if ours.key != theirs.key and not (is_scanned and _are_alike(ours.key, theirs.key)):
                # Headers that differ in a lower row, such as that of the years, are not the same.
                return 0 if count < min(first.header_rows, later.header_rows) else count
            count += 1
    return count


def _are_alike(ours: str, theirs: str) -> bool:
    has_same_digits = _NOT_DIGIT.sub("", ours) == _NOT_DIGIT.sub("", theirs)
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    return has_same_digits and matcher.ratio() >= HEADER_SIMILARITY_MIN


def _align(columns: Sequence[_Column], shape: TableShape) -> tuple[list[int | None], int]:
    """The place of each of the shape's columns, and how far it must be moved to lie on them.

    Facing pages have different margins. No places are given if too few columns line up.
    """
    ours = [column.extent for column in columns if column.extent]
    theirs = [extent for extent in shape.extents if extent]
    if not ours or not theirs:
        return [], 0
    tolerance = ALIGNMENT_ROWS_MAX * shape.row_height
    shifts = 0, ours[0][0] - theirs[0][0], ours[-1][1] - theirs[-1][1], ours[0][1] - theirs[0][1]
    aligned, places, shift = max(
        ((*_match(columns, shape.extents, shift, tolerance), shift) for shift in shifts),
        key=lambda found: found[0],
    )
    fewer, more = sorted((len(ours), len(theirs)))
    is_aligned = aligned >= max(2, ALIGNED_SHARE_MIN * fewer) and 2 * fewer >= more
    return places if is_aligned else [], shift


def _match(
    columns: Sequence[_Column], extents: Sequence[Extent | None], shift: int, tolerance: float
) -> tuple[int, list[int | None]]:
    """How many columns line up, and for each extent the later column that it overlaps most."""
    aligned, places, start = 0, list[int | None](), 0
    for extent in extents:
        left, right = (extent[0] + shift, extent[1] + shift) if extent else (0, 0)
        overlaps = [
            (min(right, other[1]) - max(left, other[0]), place, other)
            for place in range(start, len(columns))
            if (other := columns[place].extent)
        ]
        overlap, place, other = max(overlaps, default=(0, 0, (0, 0)))
        places.append(place if overlap > 0 else None)
        if overlap > 0:
            start, lefts, rights = place + 1, left - other[0], right - other[1]
            aligned += min(abs(lefts), abs(rights), abs(lefts + rights) / 2) <= tolerance
    return aligned, places
