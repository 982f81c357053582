"""The last check of a page: finds ink that looks like print and lies in no detected line."""

from collections.abc import Iterator, Sequence
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.detection.ink import BOX_HEIGHT_RATIO, Ink, row_of

# In line heights.
GLYPH_HEIGHTS: Final = 0.25, 1.2
WORD_GAP_LINES_MAX: Final = 0.7
# Print has paper around it. Parts of a drawing or a photo have more ink than this nearby.
NEARBY_INK_SHARE_MAX: Final = 0.2
# A row of pixels with this much ink is a rule, and is not counted.
RULE_SHARE_MIN: Final = 0.9
# Less print than this, in its own heights, counts only where it is level with other text.
LINE_ASPECT_MIN: Final = 4
ROW_OFFSET_LINES_MAX: Final = 0.2
# No glyph that is wider than a stroke fills this much of its box.
BLOT_SHARE_MIN: Final = 0.7
# A page with more pieces than this is a pattern. It bounds the time that they cost.
PIECES_MAX: Final = 300


def find_missed_text(ink: Ink, lines: Sequence[Box], covered: Sequence[Box]) -> list[Box]:
    """`lines` hold the text that was read. No result overlaps the text in a box of `covered`."""
    glyphs = np.zeros(ink.mask.shape, np.uint8)
    for glyph in ink.unexplained(covered):
        if glyph.height >= GLYPH_HEIGHTS[0] * ink.line_height:
            glyphs[glyph.slices] = glyph.height <= GLYPH_HEIGHTS[1] * ink.line_height
    found = []
    for piece in _join(glyphs, ink.line_height):
        padding = (BOX_HEIGHT_RATIO - 1) * piece.height
        box = Box.centered(piece.x, piece.y, piece.width + padding, piece.height + padding)
        is_placed = piece.width >= LINE_ASPECT_MIN * piece.height or _fits_a_row(piece, lines, ink)
        ink_max = (1 + NEARBY_INK_SHARE_MAX) * ink.count(piece)
        if is_placed and _count_without_rules(ink, box) <= ink_max:
            found.append(box)
    return found if len(found) <= PIECES_MAX else []


def _count_without_rules(ink: Ink, box: Box) -> int:
    mask = ink.mask[box.slices]
    if not mask.size:
        return 0
    # The edge of a faxed rule is ragged.
    near_rule = np.convolve(mask.mean(axis=1) >= RULE_SHARE_MIN, np.ones(3))[1:-1] > 0
    return int(np.count_nonzero(mask[np.ix_(~near_rule, ~mask.all(axis=0))]))


def _fits_a_row(piece: Box, lines: Sequence[Box], ink: Ink) -> bool:
    row = row_of(piece, lines, ROW_OFFSET_LINES_MAX)
    is_blot = piece.width > piece.height / 3 and ink.count(piece) > BLOT_SHARE_MIN * piece.area
    return row is not None and piece.height < row.height and not is_blot


def _join(glyphs: cv2.typing.MatLike, line_height: float) -> Iterator[Box]:
    """Joins glyphs into words and lines."""
    if not glyphs.any():
        return
    gap = np.ones((1, round(WORD_GAP_LINES_MAX * line_height) | 1), np.uint8)
    joined = cv2.morphologyEx(glyphs, cv2.MORPH_CLOSE, gap)
    contours, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for left, top, width, height in map(cv2.boundingRect, contours):
        if height <= GLYPH_HEIGHTS[1] * line_height:
            yield Box(left, top, left + width, top + height)
