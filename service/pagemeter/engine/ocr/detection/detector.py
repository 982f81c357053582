"""Finds lines of text, at the smallest size that shows them."""

import math
from statistics import median
from typing import Final, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.detection.tiling import probability_map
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

# The small network is best with lines of about this height, and good within this factor of it.
SMALL_LINE_PIXELS: Final = 20
SMALL_SCALE_TOLERANCE: Final = 1.25

# The values published with PP-OCR. A network marks lines shrunk, and unclipping grows them back.
BOX_PROBABILITY_MIN: Final = 0.5
BOX_PIXELS_MIN: Final = 3
UNCLIP_RATIO: Final = 1.6
# Where the small one joins two lines or loses a word, its mark is faint, or fills less of its box.
SURE_PROBABILITY_MIN: Final = 0.7
SURE_FILL_MIN: Final = 0.62


class _Decoding(NamedTuple):
    pixel_probability_min: float
    dilation: tuple[int, int]
    takes_mean_height: bool
    """A long line's box gets the mean height of its mark, and not the greatest."""


_PADDLE: Final = _Decoding(0.3, (2, 2), takes_mean_height=False)
# Its marks have softer and more ragged edges. This gives boxes as high as PP-OCR's.
_SMALL: Final = _Decoding(0.46, (1, 2), takes_mean_height=True)


class Detection(NamedTuple):
    box: RotatedBox
    """It lies along its longer side. Which way it reads is not yet known."""
    probability: float
    fill: float
    """The share of its rectangle that the network marked."""

    @property
    def is_sure(self) -> bool:
        return self.probability >= SURE_PROBABILITY_MIN and self.fill >= SURE_FILL_MIN


class SmallDetector:
    """Our own network. It takes an eighth of PP-OCR's time, and suffices for clear print."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def detect(
        self, pixels: Pixels, dpi: float | None, first_scale_max: float = SCALE_MAX
    ) -> list[Detection]:
        grey = cast(Pixels, cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY))
        scale = _first_scale(grey, dpi, first_scale_max)
        if not (marks := self.search(grey, scale)):
            return []
        best = min(SMALL_LINE_PIXELS / median(m.box.height for m in marks), largest_scale(grey))
        is_near = 1 / SMALL_SCALE_TOLERANCE <= best / scale <= SMALL_SCALE_TOLERANCE
        return marks if is_near else self.search(grey, best)

    def search(self, grey: Pixels, scale: float) -> list[Detection]:
        return _search(self._network, grey, scale, _SMALL)


class PaddleDetector:
    def __init__(self, network: Network) -> None:
        self._network = network

    def detect(
        self, pixels: Pixels, dpi: float | None, first_scale_max: float = SCALE_MAX
    ) -> list[RotatedBox]:
        scale, scale_max = _first_scale(pixels, dpi, first_scale_max), largest_scale(pixels)
        boxes = self.search(pixels, scale)
        if not boxes:
            larger = min(EMPTY_SCALE_MIN, scale_max)
        elif (height := median(box.height for box in boxes)) * scale < LINE_PIXELS_MIN:
            larger = min(LINE_PIXELS_WANTED / height, scale_max)
        else:
            return boxes
        return self.search(pixels, larger) if larger >= RETRY_GAIN_MIN * scale else boxes

    def search(self, pixels: Pixels, scale: float) -> list[RotatedBox]:
        marks = _search(self._network, pixels, scale, _PADDLE)
        return [mark.box for mark in marks]


def largest_scale(pixels: Pixels) -> float:
    return min(SCALE_MAX, math.sqrt(SEARCHED_PIXELS_MAX / math.prod(pixels.shape[:2])))


def _first_scale(pixels: Pixels, dpi: float | None, limit: float) -> float:
    short, long = sorted(pixels.shape[:2])
    on_paper = min(1, DPI_MIN / dpi) if dpi else 0
    scale = max(LONG_SIDE_PIXELS / long, min(1, SHORT_SIDE_PIXELS_MIN / short), on_paper)
    return min(scale, largest_scale(pixels), limit)


def _search(network: Network, pixels: Pixels, scale: float, decoding: _Decoding) -> list[Detection]:
    if min(pixels.shape[:2]) * scale < BOX_PIXELS_MIN:
        return []
    probabilities = probability_map(network, _resized(pixels, scale))
    is_marked = probabilities > decoding.pixel_probability_min
    mask = cv2.dilate(is_marked.view(np.uint8), np.ones(decoding.dilation, np.uint8))
    marks = []
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), (length, height), degrees = cv2.minAreaRect(contour)
        if min(length, height) < BOX_PIXELS_MIN:
            continue
        if (probability := _mean(probabilities, contour)) < BOX_PROBABILITY_MIN:
            continue
        fill = cv2.contourArea(contour) / (length * height)
        if decoding.takes_mean_height and max(length, height) > 3 * min(length, height):
            length, height = (length, fill * height) if length > height else (fill * length, height)
        unclip = UNCLIP_RATIO * length * height / (length + height)
        x, y, length, height = (n / scale for n in (x, y, length + unclip, height + unclip))
        box = RotatedBox(x, y, length, height, math.radians(degrees))
        marks.append(Detection(box if length >= height else box.turned(1), probability, fill))
    return marks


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
