"""Finds the bars that cover print, and writes `[redacted]` in their place.

A bar is a solid rectangle in the flow of the text. Scans and digital pages are searched alike, in
their pixels, since a proper redaction leaves no text under its bar.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox, rotate
from pagemeter.datamodel.page import REDACTED, Phrase, Word
from pagemeter.documents.raster import Pixels
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.masks import Mask
from pagemeter.engine.scripts import is_right_to_left

# The page is sampled at about this many pixels for each line of text.
LINE_PIXELS: Final = 14
# Of 255. A copier's black, or a marker pen's, is no lighter, and has less colour than navy.
BLACK_MAX: Final = 80
CHROMA_MAX: Final = 25
# Around a bar is paper. Around a dark part of a photograph is more of the photograph.
PAPER_MIN: Final = 150
# Sizes are in line heights. No stroke of a letter is this thick, and no rule.
THICKNESS_MIN: Final = 0.45
LENGTH_MIN: Final = 1.2
# A bar in a sentence is at most this far from a word. One that fills a line starts this near to the
# margin of the line above or below, and is no further from it.
GAP_MAX: Final = 1.0
# A bar that fills a line is longer, and so is the line that it follows.
LINE_LENGTH_MIN: Final = 6
# Of its rows' rectangles. A marker's wavy edge takes the rest, and a label as much again.
SOLID_SHARE_MIN: Final = 0.88
# Of a bar's area. More holes than this are a label, and fewer are the grain of a scan.
LABEL_SHARE_MIN: Final = 0.02
# Bars are drawn a little higher than their lines.
PITCH: Final = 1.2
# A word space is wider.
SPACE_MIN: Final = 0.12


def find_bars(
    pixels: Pixels, lines: Sequence[RotatedBox], angle: float, covered: Sequence[Box] = ()
) -> list[RotatedBox]:
    """One for each line that a bar interrupts. `covered` is text that is known to be hidden.

    Over such text a box of any colour counts. Elsewhere it must be black.
    """
    heights = [line.height for line in lines] or [2 * min(b.width, b.height) for b in covered]
    if not heights:
        return []
    step = max(1, int(median(heights) / LINE_PIXELS))
    small, frame = pixels[::step, ::step], Direction(angle, is_mirrored=False)
    text = [frame.upright(line.transformed(1 / step)) for line in lines]
    spots = [(box.x / step, box.y / step) for box in covered]
    small = np.ascontiguousarray(small)
    hidden = [rotate(x, y, -angle) for x, y in spots]
    search = _Search(small, frame, median(heights) / step, text, hidden)
    bars = list(search.bars(cv2.inRange(small, (0,) * 3, (BLACK_MAX,) * 3), is_black=True))
    for colour in _cover_colours(small, spots):
        bars += search.bars(cv2.inRange(small, colour, colour), is_black=False)
    return [frame.on_page(bar).transformed(step) for bar in bars]


def has_label(pixels: Pixels, bar: RotatedBox) -> bool:
    """Whether light print stands on it, such as the reason for the redaction."""
    middle = replace(bar, length=bar.length - bar.height, height=bar.height / 3).bounds
    area = pixels[middle.slices]
    return bool(np.count_nonzero(area > PAPER_MIN) > LABEL_SHARE_MIN * area.size)


def erase_bars(pixels: Pixels, bars: Sequence[RotatedBox]) -> None:
    """OCR would read a bar's ends as letters, and layout would take its edges for rules."""
    paper = _paper(pixels).tolist() if bars else []
    for bar in bars:
        margin = 2 + SPACE_MIN * bar.height
        size = bar.length + margin, bar.height + margin
        corners = cv2.boxPoints(((bar.x, bar.y), size, math.degrees(bar.angle)))
        cv2.fillConvexPoly(pixels, np.rint(corners).astype(np.int32), paper)


