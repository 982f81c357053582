"""Proposes the regions that may be tables: first where rules join up, then where text lines up."""

import math
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.prose import CAPTION, NOTE, PROSE_WORDS_MIN, TABLE_CAPTION, is_prose
from pagemeter.engine.layout.proximity import centers, touching
from pagemeter.engine.layout.reading_order import Fragment, arrange
from pagemeter.engine.layout.segments import Row, Segment, bounds, group_rows, text_size, without
from pagemeter.engine.layout.tables.checks import is_table
from pagemeter.engine.layout.tables.columns import split_into_cells
from pagemeter.engine.layout.tables.grid import Grid, is_number
from pagemeter.engine.layout.tables.ruled_regions import find_ruled_regions
from pagemeter.engine.layout.tables.structure import build_grid

# In ems. This much more white space than the table's rows have ends it, unless a full row follows.
EXTRA_GAP_MAX: Final = 1
FULL_ROW_EXTRA_GAP_MAX: Final = 2.5
# The usual spacing is measured over this many lines.
RECENT_LINES: Final = 8
# Of a frame's width. A note starts at the left, and a cell's long line further in.
NOTE_INDENT_SHARE_MAX: Final = 0.08
# Lines with one cell, such as a wrapped description or a subheading, that may come in a row.
LONE_LINES_MAX: Final = 3
CAPTION_LINES_MAX: Final = 2


def find_ruled_tables(
    segments: Sequence[Segment], sideways: Sequence[Segment], graphics: Graphics
) -> tuple[list[Grid], list[Box]]:
    """The tables, and the other ruled regions. `sideways` text may be the heading of a column."""
    grids, others = [], []
    regions = find_ruled_regions(segments, graphics)
    points, is_free = centers(segments), np.ones(len(segments), bool)
    for region in regions:
        is_inside = is_free & touching(points, region)
        # A header or a last row may lie above or below the rules, but not in another region.
        strip = Box(region.left, -math.inf, region.right, math.inf)
        is_near = is_free & touching(points, strip)
        for other in regions if is_inside.any() else ():
            if other.overlaps(strip) and not other.overlaps(region):
                is_near &= ~touching(points, other)
        indexes = np.flatnonzero(is_near).tolist()
        nearby = [segments[index] for index in indexes]
        turned = [s for s in sideways if region.contains(s.box.x, s.box.y)]
        if len(turned) < is_inside.sum():
            nearby += turned
        if is_inside.any() and (grid := _table_in(region, _cell_rows(nearby, graphics), graphics)):
            grids.append(grid)
            taken = {token.word for segment in grid.segments for token in segment.tokens}
            is_free[indexes] = [segments[index].tokens[0].word not in taken for index in indexes]
            sideways = without(sideways, grid.segments)
        else:
            others.append(region)
    return grids, others


def find_borderless_tables(segments: Sequence[Segment], graphics: Graphics) -> list[Grid]:
    grids = []
    for column in arrange([Fragment(segment.text, *segment.box) for segment in segments]):
        rows = _cell_rows([segments[index] for row in column for index in row], graphics)
        for span in _aligned_spans(rows):
            above = rows[max(0, span.start - CAPTION_LINES_MAX) : span.start]
            has_caption = any(TABLE_CAPTION.match(row[0].text) for row in above)
            members: Sequence[Row] = rows[span.start : span.stop]
            # Under a caption, the table's first line shows how wide it is.
            if not (has_caption and all(len(s.tokens) < PROSE_WORDS_MIN for s in members[0])):
                members = _without_prose_beside(members)
            if len(members) > 1:
                grid = build_grid(members, graphics)
                if is_table(grid, graphics, is_marked=has_caption):
                    grids.append(grid)
    return grids


def _table_in(region: Box, rows: Sequence[Row], graphics: Graphics) -> Grid | None:
    inside = [n for n, row in enumerate(rows) if region.top < row[0].box.y < region.bottom]
    span = _without_notes(rows, range(inside[0], inside[-1] + 1), region) if inside else range(0)
    if not any(len(rows[index]) > 1 for index in span):
        return None
    span = _grow(rows, span, region)
    grid = build_grid(rows[span.start : span.stop], graphics)
    return grid if is_table(grid, graphics, is_marked=True) else None


def _cell_rows(segments: Sequence[Segment], graphics: Graphics) -> list[Row]:
    return [split_into_cells(row, graphics.vertical) for row in group_rows(segments)]


