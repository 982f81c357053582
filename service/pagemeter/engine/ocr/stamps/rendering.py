"""Draws the other ink of a page by itself, dark on white, so that it can be read."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Final, NamedTuple, cast

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.stamps.layer import StampLayer, square

# In line heights. A capital of the page's own text is lower, and a shaded table is larger.
LETTER_SIZES: Final = 0.75, 25
# Of its bounds. A rule fills less, and a shaded cell more.
LETTER_SHARES: Final = 0.04, 0.8
# It is searched with its large letters at about this size, in an image of at most this area.
LETTER_PIXELS: Final = 26
SEARCHED_PIXELS_MAX: Final = 500_000
# A frame passes for a large letter. The lines of a stamp are still told apart at the lower scale.
SCALES: Final = 0.65, 1.5


class Rendering(NamedTuple):
    pixels: Pixels
    place: Box
    """On the page."""
    search_scale: float


def render(layer: StampLayer, lines: Sequence[RotatedBox]) -> Rendering | None:
    """Wherever it has large letters, or one of these lines. Most pages have neither."""
    letters = list(_large_letters(layer))
    lines = [line.transformed(1 / layer.step) for line in lines]
    if not (boxes := letters + [line.bounds for line in lines]):
        return None
    margin = 2 * layer.line_height
    rows, columns = area = Box.around(boxes).padded(margin, margin).slices
    if not (shown := layer.shown[area]).any():
        return None
    tones = cv2.copyTo(255 - layer.levels[area], shown)
    tones = np.where(shown, tones, cv2.copyTo(cv2.dilate(tones, layer.bridge), layer.ink[area]))
    # Colour is not darkened by the print that crosses it.
    is_coloured = cv2.dilate(layer.coloured[area], square(layer.line_height / 2))
    tones = np.where(is_coloured, layer.chroma[area], tones)
    gain = 230 / np.quantile(tones[shown > 0], 0.8).clip(1)
    grey = 255 - cv2.convertScaleAbs(cv2.GaussianBlur(tones, (3, 3), 0), alpha=gain)

    size = median([max(box.width, box.height) for box in letters] + [b.height for b in lines])
    scale = min(
        float(np.clip(LETTER_PIXELS / size, *SCALES)), math.sqrt(SEARCHED_PIXELS_MAX / grey.size)
    )
    place = Box(0, 0, *grey.shape[::-1]).moved(columns.start, rows.start).scaled(layer.step)
    return Rendering(cast(Pixels, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)), place, scale)


def _large_letters(layer: StampLayer) -> Iterator[Box]:
    outlines, _ = cv2.findContours(layer.ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    low, high = (size * layer.line_height for size in LETTER_SIZES)
    for x, y, width, height in map(cv2.boundingRect, outlines):
        if low <= width <= high and low <= height <= high:
            box = Box(x, y, x + width, y + height)
            if LETTER_SHARES[0] < cv2.mean(layer.ink[box.slices])[0] < LETTER_SHARES[1]:
                yield box
