"""Finds a page's rules and drawings from the edges in its pixels.

The edge of a shaded cell counts as a rule, and so does a white line between coloured cells. A
digital page is rendered without its text for this, so scans and PDFs share the code.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.raster import PageImage
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.layout.proximity import touching
from pagemeter.engine.layout.segments import SIDE_BEARINGS_EMS, Segment, Token, text_size
from pagemeter.engine.masks import Mask, components, inked_rows

# The page is scaled down until its text has this size. Rules still lie apart from text then.
EM_PIXELS: Final = 14
# Assumed where a page has no text.
EMS_PER_PAGE: Final = 80
PIXELS_MAX: Final = 2_500_000
# Of 255. The palest shading of office programs has 13, and a photo or a curve far more.
RULE_CONTRAST_MIN: Final = 8
DRAWING_CONTRAST_MIN: Final = 40
SMOOTHING_PIXELS: Final = 7
# In ems. A vertical rule may be only one row high.
HORIZONTAL_LENGTH_MIN: Final = 1.5
VERTICAL_LENGTH_MIN: Final = 0.9
FREE_VERTICAL_LENGTH_MIN: Final = 2.6
# A band of edges that is thicker than this, in ems, is a texture and no rule.
THICKNESS_MAX: Final = 0.75

# Text that is larger than this, in ems, must also be this many times as long as it is high.
LETTER_SIZE_MAX: Final = 3.5
WORD_ASPECT_MIN: Final = 4
# More rules than this are a map or a pattern, and would take long to group.
RULES_MAX: Final = 4000
# In ems. Ink this near to a word is its accents and descenders.
TEXT_MARGIN: Final = 0.35


@dataclass(frozen=True)
class Graphics:
    """On the upright page."""

    page: Box
    em: float
    """The usual size of the text."""
    horizontal: list[Box] = field(default_factory=list)
    vertical: list[Box] = field(default_factory=list)
    drawings: list[Box] = field(default_factory=list)
    """Around each cluster of ink that is neither text nor a rule."""

    levels: Mask = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    scale: float = 1

    def crop(self, box: Box) -> Mask:
        """The grey levels of a part of the page."""
        left, top, scale = self.page.left, self.page.top, self.scale
        rows = slice(max(0, int((box.top - top) * scale)), max(0, int((box.bottom - top) * scale)))
        start, stop = int((box.left - left) * scale), int((box.right - left) * scale)
        return self.levels[rows, max(0, start) : max(0, stop)]

    def has_mark_before(self, text: Box) -> bool:
        """Whether something, such as a bullet, is drawn there."""
        em = min(text.height, self.em * 4)
        before = self.crop(Box(text.left - 2 * em, text.top, text.left - em / 4, text.bottom))
        return bool(before.size) and cv2.meanStdDev(before)[1].item() > 1.5 * RULE_CONTRAST_MIN


def find_graphics(
    image: PageImage, direction: Direction, segments: Sequence[Segment], other_text: Sequence[Box]
) -> Graphics:
    em = text_size(segments) if segments else max(image.width, image.height) / EMS_PER_PAGE
    page = Box(0, 0, image.width, image.height).as_rotated()
    frame = _upright_bounds(page, direction)
    scale = min(EM_PIXELS / em, 1 / image.scale, math.sqrt(PIXELS_MAX / frame.area))
    if min(image.width, image.height) * scale < EM_PIXELS:
        return Graphics(frame, em)
    levels = _upright(image, direction, frame, scale)
    if not len(rows := inked_rows(levels, 2 * EM_PIXELS)):
        return Graphics(frame, em)
    text = np.zeros_like(levels)
    for box in _text_boxes(segments, other_text, em):
        text[box.moved(-frame.left, -frame.top).scaled(scale).slices] = 1
    horizontal, vertical, drawings = (
        [box.scaled(1 / scale).moved(frame.left, frame.top) for box in components(mask, rows)]
        for mask in _classify_edges(levels[rows], text[rows], max(em * scale, EM_PIXELS / 2))
    )
    if len(horizontal) + len(vertical) > RULES_MAX:
        horizontal, vertical = [], []
    vertical = _without_stems(vertical, horizontal, em)
    drawings = [box for box in drawings if min(box.width, box.height) > em]
    return Graphics(frame, em, horizontal, vertical, drawings, levels, scale)


def _classify_edges(levels: Mask, text: Mask, em: float) -> tuple[Mask, Mask, Mask]:
    """Masks of the horizontal rules, the vertical rules and the drawings."""
    dx, dy = (cv2.Sobel(levels, cv2.CV_16S, x, 1 - x, ksize=1) for x in (1, 0))
    paper = (text == 0).view(np.uint8)
    horizontal = _long_runs(cv2.copyTo(dy, paper), HORIZONTAL_LENGTH_MIN * em, is_horizontal=True)
    vertical = _long_runs(cv2.copyTo(dx, paper), VERTICAL_LENGTH_MIN * em, is_horizontal=False)
    # No letter is this tall, so such a rule counts even where it touches the text.
    strong = _reaches(dx, DRAWING_CONTRAST_MIN)
    tall = cv2.morphologyEx(strong, cv2.MORPH_OPEN, _line(FREE_VERTICAL_LENGTH_MIN * em, False))
    vertical = cv2.max(vertical, cv2.morphologyEx(tall, cv2.MORPH_CLOSE, _line(3, True)))

    near_rules = cv2.dilate(cv2.max(horizontal, vertical), np.ones((5, 5), np.uint8))
    near_text = cv2.dilate(text, np.ones((round(2 * TEXT_MARGIN * em) | 1,) * 2, np.uint8))
    ink = cv2.subtract(
        cv2.max(strong, _reaches(dy, DRAWING_CONTRAST_MIN)), cv2.max(near_rules, near_text)
    )
    horizontal, across = _split_by_thickness(horizontal, THICKNESS_MAX * em, is_horizontal=True)
    vertical, down = _split_by_thickness(vertical, THICKNESS_MAX * em, is_horizontal=False)
    gap = np.ones((round(em),) * 2, np.uint8)
    return (
        horizontal,
        vertical,
        cv2.morphologyEx(cv2.max(ink, cv2.max(across, down)), cv2.MORPH_CLOSE, gap),
    )


def _text_boxes(segments: Sequence[Segment], other_text: Sequence[Box], em: float) -> list[Box]:
    """OCR can read a curve or a pie as a huge letter, which must not hide the drawing."""
    limit = LETTER_SIZE_MAX * em
    tokens = (
        token
        for segment in segments
        for token in segment.tokens
        if token.word.font
        or token.box.height < limit
        or segment.box.width > WORD_ASPECT_MIN * token.box.height
    )
    return [*map(_ink_box, tokens), *(b for b in other_text if min(b.width, b.height) < limit)]


def _ink_box(token: Token) -> Box:
    """A recognized word's box is tight, and the edges of its outer letters reach beyond it."""
    em = token.box.height
    return token.box.padded(0 if token.word.font else SIDE_BEARINGS_EMS * em, -0.04 * em)


