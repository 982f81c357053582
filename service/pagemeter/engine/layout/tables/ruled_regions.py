"""Groups rules into the regions that they frame."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.prose import CAPTION, is_prose
from pagemeter.engine.layout.proximity import centers, touching, touching_groups
from pagemeter.engine.layout.segments import Row, Segment, group_rows, text_size
from pagemeter.engine.layout.tables.columns import split_into_cells

# All in ems. Rules this close touch.
TOUCHING_DISTANCE_MAX: Final = 0.5
# The rules of one table begin and end within this distance of each other.
END_DISTANCE_MAX: Final = 1
# Between two rules with no text, more than this is the space between two tables.
EMPTY_BAND_MAX: Final = 0.8
# More white space than this between two lines ends a table.
ROW_GAP_MAX: Final = 2.6
# A row of one line is this high between its rules, or this high if it is generously padded.
ROW_HEIGHT_MAX: Final = 2
SPACED_ROW_HEIGHT_MAX: Final = 3
INDENT_MAX: Final = 3
GUTTER_MIN: Final = 0.9
# A narrower frame is a checkbox or a key, and a lower one inside another is one of its cells.
WIDTH_MIN: Final = 4
PART_HEIGHT_MAX: Final = 4


def find_ruled_regions(segments: Sequence[Segment], graphics: Graphics) -> list[Box]:
    """The smallest come first, since a page's border may frame several tables."""
    if not segments:
        return []
    em = text_size(segments)
    frames = sorted(
        touching_groups(graphics.horizontal + graphics.vertical, TOUCHING_DISTANCE_MAX * em),
        key=lambda box: box.top,
    )
    points = centers(segments)
    regions: list[Box] = []
    for frame in (frame for frame in frames if frame.width >= WIDTH_MIN * em):
        above = [r for r in regions if r.top <= frame.top and _has_same_ends(r, frame, em)]
        upper = max(above, key=lambda region: region.bottom, default=None)
        if upper:
            band = Box(upper.left, upper.bottom, upper.right, frame.top)
            between = [segments[index] for index in np.flatnonzero(touching(points, band)).tolist()]
            if _is_one_table(upper, frame, between, graphics, em):
                regions.remove(upper)
                frame = Box.around([upper, frame])
        regions.append(frame)
    regions = [region for region in regions if region.height > em]
    return sorted((r for r in regions if not _is_part(r, regions, em)), key=lambda r: r.area)


def _has_same_ends(a: Box, b: Box, em: float) -> bool:
    return max(abs(a.left - b.left), abs(a.right - b.right)) <= END_DISTANCE_MAX * em


def _is_one_table(
    upper: Box, lower: Box, inside: Sequence[Segment], graphics: Graphics, em: float
) -> bool:
    band = Box(upper.left, upper.bottom, upper.right, lower.top)
    if not inside:
        return band.height <= EMPTY_BAND_MAX * em
    rows = [split_into_cells(row, graphics.vertical) for row in group_rows(inside)]
    if any(CAPTION.match(row[0].text) for row in rows):
        return False
    if any(s.box.left < band.left - em or s.box.right > band.right + em for s in inside):
        return False
    is_between_boxes = min(upper.height, lower.height) > em
    # A cell's long line may look like prose, but does not start at the table's left edge.
    prose = sum(
        is_prose(row, band.width) and row[0].box.left < band.left + INDENT_MAX * em for row in rows
    )
    if len(rows) == 1 and band.height < SPACED_ROW_HEIGHT_MAX * em:
        is_subheading = not (is_between_boxes or prose)
        is_stripe = (
            band.height < ROW_HEIGHT_MAX * em
            and min(upper.height, lower.height) < PART_HEIGHT_MAX * em
        )
        return len(rows[0]) > 1 or is_subheading or is_stripe
    edges = [
        band.top,
        *(y for row in rows for y in (row[0].box.top, row[0].box.bottom)),
        band.bottom,
    ]
    gap = max(below - above for above, below in zip(edges[::2], edges[1::2], strict=True))
    several = sum(len(row) > 1 for row in rows)
    # Between two boxes, one gutter may be that of a list.
    has_columns = 3 * several >= len(rows) or _count_gutters(rows, em) > is_between_boxes
    return has_columns and len(rows) > 4 * prose and gap < ROW_GAP_MAX * em


def _count_gutters(rows: Sequence[Row], em: float) -> int:
    """The strips of white space that run down between cells, even if their lines are staggered."""
    boxes = sorted(segment.box for row in rows for segment in row)
    reaches = accumulate((box.right for box in boxes), max)
    return sum(
        box.left - reach > GUTTER_MIN * em for reach, box in zip(reaches, boxes[1:], strict=False)
    )


def _is_part(region: Box, regions: Sequence[Box], em: float) -> bool:
    """A shaded cell, or a group of short rules, inside a table that is not much larger."""
    inner = region.padded(-em, -em / 2)
    return region.height < PART_HEIGHT_MAX * em and any(
        other != region and other.contains(*inner[:2]) and other.contains(*inner[2:])
        for other in regions
    )
