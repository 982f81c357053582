"""Find the places that might hold text, on a page that is drawn without its text layer.

Sizes are in pixels at 100 dpi. A false alarm costs only time, so little is ruled out: flat colour,
straight rules and specks.
"""

from typing import Final, TypeAlias

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Pixels

Box: TypeAlias = tuple[int, int, int, int]

# Of 255. A pale watermark has more.
CONTRAST_MIN: Final = 16
# A straight edge this long is a rule or a border. A larger letter still has its short edges.
RULE_PIXELS_MIN: Final = 60
# Thinner marks are short rules, dashes and specks. Four-point print is thicker.
MARK_PIXELS_MIN: Final = 6
# Marks this close are read together, and with this much paper around them.
MARGIN_PIXELS: Final = 16
# More places are read as one, since each call to OCR has a cost of its own.
PLACES_MAX: Final = 6


def find_places(pixels: Pixels) -> list[Box]:
    """Left, top, right and bottom of each place, from the top of the page."""
    if pixels.min() == pixels.max():
        return []
    blue, green, red = cv2.split(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, _block(2, 2)))
    edges = (cv2.max(blue, cv2.max(green, red)) >= CONTRAST_MIN).view(np.uint8)
    # Dense print merges into a band that is as straight as a rule, but much thicker.
    bands = cv2.morphologyEx(
        edges, cv2.MORPH_OPEN, _block(MARK_PIXELS_MIN - 1, MARK_PIXELS_MIN - 1)
    )
    across = cv2.morphologyEx(edges, cv2.MORPH_OPEN, _block(1, RULE_PIXELS_MIN + 1))
    down = cv2.morphologyEx(edges, cv2.MORPH_OPEN, _block(RULE_PIXELS_MIN + 1, 1))
    marks = cv2.max(cv2.subtract(edges, cv2.max(across, down)), bands)
    claimed = np.zeros_like(edges)
    for left, top, right, bottom in _boxes(cv2.morphologyEx(marks, cv2.MORPH_CLOSE, _block(1, 3))):
        thin, long = sorted((right - left, bottom - top))
        if thin >= MARK_PIXELS_MIN or (thin >= MARK_PIXELS_MIN - 1 and long > thin):
            claimed[top:bottom, left:right] = 1
    places = _boxes(cv2.dilate(claimed, _block(2 * MARGIN_PIXELS + 1, 2 * MARGIN_PIXELS + 1)))
    if len(places) > PLACES_MAX or any(_overlap(a, b) for a in places for b in places if a < b):
        lefts, tops, rights, bottoms = zip(*places, strict=True)
        return [(min(lefts), min(tops), max(rights), max(bottoms))]
    return sorted(places, key=lambda box: box[1])


def _block(height: int, width: int) -> Pixels:
    return np.ones((height, width), np.uint8)


def _boxes(mask: cv2.typing.MatLike) -> list[Box]:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines)]


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
