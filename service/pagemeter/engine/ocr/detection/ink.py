"""The ink of a page as connected components, in a frame where its text is upright."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Final, NamedTuple

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox, rotate
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.recognition.line_image import Mask, label_components

# The page is scaled to this line height, at which a hyphen is still two pixels thick.
LINE_PIXELS: Final = 40
PIXELS_MAX: Final = 12_000_000
# A page on which no line was detected is taken to have room for this many.
LINES_PER_PAGE: Final = 60
# A smaller image is a part of a page, such as a logo.
PAGE_PIXELS_MIN: Final = 1200
# Anything darker than its surroundings and narrower than this is ink. Wider is shading.
STROKE_LINES_MAX: Final = 1.5
# Of the text's own contrast. Thin strokes are paler than thick ones, and show-through paler still.
CONTRAST_SHARE_MIN: Final = 0.26
# Of 255. The grain of paper stays below it.
CONTRAST_MIN: Final = 14
RULE_LINES_MIN: Final = 2


class Component(NamedTuple):
    label: int
    box: Box
    area: int


class Ink:
    def __init__(self, pixels: Pixels, angle: float, lines: Sequence[RotatedBox]) -> None:
        """`lines` are the boxes of text that runs at `angle`. They give its size and contrast."""
        height, width = pixels.shape[:2]
        assumed = max(height, width, PAGE_PIXELS_MIN) / LINES_PER_PAGE
        heights = [line.height for line in lines] or [assumed]
        self.angle = angle
        self._scale = min(LINE_PIXELS / median(heights), math.sqrt(PIXELS_MAX / (height * width)))
        self.line_height = median(heights) * self._scale
        page = RotatedBox(*rotate(width / 2, height / 2, -angle), width, height, -angle)
        self._frame = page.bounds.scaled(self._scale)
        self.rows = [self.upright(line) for line in lines]
        contrast = self._contrast(pixels)
        peaks = [contrast[row.slices].max(initial=0) for row in self.rows]
        text_contrast = float(np.median(peaks or contrast.max()))
        # A stroke's edge is where it has half of its own contrast.
        half_peak = cv2.dilate(contrast, np.ones((5, 5), np.uint8)) // 2
        floor = max(CONTRAST_MIN, round(CONTRAST_SHARE_MIN * text_contrast))
        self.mask: Mask = contrast > np.maximum(half_peak, floor)
        self._labels, self._stats = label_components(self.mask)

    def components(
        self, widths: tuple[float, float], heights: tuple[float, float]
    ) -> Iterator[Component]:
        """Those whose size, in line heights, lies in both ranges."""
        sizes = self._stats[:, 2:4] / self.line_height
        low, high = zip(widths, heights, strict=True)
        for label in np.flatnonzero(((sizes >= low) & (sizes <= high)).all(axis=1)).tolist():
            if label:  # The first label is the paper.
                left, top, width, height, area = self._stats[label].tolist()
                yield Component(label, Box(left, top, left + width, top + height), area)

    def shape(self, component: Component) -> Mask:
        return np.asarray(self._labels[component.box.slices] == component.label)

    def count(self, box: Box) -> int:
        return int(np.count_nonzero(self.mask[box.slices]))

    def has_neighbour(self, component: Component, box: Box) -> bool:
        """Whether the box holds other ink than the component, specks and long rules."""
        labels = np.unique(self._labels[box.slices])
        _, _, widths, heights, areas = self._stats[labels[labels != component.label]].T
        is_short = np.maximum(widths, heights) < RULE_LINES_MIN * self.line_height
        is_hairline = (widths <= 2) & (heights > self.line_height / 2)  # A piece of a border.
        return bool((is_short & ~is_hairline & (areas > component.area / 3)).any())

    def upright(self, box: RotatedBox) -> Box:
        box = box.facing(self.angle).transformed(self._scale)
        x, y = box.center(self.angle)
        return Box.centered(x - self._frame.left, y - self._frame.top, box.length, box.height)

    def on_page(self, box: Box) -> RotatedBox:
        x, y = rotate(box.x + self._frame.left, box.y + self._frame.top, self.angle)
        return RotatedBox(x, y, box.width, box.height, self.angle).transformed(1 / self._scale)

    def _contrast(self, pixels: Pixels) -> Pixels:
        """How much each pixel of the upright page differs from the paper around it."""
        height, width = (max(1, round(side * self._scale)) for side in pixels.shape[:2])
        method = cv2.INTER_AREA if self._scale < 0.5 else cv2.INTER_LINEAR
        grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, (width, height), interpolation=method)
        sample = grey[::8, ::8]
        is_light_on_dark = np.median(sample) < min(sample.mean(), 128)
        side = round(STROKE_LINES_MAX * self.line_height) | 1
        operation = cv2.MORPH_TOPHAT if is_light_on_dark else cv2.MORPH_BLACKHAT
        contrast = cv2.morphologyEx(grey, operation, np.ones((side, side), np.uint8))
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        matrix = np.array([[cos, sin, -self._frame.left], [-sin, cos, -self._frame.top]])
        size = math.ceil(self._frame.width), math.ceil(self._frame.height)
        return np.asarray(cv2.warpAffine(contrast, matrix, size))


def row_of(box: Box, lines: Sequence[Box], tolerance: float) -> Box | None:
    """The nearest line whose middle is level with the box's, to within a share of its height."""
    level = (line for line in lines if abs(line.y - box.y) <= tolerance * line.height)
    return min(level, key=lambda line: max(line.left - box.x, box.x - line.right), default=None)
