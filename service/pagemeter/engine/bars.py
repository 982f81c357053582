"""Finds the black bars in a page's pixels, since a proper redaction leaves no text under its bar.

A bar is a solid black rectangle in the flow of the text. One that is joined to an upright rule is
part of a table or a chart. Scans and digital pages are searched alike.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from statistics import median
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox, rotate
from pagemeter.documents.raster import Pixels
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.masks import Mask

# The page is sampled at about this many pixels for each line of text.
LINE_PIXELS: Final = 14
# Of 255. A copier's black, or a marker pen's, is no lighter, and has less colour than navy.
BLACK_MAX: Final = 80
CHROMA_MAX: Final = 25
# Around a bar is paper. Around a dark part of a photograph is more of the photograph.
PAPER_MIN: Final = 150
# A hairline is darker than its surroundings by more.
RULE_CONTRAST_MIN: Final = 40

# Sizes are in line heights. No stroke of a letter is this thick.
STROKE_MAX: Final = 0.45
# A thinner bar is a rule, since print would show around it.
THICKNESS_MIN: Final = 0.65
# A shorter one is a bullet or, unless text leads up to it, the key in a chart's legend.
LENGTH_MIN: Final = 1.2
LEADING_LENGTH_MIN: Final = 2.5
# A word space is narrower, and the gap between two cells or columns is wider.
GAP_MAX: Final = 0.7
# The line above or below is no further away, even across the end of a paragraph.
LINE_GAP_MAX: Final = 2
# Bars are drawn a little higher than their lines.
PITCH: Final = 1.2
# A word space is wider.
SPACE_MIN: Final = 0.12
# Of any square of a bar. A label or a picture has more light pixels, and a scan's grain has fewer.
LABEL_SHARE_MIN: Final = 0.1
# Of its rows' rectangles. A marker's wavy edge takes the rest, and a label as much again.
SOLID_SHARE_MIN: Final = 0.88
# Of the page's area. A larger dark shape is its background, or the table under it.
AREA_SHARE_MAX: Final = 0.5
# The paper is sampled in a ring this wide around a shape.
RING_PIXELS: Final = 4


def find_bars(pixels: Pixels, lines: Sequence[RotatedBox], angle: float) -> list[RotatedBox]:
    """One for each line that a bar interrupts."""
    if not lines:
        return []
    frame = Direction(angle, is_mirrored=False)
    line_height = median(line.height for line in lines)
    search = _Search(pixels, frame, line_height, [frame.upright(line) for line in lines])
    return [frame.on_page(bar) for bar in search.bars()]


def has_label(pixels: Pixels, bar: RotatedBox) -> bool:
    """Whether light print stands on it, such as the reason for the redaction."""
    middle = replace(bar, length=bar.length - bar.height / 2, height=bar.height / 2)
    columns = (_crop(pixels, middle) > BLACK_MAX).mean(axis=0)
    columns[columns == 1] = 0  # Each word may have a bar of its own.
    width = max(1, round(bar.height))
    return bool(np.convolve(columns, np.ones(width)).max() > LABEL_SHARE_MIN * width)


def erase_bars(pixels: Pixels, bars: Sequence[RotatedBox]) -> None:
    """OCR would read a bar's ends as letters, and layout would take its edges for rules."""
    paper = np.median(pixels[::8, ::8], axis=(0, 1)).tolist() if bars else []
    for bar in bars:
        margin = 2 + SPACE_MIN * bar.height
        grown = replace(bar, length=bar.length + margin, height=bar.height + margin)
        corners = cv2.boxPoints(grown.opencv_rectangle)
        cv2.fillConvexPoly(pixels, np.rint(corners).astype(np.int32), paper)


def is_beside(bar: Box, line: Box) -> bool:
    is_level = bar.shared_height(line) > max(bar.height, line.height) / 2
    return is_level and bar.shared_width(line) > -GAP_MAX * line.height


