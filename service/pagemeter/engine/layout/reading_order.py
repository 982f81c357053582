"""Reading order, from boxes and text alone.

A page is read row by row, which keeps a table's or a receipt's cells on one line. The exception
is a gutter with running text on both sides: there the left is read before the right. Distances
are in line heights, so any unit will do. The page must be upright, with y pointing down.
"""

from bisect import bisect, insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from operator import attrgetter
from statistics import median
from typing import Final, TypeAlias

# A line of running text is at least this long. Dates, amounts and most other cells are not.
PROSE_HEIGHTS_MIN: Final = 7
# Running text also fills its column, where a table's cells are ragged.
FULL_LINE_SHARE_MIN: Final = 0.85
FULL_LINES_MIN: Final = 3
# The rest of a column may be headings, formulas and the labels of figures.
RUNNING_TEXT_SHARE_MIN: Final = 0.6
# Boxes are padded, so they may reach this far over a gutter.
PADDING_HEIGHTS: Final = 0.4
# White space this tall, right across the columns, sets a running head or a table apart from them.
BLOCK_GAP_HEIGHTS_MIN: Final = 0.8
# Cells are a table when this share of their rows has something on both sides of the gutter.
TABLE_ROWS_SHARE_MIN: Final = 0.8
# A fragment is compared with this many on each side, so that a very wide row stays cheap.
NEIGHBOURS_MAX: Final = 4