def mark_bars(phrases: Sequence[Phrase], bars: Sequence[RotatedBox]) -> list[Phrase]:
    """Each bar becomes a word, in one phrase with the words on both sides of it."""
    marked = list(phrases)
    for bar in bars:
        frame = Direction(bar.angle, is_mirrored=False)
        place = frame.upright(bar)
        beside = [p for p in marked if _is_beside(place, frame.upright(p.box))]
        nearest = min(beside or marked, key=lambda p: _distance(p.box, bar), default=None)
        line = frame.upright(nearest.box) if nearest else place
        height = min(line.height, 1.5 * place.height)
        place = Box.centered(place.x, line.y if beside else place.y, place.width, height)
        word = Word(REDACTED, frame.on_page(place), font=nearest.words[0].font if nearest else None)
        marked = [phrase for phrase in marked if phrase not in beside]
        marked.append(_join(beside, word, frame))
    return marked


@dataclass(frozen=True)
class _Search:
    """Its boxes are upright."""

    pixels: Pixels
    frame: Direction
    line_height: float
    lines: Sequence[Box]
    covered: Sequence[tuple[float, float]]

    def bars(self, ink: Mask, is_black: bool) -> Iterator[Box]:
        side = max(3, round(THICKNESS_MIN * self.line_height)) | 1
        kernel = np.ones((side, side), np.uint8)
        if not cv2.countNonZero(cv2.erode(ink, kernel)):
            return
        solid = cv2.morphologyEx(self._without_labels(ink), cv2.MORPH_OPEN, kernel)
        for outline in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            corners = outline[:, 0].tolist()
            points = np.array([rotate(x + 0.5, y + 0.5, -self.frame.angle) for x, y in corners])
            whole = Box(*points.min(axis=0) - 0.5, *points.max(axis=0) + 0.5)
            if whole.width < LENGTH_MIN * self.line_height or whole.area > ink.size / 2:
                continue
            shape = np.zeros((round(whole.height), round(whole.width)), np.uint8)
            cv2.fillPoly(shape, [np.rint(points - whole[:2] - 0.5).astype(np.int32)], 1)
            rows = [row.moved(whole.left, whole.top) for row in self._rows(shape)]
            area, rectangles = cv2.countNonZero(shape), sum(row.area for row in rows)
            inked = np.mean(_inside(ink, outline) > 0)
            is_labelled = bool(inked < 1 - LABEL_SHARE_MIN)
            if inked < SOLID_SHARE_MIN**2 or (is_labelled and not is_black):
                continue
            if self._hides_text(whole) or (
                is_black
                and min(area, rectangles) >= SOLID_SHARE_MIN * max(area, rectangles)
                and self._is_in_flow(rows, is_labelled)
                and self._is_black_on_paper(outline)
            ):
                is_inline = any(_is_beside(row, line) for row in rows for line in self.lines)
                yield from rows if is_inline else [whole]

    def _without_labels(self, ink: Mask) -> Mask:
        outlines, tree = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        holes = [outline for outline, links in zip(outlines, tree[0], strict=True) if links[3] >= 0]
        letters = [hole for hole in holes if min(cv2.boundingRect(hole)[2:]) < self.line_height]
        return cv2.drawContours(ink.copy(), letters, -1, 255, cv2.FILLED)

    def _rows(self, shape: Mask) -> Iterator[Box]:
        """The bars of adjacent lines run together, so the shape is cut at the height of a line."""
        count = max(1, round(len(shape) / (PITCH * self.line_height)))
        for top, bottom in pairwise(np.linspace(0, len(shape), count + 1).tolist()):
            is_solid = shape[round(top) : round(bottom)].mean(axis=0) > 0.5
            ends = np.flatnonzero(np.diff(is_solid, prepend=False, append=False)).reshape(-1, 2)
            yield from (Box(left, top, right, bottom) for left, right in ends.tolist())

    def _hides_text(self, bar: Box) -> bool:
        """A panel that shows more text than it hides is a background."""
        hidden = sum(bar.contains(x, y) for x, y in self.covered)
        inside = (line for line in self.lines if bar.left < line.left and line.right < bar.right)
        shown = sum(line.width for line in inside if bar.top < line.y < bar.bottom)
        return hidden > shown / self.line_height

    def _is_in_flow(self, rows: Sequence[Box], is_labelled: bool) -> bool:
        """White print on a bar is a heading, unless the sentence goes on at both ends."""
        reach = GAP_MAX * self.line_height
        for row in rows:
            near = [line for line in self.lines if line.overlaps(row.padded(reach, reach))]
            level = [line for line in near if _is_beside(row, line)]
            before = any(line.left < row.left - reach for line in level)
            after = any(line.right > row.right + reach for line in level)
            is_aligned = any(
                abs(line.left - row.left) < reach
                and line.shared_height(row) < line.height / 2
                and min(line.width, row.width) >= LINE_LENGTH_MIN * self.line_height
                for line in near
            )
            aspect = row.width / row.height / len(rows)
            if is_labelled and before and after and aspect >= 2 * LENGTH_MIN:
                return True
            if not is_labelled and (is_aligned or ((before or after) and aspect >= LENGTH_MIN)):
                return True
        return False

    def _is_black_on_paper(self, outline: Mask) -> bool:
        left, top, width, height = cv2.boundingRect(outline)
        ring = np.zeros((height + 8, width + 8), np.uint8)
        cv2.polylines(ring, [outline - (left - 4, top - 4)], True, 1, thickness=7)
        cv2.fillPoly(ring, [outline], 0, offset=(4 - left, 4 - top))
        rows, columns = np.nonzero(ring)
        rows = (rows + top - 4).clip(0, len(self.pixels) - 1)
        around = self.pixels[rows, (columns + left - 4).clip(0, self.pixels.shape[1] - 1)]
        chroma = np.median(np.ptp(_inside(self.pixels, outline), axis=1))
        return bool(np.median(around.max(axis=1)) >= PAPER_MIN and chroma <= CHROMA_MAX)