def _without_stems(vertical: Sequence[Box], horizontal: Sequence[Box], em: float) -> list[Box]:
    """A short vertical line that meets no rule is a part of a letter, or a bracket."""
    edges = np.array(horizontal).reshape(-1, 4)
    return [
        rule
        for rule in vertical
        if rule.height >= FREE_VERTICAL_LENGTH_MIN * em
        or touching(edges, rule.padded(em / 3, em / 3)).any()
    ]


def _upright_bounds(page: RotatedBox, direction: Direction) -> Box:
    center = direction.upright(page)
    tilted = RotatedBox(center.x, center.y, page.length, page.height, -direction.angle)
    return tilted.bounds


def _upright(image: PageImage, direction: Direction, frame: Box, scale: float) -> Mask:
    pixels: Mask = image.pixels
    factor = scale * image.scale
    while factor <= 0.5:  # Halving averages, and is much faster than any other ratio.
        pixels, factor = cv2.resize(pixels, None, fx=0.5, fy=0.5), 2 * factor
    # The darkest channel shows a pale yellow as well as it shows grey.
    blue, green, red = cv2.split(pixels)
    pixels = cv2.min(blue, cv2.min(green, red))
    cos, sin = math.cos(direction.angle) * factor, math.sin(direction.angle) * factor
    flip = -1 if direction.is_mirrored else 1
    matrix = np.array(
        [[flip * cos, flip * sin, -frame.left * scale], [-sin, cos, -frame.top * scale]]
    )
    size = math.ceil(frame.width * scale), math.ceil(frame.height * scale)
    return cv2.warpAffine(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def _long_runs(gradient: Mask, length: float, is_horizontal: bool) -> Mask:
    """The straight edges of at least this length."""
    # Averaging along an edge cancels the grain of a scan, and keeps a faint edge whole.
    smooth = cv2.blur(gradient, (SMOOTHING_PIXELS, 1) if is_horizontal else (1, SMOOTHING_PIXELS))
    unbroken = cv2.dilate(_reaches(gradient, 1), _line(3, is_horizontal))
    edges = cv2.min(_reaches(smooth, RULE_CONTRAST_MIN), unbroken)
    mask = cv2.morphologyEx(edges, cv2.MORPH_OPEN, _line(length, is_horizontal))
    # A thin line has an edge on each side, and none along its middle.
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _line(3, not is_horizontal))


def _reaches(gradient: Mask, contrast: int) -> Mask:
    return cv2.threshold(cv2.convertScaleAbs(gradient), contrast - 1, 1, cv2.THRESH_BINARY)[1]


def _line(length: float, is_horizontal: bool) -> Mask:
    side = round(length) | 1
    return np.ones((1, side) if is_horizontal else (side, 1), np.uint8)


def _split_by_thickness(mask: Mask, limit: float, is_horizontal: bool) -> tuple[Mask, Mask]:
    thick = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _line(limit, not is_horizontal))
    return cv2.subtract(mask, thick), thick
