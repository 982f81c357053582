"""Clean pages, each with a map of where its lines are."""

import random
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Final, NamedTuple

import cv2
import numpy as np

from pagemeter.datamodel.geometry import RotatedBox, rotate
from pagemeter.datamodel.page import Word
from pagemeter.engine.ocr.detection.detector import UNCLIP_RATIO
from training.layout.pages import LabelledPage, generate
from training.recognizer.glyphs import BASELINE, EM, HEIGHT, Ink, set_line
from training.recognizer.texts import Texts
from training.recognizer.wear import printed

# All in ems: a line's box, its margin at each end, and the widest space within it.
BOX_HEIGHT: Final = 1.3
MARGIN: Final = 0.22
SPACE_MAX: Final = 1.1
COLLAGE_PIXELS: Final = 900


class Page(NamedTuple):
    pixels: Ink
    lines: Ink
    """255 inside each line's box, once that is shrunk as DBNet shrinks it."""
    em: float


def typeset(seed: int) -> Iterator[Page]:
    """The pages that layout is trained on."""
    for page in generate(seed, downscale=1):
        pixels = cv2.cvtColor(page.printed.pixels, cv2.COLOR_BGR2GRAY)
        lines = np.zeros_like(pixels)
        for first, last, em in _runs(page):
            _draw(lines, _from_first_to_last(first.box, last.box), em)
        yield Page(pixels, lines, float(np.median([word.font.size for word in page.labels])))


def _runs(page: LabelledPage) -> Iterator[tuple[Word, Word, float]]:
    """The first and last words of each line, and its size. Leaders are not text."""
    for phrase in page.phrases:
        em = max(word.font.size for word in phrase.words)
        words = [word for word in phrase.words if not re.fullmatch(r"\.+|_+", word.text)]
        for _, group in groupby(words, lambda word: page.labels[word][0]):
            first, *rest = group
            last = first
            for word in rest:
                apart = np.hypot(word.box.x - last.box.x, word.box.y - last.box.y)
                if apart - (word.box.length + last.box.length) / 2 > SPACE_MAX * em:
                    yield first, last, em
                    first = word
                last = word
            yield first, last, em


def _from_first_to_last(first: RotatedBox, last: RotatedBox) -> RotatedBox:
    """On the baseline of the higher box, since the other may be a footnote's mark."""
    angle, main = first.angle, max(first, last, key=lambda box: box.height)
    ends = [b.center(angle)[0] + side * b.length / 2 for b in (first, last) for side in (-1, 1)]
    x, y = rotate((min(ends) + max(ends)) / 2, main.center(angle)[1], angle)
    return RotatedBox(x, y, max(ends) - min(ends), main.height, angle)


def collage(texts: Texts, rng: random.Random) -> Page:
    """Lines in all the recognizer's fonts, with lone signs, checkboxes and other scripts."""
    ink, lines = np.zeros((2, COLLAGE_PIXELS + HEIGHT, COLLAGE_PIXELS), np.uint8)
    y, pitch, spread = 0, rng.choice([1.02, 1.15, 1.3, 2]), rng.choice([3, 12])
    while y < COLLAGE_PIXELS:
        x = rng.randrange(spread * EM)
        while (room := COLLAGE_PIXELS - x - 5 * EM) > 2 * EM:
            kind, text = texts.line()
            line = set_line(re.sub(r"\.{4,}", "", text), kind, room, rng).ink
            area = ink[y : y + HEIGHT, x : x + line.shape[1]]
            np.maximum(area, printed(line, kind, rng), out=area)
            columns = np.flatnonzero(line.max(axis=0) > 100)
            for run in np.split(columns, np.flatnonzero(np.diff(columns) > SPACE_MAX * EM) + 1):
                if len(run):
                    center = x + (run[0] + run[-1]) / 2, y + BASELINE - 0.3 * EM
                    _draw(lines, RotatedBox(*center, run[-1] - run[0], EM, 0), EM)
            x += line.shape[1] + rng.randrange(spread * EM)
        y += round(EM * pitch * rng.choice([1, 1, 1, 1.5, 3]))
    return Page(255 - ink, lines, EM)


def _draw(lines: Ink, text: RotatedBox, em: float) -> None:
    length, height = max(text.length + 2 * MARGIN * em, 0.9 * em), BOX_HEIGHT * em
    # The inverse of unclipping, which is a quadratic equation.
    a, b = UNCLIP_RATIO + 2, (UNCLIP_RATIO + 1) * (length + height)
    unclip = (b - np.sqrt(b * b - 4 * a * UNCLIP_RATIO * length * height)) / (2 * a)
    size = length - unclip - 1, height - unclip - 1  # A polygon is filled with its outline.
    corners = cv2.boxPoints(((text.x - 0.5, text.y - 0.5), size, np.degrees(text.angle)))
    cv2.fillConvexPoly(lines, np.round(16 * corners).astype(np.int32), 255, shift=4)
