"""Tells line art from print: rules, frames and bars before OCR, and curves and solid shapes after.

Sizes are in pixels at 200 dpi.
"""

from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.page import Phrase
from pagemeter.documents.raster import Pixels
from pagemeter.engine.masks import Mask
from pagemeter.engine.text_layer.normalize import fold
from pagemeter.engine.text_layer.ocr_regions import find_edges

# Of 255. It is half of what found the region, since a blurred edge is twice as wide here.
CONTRAST_MIN: Final = 8
# The corners of rules give fewer slanting edges in a square of this side. A curve gives more.
WINDOW_PIXELS: Final = 21
SLANTING_SHARE_MIN: Final = 0.07
# A region with this side holds more than a digit that was written on a rule. It may be a plot,
# whose single lines give fewer slanting edges than print that touches them.
LARGE_PIXELS_MIN: Final = 300
LARGE_SLANTING_SHARE_MIN: Final = 0.22
# Three-point letters are larger.
LETTER_PIXELS_MIN: Final = 6
# A narrower rectangle may be an `I`, or a dot of a letter. It fills this much of its bounds.
BAR_PIXELS_MIN: Final = 16
BAR_SHARE_MIN: Final = 0.95
# Something this long, in pixels and in its own widths, is a set of rules.
RULES_PIXELS_MIN: Final = 300
RULES_ASPECT_MIN: Final = 3
# Letters this high, even light or handwritten ones, ink more of their box than a plotted line.
PLOT_PIXELS_MIN: Final = 150
PLOT_INK_SHARE_MAX: Final = 0.05
# Even a black letter fills less of its convex hull, unless it is as slender as an `I`.
SOLID_SHARE_MIN: Final = 0.95
SOLID_ASPECT_MAX: Final = 2.2
# The arms of a corner mark are about equal, unlike those of an `L`, and this thin for their length.
CORNER_ASPECT_MAX: Final = 1.15
CORNER_STROKE_SHARE_MAX: Final = 0.2
DRAWING_CHARACTERS_MAX: Final = 3


def is_line_art(pixels: Pixels) -> bool:
    """A letter has slanting edges, or else stands free, as an `H` does.

    The region has paper around its marks, so only a longer rule reaches its border.
    """
    across, down = find_edges(pixels, 1, 2, CONTRAST_MIN), find_edges(pixels, 2, 1, CONTRAST_MIN)
    window = WINDOW_PIXELS, WINDOW_PIXELS
    slanting = cv2.boxFilter(cv2.min(across, down), cv2.CV_16U, window, normalize=False)
    is_large = min(pixels.shape[:2]) >= LARGE_PIXELS_MIN
    share_min = LARGE_SLANTING_SHARE_MIN if is_large else SLANTING_SHARE_MIN
    if slanting.max() >= share_min * WINDOW_PIXELS**2:
        return False
    edges = np.pad(cv2.max(across, down)[1:-1, 1:-1], 1, constant_values=1)
    cv2.floodFill(edges, None, (0, 0), 0, flags=8)
    outlines, _ = cv2.findContours(edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return not any(map(_may_be_letter, outlines))


def is_drawing(phrase: Phrase, pixels: Pixels) -> bool:
    """OCR reads a zigzag as a huge `M` or `AX`, a solid triangle as `1`, and a corner as `7`."""
    bounds = phrase.box.bounds
    if phrase.text == "-":  # It is the end of a rule if the region's border cuts it off.
        return bounds.left < 1 or bounds.right > pixels.shape[1] - 1
    area = pixels[bounds.slices]
    if len(phrase.text) > DRAWING_CHARACTERS_MAX or not area.size or not fold(phrase.text):
        return False
    _, light = cv2.threshold(cv2.cvtColor(area, cv2.COLOR_BGR2GRAY), 0, 1, cv2.THRESH_OTSU)
    paper = np.median(np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]]))
    ink = np.not_equal(light, paper).view(np.uint8)
    if min(ink.shape) >= PLOT_PIXELS_MIN and ink.mean() <= PLOT_INK_SHARE_MAX:
        return True
    outlines, _ = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return len(outlines) == 1 and (_is_solid(outlines[0]) or _is_corner(ink))


def _is_solid(outline: Mask) -> bool:
    short, long = sorted(cv2.minAreaRect(outline)[1])
    is_stout = short >= max(BAR_PIXELS_MIN, long / SOLID_ASPECT_MAX)
    hull = cv2.convexHull(outline)
    return is_stout and cv2.contourArea(outline) >= SOLID_SHARE_MIN * cv2.contourArea(hull)


def _is_corner(ink: Mask) -> bool:
    x, y, width, height = cv2.boundingRect(ink)
    if max(width, height) > CORNER_ASPECT_MAX * min(width, height):
        return False
    mark, stroke = ink[y : y + height, x : x + width], round(CORNER_STROKE_SHARE_MAX * width)
    return any(not np.rot90(mark, turns)[stroke:, stroke:].any() for turns in range(4))


def _may_be_letter(outline: Mask) -> bool:
    short, long = sorted(cv2.boundingRect(outline)[2:])
    if short < LETTER_PIXELS_MIN or long >= max(RULES_PIXELS_MIN, RULES_ASPECT_MIN * short):
        return False
    is_rectangle = cv2.contourArea(outline) >= BAR_SHARE_MIN * (short - 1) * (long - 1)
    return short < BAR_PIXELS_MIN or not is_rectangle