@dataclass(frozen=True, eq=False)
class Fragment:
    """A run of text with no wide gap in it: a line of a column, or a cell."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


Region: TypeAlias = list[Fragment]
"""Fragments in order from the top."""

_left: Final = attrgetter("left")
_middle: Final = attrgetter("middle")


def arrange(fragments: Sequence[Fragment]) -> list[list[list[int]]]:
    """Groups fragments into regions of rows, in reading order. Each index appears exactly once."""
    index = {fragment: i for i, fragment in enumerate(fragments)}
    pending, regions = [sorted(fragments, key=_middle)], []
    while pending:
        region = pending.pop()
        if parts := _split(region):
            pending.extend(reversed(parts))
        elif region:
            regions.append([[index[fragment] for fragment in row] for row in _rows(region)])
    return regions


def _is_prose(fragment: Fragment) -> bool:
    long = fragment.width >= PROSE_HEIGHTS_MIN * fragment.height
    return long and 2 * sum(map(str.isalpha, fragment.text)) > len(fragment.text)


def _split(region: Region) -> list[Region] | None:
    """Cut at the tallest gutter, into what is above, left of, right of, inset in and below it."""
    prose = [fragment for fragment in region if _is_prose(fragment)]
    if len(prose) < 2 * FULL_LINES_MIN:
        return None
    unit = median(fragment.height for fragment in prose)
    best, best_height = None, 0.0
    full_height = region[-1].bottom - region[0].top
    for x in _column_starts(prose, unit):
        if best_height + unit >= full_height:
            break
        for band in _bands(region, prose, x, unit):
            band = _trim(band, x, unit)
            height = band[-1].bottom - band[0].top if band else 0
            left, right = _sides([f for f in band if not _crosses(f, x, unit)], x)
            if height > best_height + unit and _are_columns(left, right, unit):
                inset = [fragment for fragment in band if _crosses(fragment, x, unit)]
                start, stop = region.index(band[0]), region.index(band[-1]) + 1
                best, best_height = [region[:start], left, right, inset, region[stop:]], height
    return best


def _column_starts(prose: Region, unit: float) -> Iterator[float]:
    """The places, from the left, where several lines begin."""
    lefts = sorted(fragment.left for fragment in prose)
    last = lefts[0]
    for left, later in zip(lefts, lefts[FULL_LINES_MIN - 1 :], strict=False):
        if later - left < unit and left - last > unit / 2:
            yield (last := left)


def _bands(region: Region, prose: Region, x: float, unit: float) -> Iterator[Region]:
    """The stretches of the region, from the top, in which nothing but an inset crosses `x`."""
    band: Region = []
    for fragment in region:
        if _crosses(fragment, x, unit) and not _is_inset(fragment, prose, unit):
            yield band
            band = []
        else:
            band.append(fragment)
    yield band


def _crosses(fragment: Fragment, x: float, unit: float) -> bool:
    return fragment.left + PADDING_HEIGHTS * unit < x < fragment.right - PADDING_HEIGHTS * unit


def _is_inset(fragment: Fragment, prose: Region, unit: float) -> bool:
    """Whether this is a caption or a quotation that two columns flow around."""
    start, stop = (bisect(prose, fragment.middle + dy, key=_middle) for dy in (-unit, unit))
    # A middle column also has text on both sides, but is as wide as that text.
    wider = [f for f in prose[start:stop] if fragment.width < FULL_LINE_SHARE_MIN * f.width]
    return all(_sides(wider, (fragment.left + fragment.right) / 2))


def _sides(band: Region, x: float) -> tuple[Region, Region]:
    left = [f for f in band if f.left + f.right < 2 * x]
    return left, [f for f in band if f.left + f.right >= 2 * x]


def _trim(band: Region, x: float, unit: float) -> Region:
    """Drop running heads, footers and tables that happen to have a gap at the gutter."""
    blocks: list[Region] = []
    bottom = float("-inf")
    for fragment in band:
        if fragment.top - bottom > BLOCK_GAP_HEIGHTS_MIN * unit:
            blocks.append([])
        blocks[-1].append(fragment)
        bottom = max(bottom, fragment.bottom)
    for end in (0, -1):
        while blocks and _reads_across(blocks[end], x, unit):
            blocks.pop(end)
    return list(chain.from_iterable(blocks))


def _reads_across(block: Region, x: float, unit: float) -> bool:
    rows = _rows(block)
    spanning = sum(all(_sides(row, x)) for row in rows)
    cells = 2 * sum(map(_is_prose, block)) <= len(block)
    table = cells and spanning >= TABLE_ROWS_SHARE_MIN * len(rows)
    # The labels of a figure can outnumber the lines of the columns that hold it.
    return len(rows) == 1 or (table and not _are_columns(*_sides(block, x), unit))


def _are_columns(left: Region, right: Region, unit: float) -> bool:
    if not left or not right:
        return False
    # Text that only steps sideways, as a letter's addresses do, is not side by side.
    if min(left[-1].bottom, right[-1].bottom) - max(left[0].top, right[0].top) < unit:
        return False
    ends, starts = [row[-1] for row in _rows(left)], [row[0] for row in _rows(right)]
    return _is_running_text(ends, left) and _is_running_text(starts, right)


def _is_running_text(beside_gutter: Region, side: Region) -> bool:
    # Each line is compared with the next, since a column narrows as it passes a picture.
    full = {
        line
        for pair in pairwise(filter(_is_prose, beside_gutter))
        if min(f.width for f in pair) >= FULL_LINE_SHARE_MIN * max(f.width for f in pair)
        for line in pair
    }
    return (
        len(full) >= FULL_LINES_MIN
        and _length(full) >= RUNNING_TEXT_SHARE_MIN * _length(beside_gutter)
        and _length(filter(_is_prose, side)) >= RUNNING_TEXT_SHARE_MIN * _length(side)
    )


def _length(fragments: Iterable[Fragment]) -> float:
    return sum(fragment.width for fragment in fragments)


def _rows(region: Region) -> list[Region]:
    """Group fragments, given from the top, into rows that each run from the left."""
    rows: list[Region] = []
    for fragment in region:
        if rows and _joins(rows[-1], fragment):
            insort(rows[-1], fragment, key=_left)
        else:
            rows.append([fragment])
    return rows


def _joins(row: Region, fragment: Fragment) -> bool:
    def overlap(other: Fragment) -> float:
        return min(fragment.right, other.right) - max(fragment.left, other.left)

    # The nearest neighbour decides, so that a row can follow a curl in the paper.
    place = bisect(row, fragment.left, key=_left)
    nearest = max(row[max(0, place - NEIGHBOURS_MAX) : place + NEIGHBOURS_MAX], key=overlap)
    stacked = overlap(nearest) > 0.8 * min(fragment.width, nearest.width)
    shared = min(fragment.bottom, nearest.bottom) - max(fragment.top, nearest.top)
    return not stacked and shared > 0.5 * min(fragment.height, nearest.height)
