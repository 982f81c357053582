"""Finds ticked and empty checkboxes by their square frames."""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.detection.ink import Component, Ink, row_of
from pagemeter.engine.ocr.recognition.line_image import Mask

TICKED: Final = "☒"
EMPTY: Final = "☐"

# In line heights. The upper end leaves room for a tick that runs out of its box.
SIZES: Final = 0.4, 2.2
SIDE_RATIO_MAX: Final = 1.2
# A row with less ink than this share of the component's size holds only the end of a tick.
OUTLINE_SHARE_MIN: Final = 0.3
# Of its size. The letters of a word are closer together than a checkbox is to its label.
CLEARANCE_SHARE_MIN: Final = 0.27
# Corners may be a little rounded. The sides of an O, a D or a zero cover less.
SIDE_SHARE_MIN: Final = 0.86
# Of the inside. Less is a speck, and more is a solid bullet or a chart's legend.
TICK_SHARES: Final = 0.05, 0.92
# Of 255. Paper shows beside any tick, and a legend's swatch has another colour throughout.
FILL_CONTRAST_MIN: Final = 40
# A checkbox is level with its label, or with the label's first line.
ROW_OFFSET_LINES_MAX: Final = 0.5


def find_checkboxes(ink: Ink, lines: Sequence[Box]) -> Iterator[tuple[str, Box]]:
    """Each checkbox, with a box as high as its row. `lines` hold the text that was read."""
    for component in ink.components(SIZES, SIZES):
        frame = _frame(component, ink.shape(component))
        row = frame and row_of(frame, lines, ROW_OFFSET_LINES_MAX)
        if not (
            frame
            and row
            and frame.height >= SIZES[0] * row.height
            and _is_apart(frame, component, ink)
        ):
            continue
        inside = Box.centered(frame.x, frame.y, 0.62 * frame.width, 0.62 * frame.height)
        share = ink.mask[inside.slices].mean()
        fill = ink.paper_colour(frame.padded(frame.width, 0)) - ink.paper_colour(inside)
        if share <= TICK_SHARES[1] and fill.max() < FILL_CONTRAST_MIN:
            state = TICKED if share >= TICK_SHARES[0] else EMPTY
            yield state, Box(frame.left, row.top, frame.right, row.bottom)


def _frame(component: Component, shape: Mask) -> Box | None:
    """The component's square outline, if it has one. A tick that runs out of it is left out."""
    length_min = OUTLINE_SHARE_MIN * min(shape.shape)
    rows, columns = (np.flatnonzero(shape.sum(axis) >= length_min).tolist() for axis in (1, 0))
    if not (rows and columns):
        return None
    frame = Box(columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)
    short, long = sorted((frame.width, frame.height))
    if long > SIDE_RATIO_MAX * short or short < 2 * length_min:
        return None
    square, depth = shape[frame.slices], max(2, round(short / 6))
    sides = square[:depth], square[-depth:], square.T[:depth], square.T[-depth:]
    if any(side.sum(axis=1).max() < SIDE_SHARE_MIN * side.shape[1] for side in sides):
        return None
    return frame.moved(component.box.left, component.box.top)


def _is_apart(frame: Box, component: Component, ink: Ink) -> bool:
    """Whether it has paper on both sides, unlike a letter in a word."""
    beside = Box.around([component.box, frame.padded(CLEARANCE_SHARE_MIN * frame.height, 0)])
    return ink.count(beside) <= ink.count(component.box) + 2
