"""Finds dashes that stand alone: an empty cell's, or a minus that is set apart from its amount.

The detector misses most of them, and the recognizer takes others for `1` or a Chinese numeral.
"""

from collections.abc import Iterator, Sequence
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.detection.ink import Component, Ink, row_of

# In line heights, from a hyphen to an em dash.
LENGTHS: Final = 0.11, 1.1
THICKNESSES: Final = 0, 0.2
# A full stop or a speck is rounder, and a hair or a scratch fills less of its box.
ASPECT_MIN: Final = 1.5
FILLED_SHARE_MIN: Final = 0.6
# A dash is level with the middle of its row. An underscore or an underline is further off.
ROW_OFFSET_LINES_MAX: Final = 0.25
# One piece of a dashed rule, or a stroke of a drawing, has other ink this near.
CLEARANCE_LINES: Final = 0.8, 0.3


def find_dashes(ink: Ink, lines: Sequence[Box]) -> Iterator[tuple[str, Box]]:
    """Each dash, with a box as high as its row. `lines` hold the text that was read."""
    found = list(_lone_strokes(ink, lines))
    solid = {each.box for each, _ in found if each.area >= FILLED_SHARE_MIN * each.box.area}
    for component, row in found:
        box = component.box
        # In a photograph a dash may step by a pixel, and then the others of its column show it.
        if box in solid or any(_share_a_column(box, other) for other in solid):
            yield "-", Box(box.left, row.top, box.right, row.bottom)


def _share_a_column(first: Box, second: Box) -> bool:
    return first.shared_width(second) > min(first.width, second.width) / 2


def _lone_strokes(ink: Ink, lines: Sequence[Box]) -> Iterator[tuple[Component, Box]]:
    """Each with its row."""
    for component in ink.components(LENGTHS, THICKNESSES):
        box = component.box
        is_filled = component.area >= FILLED_SHARE_MIN * box.width * (box.height - 1)
        if box.width < ASPECT_MIN * box.height or not is_filled:
            continue
        row = row_of(box, lines, ROW_OFFSET_LINES_MAX)
        if row and not row.contains(box.x, box.y) and _is_alone(component, row, ink):
            yield component, row


def _is_alone(component: Component, row: Box, ink: Ink) -> bool:
    """It may be close to its row's text, as a minus is, and to a table's rules."""
    box = component.box
    dx, dy = (share * ink.line_height for share in CLEARANCE_LINES)
    left = max(box.left - dx, row.right) if row.right <= box.x else box.left - dx
    right = min(box.right + dx, row.left) if box.x <= row.left else box.right + dx
    return not ink.has_neighbour(component, Box(left, box.top - dy, right, box.bottom + dy))
