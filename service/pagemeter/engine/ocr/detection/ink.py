"""The ink of a page as connected components, in a frame where its text is upright."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Final, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import Box, RotatedBox, rotate
from pagemeter.documents.raster import Pixels
from pagemeter.engine.layout.proximity import touching
from pagemeter.engine.masks import components
from pagemeter.engine.ocr.recognition.line_image import Mask, label_components

# The page is scaled to this line height, at which a hyphen is still two pixels thick.
LINE_PIXELS: Final = 40
PIXELS_MAX: Final = 12_000_000
# A page on which no line was detected is taken to have room for this many.
LINES_PER_PAGE: Final = 60
# A smaller image is a part of a page, such as a logo.
PAGE_PIXELS_MIN: Final = 1200
# Anything darker than its surroundings and narrower than this is ink. A highlighter is wider.
STROKE_LINES_MAX: Final = 0.6
# Of the text's own contrast. Thin strokes are paler than thick ones, and show-through paler still.
CONTRAST_SHARE_MIN: Final = 0.26
# Of 255. The grain of paper stays below it.
CONTRAST_MIN: Final = 14
# Of the darkest paper that has a line on it. The table under the page is darker, and has a grain.
PAPER_SHARE_MIN: Final = 0.55
# Of 255. Dividing by less would make the grain of a deep shadow into ink.
PAPER_LEVEL_MIN: Final = 100
RULE_LINES_MIN: Final = 2
# A detected box is about this much higher than its ink.
BOX_HEIGHT_RATIO: Final = 1.5
# In line heights: from a `1`, which is wider than a cell's border, to a word that has run together.
ENTRY_WIDTHS: Final = 0.17, 8
# Anything lower than this many of the image's own pixels is a speck.
GLYPH_PIXELS_MIN: Final = 6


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
        self.angle, self._pixels = angle, pixels
        self._scale = min(LINE_PIXELS / median(heights), math.sqrt(PIXELS_MAX / (height * width)))
        self.line_height = median(heights) * self._scale
        self._glyph_min = min(GLYPH_PIXELS_MIN * self._scale, self.line_height / 5)
        page = RotatedBox(*rotate(width / 2, height / 2, -angle), width, height, -angle)
        self._frame = page.bounds.scaled(self._scale)
        self.rows = [self.upright(line) for line in lines]
        contrast = self._contrast(pixels, lines)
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

    def unexplained(self, lines: Sequence[Box]) -> list[Box]:
        """The bounds of each piece of ink that is in none of the lines, and is no rule."""
        is_explained = np.zeros(len(self._stats), bool)
        is_explained[0] = True
        # A box's margins reach into the rows above and below, where a lone digit may stand.
        inner = list(map(without_margins, lines))
        for box in inner:
            is_explained[np.asarray(self._labels[box.slices][::2], np.intp)] = True
        _, _, widths, heights, _ = self._stats.T
        is_long = widths >= RULE_LINES_MIN * self.line_height
        is_long[0] = False
        pieces = _to_boxes(self._stats[~is_explained & ~is_long & (heights >= self._glyph_min)])
        # An entry in a form stands on its rule, which may also touch the label.
        for label in np.flatnonzero(is_long & (heights >= self.line_height / 3)).tolist():
            pieces += self._on_rules(label, inner)
        return pieces

    def _on_rules(self, label: int, lines: Sequence[Box]) -> list[Box]:
        [box] = _to_boxes(self._stats[[label]])
        shape = np.equal(self._labels[box.slices], label).view(np.uint8)
        length = round(self.line_height * RULE_LINES_MIN / 2)
        thick = cv2.dilate(shape, np.ones((2, 2), np.uint8))  # A rule may step by a pixel.
        rules = cv2.morphologyEx(thick, cv2.MORPH_OPEN, np.ones((1, length | 1), np.uint8))
        parts = components(cv2.subtract(shape, rules))
        parts = [
            part.moved(box.left, box.top) for part in parts if part.height >= self.line_height / 5
        ]
        edges = np.reshape(lines, (-1, 4))
        low, high = (share * self.line_height for share in ENTRY_WIDTHS)
        return [p for p in parts if low <= p.width <= high and not touching(edges, p).any()]

    def shape(self, component: Component) -> Mask:
        return np.asarray(self._labels[component.box.slices] == component.label)

    def paper_colour(self, box: Box) -> NDArray[np.float64]:
        """That of the lighter pixels in a box."""
        area = self._pixels[self.on_page(box).bounds.slices]
        return np.quantile(area.reshape(-1, 3), 0.85, axis=0) if area.size else np.zeros(3)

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

    def _contrast(self, pixels: Pixels, lines: Sequence[RotatedBox]) -> Pixels:
        """How much each pixel of the upright page differs from the paper around it."""
        height, width = (max(1, round(side * self._scale)) for side in pixels.shape[:2])
        method = cv2.INTER_AREA if self._scale < 0.5 else cv2.INTER_LINEAR
        grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, (width, height), interpolation=method)
        # In a photograph, most of the image may be the dark table around the page.
        parts = [grey[line.bounds.scaled(self._scale).slices][::2, ::5] for line in lines[:40]]
        parts = [part for part in parts if part.size] or [grey[::8, ::8]]
        is_light_on_dark = 2 * sum(np.median(p) < min(p.mean(), 128) for p in parts) > len(parts)
        side = round(STROKE_LINES_MAX * self.line_height) | 1
        grey = cv2.bitwise_not(grey) if is_light_on_dark else grey
        paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
        # As a share of the paper's level, so that print in a shadow has as much.
        contrast = cv2.divide(paper - grey, np.maximum(paper, PAPER_LEVEL_MIN), scale=255)
        places = (line.bounds.scaled(self._scale).slices for line in lines)
        darkest = min(
            (cv2.mean(paper[place])[0] for place in places if paper[place].size), default=0
        )
        contrast[paper < round(PAPER_SHARE_MIN * darkest)] = 0
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        matrix = np.array([[cos, sin, -self._frame.left], [-sin, cos, -self._frame.top]])
        size = math.ceil(self._frame.width), math.ceil(self._frame.height)
        return np.asarray(cv2.warpAffine(contrast, matrix, size))


def _to_boxes(stats: cv2.typing.MatLike) -> list[Box]:
    return [Box(x, y, x + width, y + height) for x, y, width, height, _ in stats.tolist()]


def without_margins(line: Box) -> Box:
    """A detected box, as high as its ink."""
    return Box.centered(line.x, line.y, line.width, line.height / BOX_HEIGHT_RATIO)


def row_of(box: Box, lines: Sequence[Box], tolerance: float) -> Box | None:
    """The nearest line whose middle is level with the box's, to within a share of its height."""
    level = (line for line in lines if abs(line.y - box.y) <= tolerance * line.height)
    return min(level, key=lambda line: max(line.left - box.x, box.x - line.right), default=None)
