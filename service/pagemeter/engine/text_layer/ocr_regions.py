"""Finds the regions that might hold text, on a page that is rendered without its text layer.

Sizes are in pixels at 100 dpi. A false alarm costs only time, so little is ruled out: flat colour,
straight rules and specks.
"""

from collections.abc import Iterator
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.documents.raster import Pixels
from pagemeter.engine.layout.proximity import touching_groups
from pagemeter.engine.masks import Mask, components, inked_rows

# Of 255. A pale watermark has more.
CONTRAST_MIN: Final = 16
# A straight edge this long is a rule or a border, unless it is of a headline's letter. That stands
# free, is at most this high, and is at most this many times as wide.
RULE_PIXELS_MIN: Final = 60
LETTER_PIXELS_MAX: Final = 200
LETTER_ASPECT_MAX: Final = 1.2
# Thinner marks are short rules, dashes and specks. Four-point print is thicker.
MARK_PIXELS_MIN: Final = 6
# Marks this close are read together, and with this much paper around them.
MARGIN_PIXELS: Final = 16
# More regions are joined, since each call to OCR has a cost of its own.
REGIONS_MAX: Final = 6
# Parts that fill this much of their bounds are of one scan or figure, which reads best whole.
WHOLE_SHARE_MIN: Final = 0.5


def find_ocr_regions(pixels: Pixels) -> list[Box]:
    """From the top of the page."""
    if not len(rows := inked_rows(pixels, 2 * MARGIN_PIXELS)):
        return []
    edges = find_edges(pixels[rows], 2, 2, CONTRAST_MIN)
    # Dense print merges into a band that is as straight as a rule, but much thicker.
    bands = cv2.morphologyEx(
        edges, cv2.MORPH_OPEN, _kernel(MARK_PIXELS_MIN - 1, MARK_PIXELS_MIN - 1)
    )
    across = cv2.morphologyEx(edges, cv2.MORPH_OPEN, _kernel(1, RULE_PIXELS_MIN + 1))
    down = cv2.morphologyEx(edges, cv2.MORPH_OPEN, _kernel(RULE_PIXELS_MIN + 1, 1))
    marks = cv2.max(cv2.subtract(edges, cv2.max(across, down)), bands)
    filled = np.zeros_like(edges)
    for box in components(cv2.morphologyEx(marks, cv2.MORPH_CLOSE, _kernel(1, 3))):
        thin, long = sorted((box.width, box.height))
        if thin >= MARK_PIXELS_MIN or (thin >= MARK_PIXELS_MIN - 1 and long > thin):
            filled[box.slices] = 1
    for box in _large_letters(edges):
        filled[box.slices] = 1
    if not filled.any():
        return []
    reach = _kernel(2 * MARGIN_PIXELS + 1, 2 * MARGIN_PIXELS + 1)
    regions = _join(components(cv2.dilate(filled, reach), rows))
    return sorted(regions, key=lambda box: box.top)


def find_edges(pixels: Pixels, height: int, width: int, contrast: int) -> Mask:
    """Where the colour changes by this much within a window of this size."""
    gradient = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, _kernel(height, width))
    is_flat = cv2.inRange(gradient, (0,) * 3, (contrast - 1,) * 3)
    return np.equal(is_flat, 0).view(np.uint8)


def _large_letters(edges: Mask) -> Iterator[Box]:
    outlines, tree = cv2.findContours(edges, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, (x, y, width, height) in enumerate(map(cv2.boundingRect, outlines)):
        is_hole = tree[0, index, 3] >= 0  # Such as a table's cell.
        is_high = RULE_PIXELS_MIN <= height <= LETTER_PIXELS_MAX
        if is_high and not is_hole and MARK_PIXELS_MIN <= width <= LETTER_ASPECT_MAX * height:
            yield Box(x, y, x + width, y + height)


def _join(parts: list[Box]) -> list[Box]:
    """Joins those that overlap, and then the nearest, until few are left."""
    regions, distance = parts, 0
    while True:
        joined = touching_groups(regions, distance)
        if len(joined) == len(regions):
            if len(joined) <= REGIONS_MAX:
                break
            distance = 2 * distance or MARGIN_PIXELS
        regions = joined
    whole = Box.around(regions)
    is_one = sum(region.area for region in regions) > WHOLE_SHARE_MIN * whole.area
    return [whole] if is_one and len(regions) < len(parts) else regions


def _kernel(height: int, width: int) -> Pixels:
    return np.ones((height, width), np.uint8)
