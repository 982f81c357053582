"""Columns of upright Chinese, Japanese or Korean characters, which are read downwards."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Final

from pagemeter.engine.text_layer.glyphs import Glyph, Space

# Characters in a column are set solid. The rows of a table are further apart.
STEP_EMS_MAX: Final = 1.15
# A long column may be letter-spaced.
LONG_COLUMN_GLYPHS_MIN: Final = 6
LONG_COLUMN_STEP_EMS_MAX: Final = 1.35
# Punctuation sits in a corner of its square, so one step may be this long, and this far aside.
REACH_EMS_MAX: Final = 1.8
OFFSET_EMS_MAX: Final = 0.6

_FULL_WIDTH: Final = re.compile(
    "[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe10-\ufe4f\uff01-\uff60]"
)


def turn_columns(glyphs: list[Glyph]) -> list[Glyph]:
    """Gives each column's glyphs a baseline that runs down the page."""
    if not _FULL_WIDTH.search("".join(glyph.text for glyph in glyphs)):
        return glyphs
    for column in _stacks(glyphs):
        wide = [glyph for glyph in column if _FULL_WIDTH.match(glyph.text)]
        if len(wide) < 2 or 2 * len(wide) < len(column):
            continue
        size, is_long = wide[0].style.size, len(wide) >= LONG_COLUMN_GLYPHS_MIN
        step = median(above.middle - below.middle for above, below in pairwise(column)) / size
        if 0.5 < step <= (LONG_COLUMN_STEP_EMS_MAX if is_long else STEP_EMS_MAX):
            _turn(column, median(glyph.center for glyph in wide), size)
    return glyphs


def _stacks(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    stack = [glyphs[0]]
    for last, glyph in pairwise(glyphs):
        size = glyph.style.size
        if not (
            glyph.style.direction == last.style.direction
            and abs(glyph.center - stack[0].center) < OFFSET_EMS_MAX * size
            # The digits of a short number stand side by side in one square.
            and -size / 4 < last.middle - glyph.middle < REACH_EMS_MAX * size
        ):
            yield stack
            stack = []
        stack.append(glyph)
    yield stack


def _turn(column: list[Glyph], axis: float, size: float) -> None:
    direction = round(column[0].style.direction - math.pi / 2, 6)
    for glyph in column:
        glyph.style = replace(
            glyph.style, direction=direction, baseline=axis, span_boxes=[], is_vertical=True
        )
        along = -glyph.middle
        glyph.left, glyph.right = along - size / 2, along + size / 2
        glyph.bottom, glyph.top = axis - size / 2, axis + size / 2
        glyph.ink = None
        if glyph is not column[0] and glyph.space is not Space.WRITTEN:
            glyph.space = Space.NONE