def _without_notes(rows: Sequence[Row], span: range, frame: Box) -> range:
    """A frame may also hold the table's caption and its notes."""
    start, stop, width = span.start, span.stop, frame.width
    first = next((n for n in span if len(rows[n]) > 1 and not CAPTION.match(rows[n][0].text)), stop)
    if any(CAPTION.match(row[0].text) or is_prose(row, width) for row in rows[start:first]):
        start = first
    is_note = {n: is_prose(rows[n], width) or NOTE.match(rows[n][0].text) for n in span}
    last = max((n for n in span if len(rows[n]) > 1 and not is_note[n]), default=start)
    margin = frame.left + NOTE_INDENT_SHARE_MAX * width
    notes = [n for n in range(last + 1, stop) if is_note[n] and rows[n][0].box.left < margin]
    return range(start, notes[0] if notes else stop)


def _without_prose_beside(rows: Sequence[Row]) -> Sequence[Row]:
    """A paragraph may stand beside a table. Its lines go on in the middle of a sentence."""
    for side in (0, -1):
        outer = [row[side] for row in rows]
        running = [s for s in outer if len(s.tokens) >= PROSE_WORDS_MIN and s.text[0].islower()]
        if len(running) > 1 and 3 * len(running) >= len(rows):
            column = bounds(running)
            amounts = sum(is_number(row[~side].text) for row in rows)
            if sum(len(row) > 1 for row in rows) > 2 * amounts:
                rests = ([s for s in row if s.box.shared_width(column) <= 0] for row in rows)
                rows = [rest for rest in rests if rest]
    return rows


def _aligned_spans(rows: Sequence[Row]) -> Iterator[range]:
    """Grows a table from each line with many cells, the fullest first."""
    taken: set[int] = set()
    for seed in sorted(range(len(rows)), key=lambda index: -len(rows[index])):
        if seed not in taken and len(rows[seed]) > 1:
            start = max((index + 1 for index in taken if index < seed), default=0)
            stop = min((index for index in taken if index > seed), default=len(rows))
            span = _grow(rows[start:stop], range(seed - start, seed - start + 1), None)
            span = range(start + span.start, start + span.stop)
            taken.update(span)
            yield span


def _grow(rows: Sequence[Row], span: range, frame: Box | None) -> range:
    """Adds the lines below, and then above, that keep to the same columns."""
    members = list(rows[span.start : span.stop])
    em = text_size(segment for row in members for segment in row)
    fullest, ends = max(members, key=len), []
    for index, step in (span.stop, 1), (span.start - 1, -1):
        end, pending = index - step, list[Row]()
        while 0 <= index < len(rows) and len(pending) <= LONE_LINES_MAX:
            row, gap = rows[index], -bounds(rows[index]).shared_height(bounds(rows[index - step]))
            if gap > _gap_limit(members, row, em, frame) or not _keeps_columns(row, fullest, frame):
                break
            is_indented = row[0].box.left > fullest[0].box.right
            if frame and len(row) == 1 and not is_indented:
                break
            pending.append(row)
            # A line that overlaps the last one is centered beside it.
            if len(row) > 1 or gap < (em / 2 if is_indented else -em / 4):
                members = members + pending if step > 0 else pending[::-1] + members
                end, pending, fullest = index, [], max(fullest, row, key=len)
            index += step
        ends.append(end)
    return range(ends[1], ends[0] + 1)


def _gap_limit(members: Sequence[Row], row: Row, em: float, frame: Box | None) -> float:
    gaps = [b[0].box.top - a[0].box.bottom for a, b in pairwise(members[-RECENT_LINES:])]
    # Staggered lines overlap, which says nothing about the space between rows.
    usual = median([gap for gap in gaps if gap > -em / 4] or [em])
    if frame:
        return usual + EXTRA_GAP_MAX * em
    is_complete = len(row) >= max(3, *map(len, members[-RECENT_LINES:]))
    return usual + (FULL_ROW_EXTRA_GAP_MAX if is_complete else EXTRA_GAP_MAX) * em


def _keeps_columns(row: Row, fullest: Row, frame: Box | None) -> bool:
    """Whether few of the line's cells straddle a gap of the table's fullest line."""
    if CAPTION.match(row[0].text) or NOTE.match(row[0].text):
        return False
    if frame and not frame.padded(row[0].box.height, 0).left < row[0].box.left:
        return False
    lefts, rights = ([s.box.left for s in fullest], sorted(s.box.right for s in fullest))
    overlaps = [bisect_left(lefts, s.box.right) - bisect(rights, s.box.left) for s in row]
    straddling, matched = sum(n > 1 for n in overlaps), sum(n > 0 for n in overlaps)
    if len(row) == 1:
        return not straddling
    is_heading = len(row) < len(fullest) and not is_prose(row, bounds(fullest).width)
    return 2 * matched > len(row) and (is_heading or 3 * straddling < len(row))