@dataclass(frozen=True)
class _Search:
    """Its boxes are upright."""

    pixels: Pixels
    frame: Direction
    line_height: float
    lines: Sequence[Box]

    def bars(self) -> Iterator[Box]:
        step = max(1, int(self.line_height / LINE_PIXELS))
        small = np.ascontiguousarray(self.pixels[::step, ::step])
        ink = cv2.inRange(small, (0,) * 3, (BLACK_MAX,) * 3)
        for outline in _solid_shapes(ink, self.line_height / step):
            corners = outline[:, 0].tolist()
            points = np.array([rotate(x + 0.5, y + 0.5, -self.frame.angle) for x, y in corners])
            low, high = points.min(axis=0) - 0.5, points.max(axis=0) + 0.5
            whole = Box(*low, *high).scaled(step)
            is_background = whole.area > AREA_SHARE_MAX * math.prod(self.pixels.shape[:2])
            if is_background or whole.width < LENGTH_MIN * self.line_height:
                continue
            shape = np.zeros(np.rint(high - low).astype(int)[::-1], np.uint8)
            cv2.fillPoly(shape, [np.rint(points - low - 0.5).astype(np.int32)], 1)
            fits = (_rows(shape, count) for count in self._row_counts(whole))
            rows = [row.moved(*low).scaled(step) for row in next(filter(None, fits), [])]
            if (
                self._is_in_flow(rows)
                and np.mean(_inside(ink, outline) > 0) >= SOLID_SHARE_MIN**2
                and _is_black_on_paper(small, outline)
                and not self._is_ruled(whole)
            ):
                is_inline = any(is_beside(row, line) for row in rows for line in self.lines)
                yield from rows if is_inline else [whole]

    def _row_counts(self, shape: Box) -> Sequence[int]:
        """The bars of adjacent lines run together, and the pitch of those is only estimated."""
        count = max(1, round(shape.height / (PITCH * self.line_height)))
        inner = shape.padded(self.line_height, 0)  # OCR may take a dark picture for a line.
        outer = (line for line in self.lines if line.shared_width(inner) < line.width)
        is_one_line = any(is_beside(shape, line) for line in outer)
        return (1, count) if is_one_line else (count, count + 1)

    def _is_in_flow(self, rows: Sequence[Box]) -> bool:
        """White print on a bar is a heading, unless the sentence goes on at both ends."""
        size = self.line_height
        is_labelled = any(has_label(self.pixels, self.frame.on_page(row)) for row in rows)
        for row in (row for row in rows if row.height >= THICKNESS_MIN * size):
            reach = row.padded(size, LINE_GAP_MAX * size)
            near = [line for line in self.lines if line.overlaps(reach)]
            level = [line for line in near if is_beside(row, line)]
            before = any(line.left < row.left - size for line in level)
            after = any(line.right > row.right + size for line in level)
            is_aligned = any(
                min(abs(line.left - row.left), abs(line.right - row.right)) < GAP_MAX * size
                and line.shared_height(row) < line.height / 2
                and line.width >= LEADING_LENGTH_MIN * size
                for line in near
            )
            length_min = LENGTH_MIN if before and not is_labelled else LEADING_LENGTH_MIN
            has_context = (before and after) if is_labelled else (before or after or is_aligned)
            if has_context and row.width >= length_min * max(size, row.height):
                return True
        return False

    def _is_ruled(self, shape: Box) -> bool:
        """Whether a line goes on upward or downward from one of its corners."""
        size = self.line_height
        above, below = shape.top - size / 2, shape.bottom + size / 2
        for x, y in product((shape.left, shape.right), (above, below)):
            strip = _crop(self.pixels, self.frame.on_page(Box.centered(x, y, size / 2, size)))
            lightest = strip.max(axis=0)
            if int(lightest.max()) - int(lightest.min()) > RULE_CONTRAST_MIN:
                return True
        return False


def _solid_shapes(ink: Mask, line_height: float) -> Sequence[Mask]:
    """The outlines of what is thicker than print. Neither a label nor a thin gap divides one."""
    side = max(3, round(STROKE_MAX * line_height)) | 1
    kernel = np.ones((side, side), np.uint8)
    if not cv2.countNonZero(cv2.erode(ink, kernel)):
        return []
    outlines, tree = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = [outline for outline, links in zip(outlines, tree[0], strict=True) if links[3] >= 0]
    letters = [hole for hole in holes if min(cv2.boundingRect(hole)[2:]) < line_height]
    filled = cv2.drawContours(ink.copy(), letters, -1, 255, cv2.FILLED)
    solid = cv2.morphologyEx(filled, cv2.MORPH_OPEN, kernel)
    solid = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, kernel[:1])
    return cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _rows(shape: Mask, count: int) -> list[Box]:
    """The rectangles that make up the shape, if it is so many lines of them."""
    rows, errors = [], 0
    for top, bottom in pairwise(np.linspace(0, len(shape), count + 1).tolist()):
        strip = shape[round(top) : round(bottom)]
        is_solid = strip.mean(axis=0) > 0.5
        ends = np.flatnonzero(np.diff(is_solid, prepend=False, append=False)).reshape(-1, 2)
        rows += [Box(left, top, right, bottom) for left, right in ends.tolist()]
        errors += int(np.count_nonzero(strip != is_solid))
    return rows if errors <= (1 - SOLID_SHARE_MIN) * cv2.countNonZero(shape) else []


def _is_black_on_paper(pixels: Pixels, outline: Mask) -> bool:
    left, top, width, height = cv2.boundingRect(outline)
    left, top = left - RING_PIXELS, top - RING_PIXELS
    ring = np.zeros((height + 2 * RING_PIXELS, width + 2 * RING_PIXELS), np.uint8)
    cv2.polylines(ring, [outline - (left, top)], True, 1, thickness=2 * RING_PIXELS - 1)
    cv2.fillPoly(ring, [outline], 0, offset=(-left, -top))
    rows, columns = np.nonzero(ring)
    rows = (rows + top).clip(0, len(pixels) - 1)
    around = pixels[rows, (columns + left).clip(0, pixels.shape[1] - 1)]
    chroma = np.median(np.ptp(_inside(pixels, outline), axis=1))
    return bool(np.median(around.mean(axis=1)) >= PAPER_MIN and chroma <= CHROMA_MAX)


def _inside(image: Mask, outline: Mask) -> Pixels:
    left, top, width, height = cv2.boundingRect(outline)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], 1, offset=(-left, -top))
    return np.asarray(image[top : top + height, left : left + width][inside > 0], np.uint8)


def _crop(pixels: Pixels, box: RotatedBox) -> Mask:
    """Upright, and in its lightest channel."""
    width, height = max(1, round(box.length)), max(1, round(box.height))
    cos, sin = math.cos(box.angle), math.sin(box.angle)
    x, y = rotate(-width / 2, -height / 2, box.angle)
    matrix = np.array([[cos, -sin, box.x + x], [sin, cos, box.y + y]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(pixels, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(crop.max(axis=2))
