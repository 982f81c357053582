"""Cuts the image of a line out of a page."""

import math
from dataclasses import replace
from typing import Final, cast

import cv2
import numpy as np

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS, LineImage, Mask

# Attention costs by the square of the length. This holds some 500 characters; more are squeezed.
LENGTH_PIXELS_MAX: Final = 9600
LENGTH_PIXELS_MIN: Final = 16
# Warping only samples. Print that shrinks more than this is cropped large and averaged down.
SAMPLED_SCALE_MIN: Final = 0.75
# Ink that begins this far outside the line, and ends within this depth, is of a neighbouring line.
MARGIN_PIXELS: Final = 5
TAIL_PIXELS_MAX: Final = 12
# Ink this wide is shading or a stamp, with print on it. A border is narrower for this share of its
# height, and for the rest may touch a digit or cross a rule.
SHADING_PIXELS_MIN: Final = 13
NARROW_SHARE_MIN: Final = 0.7
# More upright lines than this are a barcode or a drawing.
BORDER_SHARE_MAX: Final = 0.4
# A rule above or below the text lies no further than this from the outside of the margin.
RULE_DEPTH_PIXELS: Final = 11
# Of the line's length. The rest may lie beyond the table's edge.
RULE_SHARE_MIN: Final = 0.9


def crop_line(pixels: Pixels, box: RotatedBox) -> LineImage:
    """The box's pixels, level and at the recognizer's height, from the full-size image."""
    length = min(max(round(LINE_PIXELS * box.aspect), LENGTH_PIXELS_MIN), LENGTH_PIXELS_MAX)
    height = LINE_PIXELS + 2 * MARGIN_PIXELS
    with_margins = replace(box, height=box.height * height / LINE_PIXELS)
    image = level_crop(pixels, with_margins, length, height)
    ink = LineImage(image).ink
    borders = _find_borders(ink)
    if (stray := _with_fringe(_find_tails(ink)) | borders).any():
        is_paper = ~_with_fringe(ink)[::2, ::2]
        image[stray] = np.median(image[::2, ::2][is_paper], axis=0) if is_paper.any() else 255
    line = image[MARGIN_PIXELS:-MARGIN_PIXELS]
    # Faded print reads better at full contrast.
    line = cast(Pixels, cv2.normalize(line, line, 0, 255, cv2.NORM_MINMAX))
    left_edges = np.diff(borders[height // 2].view(np.int8)) > 0
    return LineImage(line, np.flatnonzero(left_edges).tolist())


def _with_fringe(mask: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)), bool)


def level_crop(pixels: Pixels, box: RotatedBox, length: int, height: int) -> Pixels:
    left, top, right, bottom = (max(0, int(edge)) for edge in box.bounds)
    extent, size = np.array([box.length, box.height]), np.array([length, height])
    is_sampled = (size >= SAMPLED_SCALE_MIN * extent).all()
    warped = size if is_sampled else np.ceil(extent).astype(int)
    cos, sin = math.cos(box.angle), math.sin(box.angle)
    turn = np.array([[cos, -sin], [sin, cos]]) * extent / warped
    shift = (box.x - left - 0.5, box.y - top - 0.5) - turn @ ((warped - 1) / 2)
    level = cv2.warpAffine(
        pixels[top : bottom + 2, left : right + 2],
        np.column_stack([turn, shift]),
        warped.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cast(Pixels, cv2.resize(level, (length, height), interpolation=cv2.INTER_AREA))


def _find_tails(ink: Mask) -> Mask:
    """The tails of the line above would be read as accents, and those below as punctuation."""
    tails, depth = np.zeros_like(ink), MARGIN_PIXELS + TAIL_PIXELS_MAX
    for rows in slice(depth), slice(None, -depth - 1, -1):
        band = ink[rows]
        if band[0].any() and band[MARGIN_PIXELS].any():
            labels = np.asarray(cv2.connectedComponents(band.astype(np.uint8))[1], np.int32)
            is_tail = np.zeros(labels.max() + 1, bool)
            is_tail[labels[0]] = True
            is_tail[0] = is_tail[labels[-1]] = False
            tails[rows] = is_tail[labels]
    return tails


def _find_borders(ink: Mask) -> Mask:
    """A cell's upright borders, with their fringe. They would be read as `1`, `|` or `]`."""
    widened = _with_fringe(ink)  # They may lean.
    is_rule = widened.mean(axis=1) >= RULE_SHARE_MIN
    # A border runs from edge to edge, or ends at a rule above or below the text.
    top, bottom = (np.flatnonzero(rows[:RULE_DEPTH_PIXELS]) for rows in (is_rule, is_rule[::-1]))
    between = slice(top.max(initial=0), len(ink) - bottom.max(initial=0))
    narrow = cv2.morphologyEx(
        ink.view(np.uint8), cv2.MORPH_TOPHAT, np.ones((1, SHADING_PIXELS_MIN))
    )
    is_narrow = _with_fringe(narrow.astype(bool))[between].mean(axis=0) >= NARROW_SHARE_MIN
    is_border = widened[between].all(axis=0) & is_narrow
    if not 0 < is_border.mean() <= BORDER_SHARE_MAX:
        return np.zeros_like(ink)
    # The rules stay whole, since commas touch them.
    return np.asarray(
        _with_fringe(ink & is_border) & (ink.mean(axis=1, keepdims=True) < RULE_SHARE_MIN)
    )
