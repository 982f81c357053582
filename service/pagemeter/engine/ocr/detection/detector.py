"""Finds lines of text with a DBNet network, at the smallest size that shows them."""

import math
from collections.abc import Iterator
from itertools import product
from statistics import median
from typing import Final, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.networks.runtime import Network

# Ordinary print is found as well at this size as at any larger one, which costs by area.
LONG_SIDE_PIXELS: Final = 1280
# A long receipt is sized by its width instead, and a poster by its size on paper.
SHORT_SIDE_PIXELS_MIN: Final = 512
DPI_MIN: Final = 75
# Enlarging further shows the model nothing new.
SCALE_MAX: Final = 2.0
# Lines lower than this merge or go missing, so the page is searched again, larger.
LINE_PIXELS_MIN: Final = 16
LINE_PIXELS_WANTED: Final = 22
# A large image is called empty only at this scale, as its print may have shrunk out of sight.
EMPTY_SCALE_MIN: Final = 0.5
# A second search that is hardly larger would find the same.
RETRY_GAIN_MIN: Final = 1.2
# About ten seconds of inference.
SEARCHED_PIXELS_MAX: Final = 20_000_000

# The model's memory grows with its input, so a large image goes through it in tiles. Each has
# a margin, so that the lines at its edge are seen whole.
TILE_PIXELS: Final = 1024
NARROW_TILE_PIXELS: Final = 1280  # For an image that is one tile across, as an ordinary page is.
TILE_MARGIN_PIXELS: Final = 64
# A row or column whose levels, of 255, all lie this close together is blank.
BLANK_LEVELS_MAX: Final = 8
# The model weighs its whole input, and so overlooks a few words on an empty page. Where ink and
# its margins fill no more than this share, the blank rows and columns are left out.
SPARSE_SHARE_MAX: Final = 0.5
PAPER_MARGIN_PIXELS: Final = 64

# The values published with the model. It marks lines shrunk, and unclipping grows them back.
PIXEL_PROBABILITY_MIN: Final = 0.3
BOX_PROBABILITY_MIN: Final = 0.5
BOX_PIXELS_MIN: Final = 3
UNCLIP_RATIO: Final = 1.6

_STRIDE_PIXELS: Final = 32  # The model takes only multiples of this.


class Detector:
    def __init__(self, network: Network) -> None:
        self._network = network

    def detect(
        self, pixels: Pixels, dpi: float | None, first_scale_max: float = SCALE_MAX
    ) -> list[RotatedBox]:
        """Each box lies along its longer side. Which way it reads is not yet known."""
        short, long = sorted(pixels.shape[:2])
        scale_max = min(SCALE_MAX, math.sqrt(SEARCHED_PIXELS_MAX / (short * long)))
        scale = max(
            LONG_SIDE_PIXELS / long,
            min(1, SHORT_SIDE_PIXELS_MIN / short),
            min(1, DPI_MIN / dpi) if dpi else 0,
        )
        scale = min(scale, scale_max, first_scale_max)
        boxes = self._search(pixels, scale)
        if not boxes:
            larger = min(EMPTY_SCALE_MIN, scale_max)
        elif (height := median(box.height for box in boxes)) * scale < LINE_PIXELS_MIN:
            larger = min(LINE_PIXELS_WANTED / height, scale_max)
        else:
            return boxes
        return self._search(pixels, larger) if larger >= RETRY_GAIN_MIN * scale else boxes

    def _search(self, pixels: Pixels, scale: float) -> list[RotatedBox]:
        if min(pixels.shape[:2]) * scale < BOX_PIXELS_MIN:
            return []
        probabilities = self._probability_map(_resized(pixels, scale))
        mask = cv2.dilate(
            (probabilities > PIXEL_PROBABILITY_MIN).astype(np.uint8), np.ones((2, 2), np.uint8)
        )
        boxes = []
        for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            (x, y), (length, height), degrees = cv2.minAreaRect(contour)
            if (
                min(length, height) < BOX_PIXELS_MIN
                or _mean(probabilities, contour) < BOX_PROBABILITY_MIN
            ):
                continue
            unclip = UNCLIP_RATIO * length * height / (length + height)
            x, y, length, height = (n / scale for n in (x, y, length + unclip, height + unclip))
            box = RotatedBox(x, y, length, height, math.radians(degrees))
            boxes.append(box if length >= height else box.turned(1))
        return boxes

    def _probability_map(self, pixels: Pixels) -> NDArray[np.float32]:
        probabilities = np.zeros(pixels.shape[:2], np.float32)
        height, width = pixels.shape[:2]
        longest = NARROW_TILE_PIXELS if min(height, width) <= TILE_PIXELS else TILE_PIXELS
        tiles = product(_tiles(height, longest), _tiles(width, longest))
        for (rows, seen_rows), (columns, seen_columns) in tiles:
            found = self._tile_probabilities(pixels[seen_rows, seen_columns])
            found = found[rows.start - seen_rows.start :, columns.start - seen_columns.start :]
            probabilities[rows, columns] = found[
                : rows.stop - rows.start, : columns.stop - columns.start
            ]
        return probabilities

    def _tile_probabilities(self, tile: Pixels) -> NDArray[np.float32]:
        grey = cv2.cvtColor(tile, cv2.COLOR_BGR2GRAY)
        rows, columns = (_near_ink(grey, axis) for axis in (1, 0))
        if len(rows) * len(columns) > SPARSE_SHARE_MAX * grey.size:
            return self._infer(tile)
        probabilities = np.zeros(grey.shape, np.float32)
        if len(rows) and len(columns):
            probabilities[np.ix_(rows, columns)] = self._infer(tile[np.ix_(rows, columns)])
        return probabilities

    def _infer(self, pixels: Pixels) -> NDArray[np.float32]:
        height, width = pixels.shape[:2]
        padding = (0, -height % _STRIDE_PIXELS), (0, -width % _STRIDE_PIXELS), (0, 0)
        return self._network.run(np.pad(pixels, padding, "edge"))[0, :height, :width]


def _resized(pixels: Pixels, scale: float) -> Pixels:
    """Averaging is fast only by whole factors, and sampling loses no stroke down to a half."""
    height, width = (round(side * scale) for side in pixels.shape[:2])
    if (factor := int(1 / scale)) > 1:
        pixels = cast(
            Pixels, cv2.resize(pixels, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)
        )
    return cast(Pixels, cv2.resize(pixels, (width, height)))


def _mean(probabilities: NDArray[np.float32], contour: cv2.typing.MatLike) -> float:
    left, top, width, height = cv2.boundingRect(contour)
    inside = np.zeros((height, width), np.uint8)
    cv2.fillPoly(inside, [contour], 1, offset=(-left, -top))
    return float(probabilities[top : top + height, left : left + width][inside > 0].mean())


def _near_ink(grey: cv2.typing.MatLike, axis: int) -> NDArray[np.intp]:
    inked = np.ptp(grey, axis) > BLANK_LEVELS_MAX
    reach = np.ones((2 * PAPER_MARGIN_PIXELS + 1, 1), np.uint8)
    return np.flatnonzero(cv2.dilate(inked.astype(np.uint8)[:, np.newaxis], reach))


def _tiles(side: int, longest: int) -> Iterator[tuple[slice, slice]]:
    """Split a side evenly. Each part comes with the wider part that the model sees."""
    step = math.ceil(side / math.ceil(side / longest))
    for start in range(0, side, step):
        stop = min(side, start + step)
        yield (
            slice(start, stop),
            slice(max(0, start - TILE_MARGIN_PIXELS), stop + TILE_MARGIN_PIXELS),
        )