def _inside(image: Mask, outline: Mask) -> Pixels:
    left, top, width, height = cv2.boundingRect(outline)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], 1, offset=(-left, -top))
    return np.asarray(image[top : top + height, left : left + width][inside > 0], np.uint8)


def _paper(pixels: Pixels) -> np.ndarray:
    return np.median(pixels[::8, ::8], axis=(0, 1))


def _cover_colours(pixels: Pixels, spots: Sequence[tuple[float, float]]) -> set[tuple[int, ...]]:
    """Those of the boxes over hidden text, other than black and the paper's own."""
    page = Box(0, 0, pixels.shape[1] - 1, len(pixels) - 1)
    found = {tuple(pixels[int(y), int(x)].tolist()) for x, y in spots if page.contains(x, y)}
    light = {colour for colour in found if max(colour) > BLACK_MAX}
    return {colour for colour in light if abs(_paper(pixels) - colour).max() > BLACK_MAX / 2}


def _is_beside(bar: Box, line: Box) -> bool:
    is_level = bar.shared_height(line) > max(bar.height, line.height) / 2
    return is_level and bar.shared_width(line) > -GAP_MAX * line.height


def _distance(one: RotatedBox, other: RotatedBox) -> float:
    return math.hypot(one.x - other.x, one.y - other.y)


def _join(phrases: Sequence[Phrase], bar: Word, frame: Direction) -> Phrase:
    frame = replace(frame, is_mirrored=is_right_to_left("".join(p.text for p in phrases)))
    words: list[Word] = []
    for phrase in sorted(phrases, key=lambda phrase: frame.upright(phrase.box).left):
        words += [replace(phrase.words[0], has_space_before=True), *phrase.words[1:]]
    place = frame.upright(bar.box)
    index = sum(frame.upright(word.box).x < place.x for word in words)
    for after in words[index : index + 1]:
        words[index] = replace(after, has_space_before=after.text[0] not in ".,;:!?)")
    is_opened = index > 0 and words[index - 1].text[-1] in "($€£"
    words.insert(index, replace(bar, has_space_before=not is_opened))
    whole = Box.around([place, *(frame.upright(phrase.box) for phrase in phrases)])
    return Phrase(words, frame.on_page(Box.centered(whole.x, place.y, whole.width, place.height)))
