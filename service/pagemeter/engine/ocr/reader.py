"""Read one picture: find its text, learn which way is up, read it and put it in order.

The pixels are never turned. Each strip is cut out at its own angle, so boxes stay where a viewer
shows the text, and only the reading order is worked out on an upright page.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean
from typing import Final, TypeAlias

import cv2

from pagemeter.datamodel.geometry import Pixels, RotatedBox, common_axis
from pagemeter.datamodel.responses import LineResult
from pagemeter.documents.raster import Picture
from pagemeter.engine.layout.lines import Phrase, arrange_lines
from pagemeter.engine.ocr import languages, tesseract
from pagemeter.engine.ocr.detection import find_strips
from pagemeter.engine.ocr.legibility import unread_length
from pagemeter.engine.ocr.recognition import Recognition, read_strip

# Below this, a reading is mostly of specks, rules or pictures.
CONFIDENCE_MIN: Final = 0.5
# Below this, the strip may run another way than its page.
CONFIDENCE_SURE: Final = 0.8
# No line reads this well upside down, so the other way up is not tried.
CONFIDENCE_CERTAIN: Final = 0.97
# Most text runs with its page, so another direction must read clearly better.
CONFIDENCE_LEAD_MIN: Final = 0.1
# Reading this many lines both ways up tells the top from the bottom. More are read if the
# first are unreadable either way, as lines in another script are.
PROBE_LINES: Final = (3, 12)
# Added to the confidence of the page as it was sent, since "69" reads well both ways up.
AS_SENT_BONUS: Final = 0.02
# A strip shorter than this many heights is too stubby to show its own angle.
ANGLED_ASPECT_MIN: Final = 2.5

Reader: TypeAlias = Callable[[Sequence[RotatedBox]], list[Recognition]]
"""It takes many strips at once, since each call to Tesseract starts a process."""


@dataclass(frozen=True)
class Transcript:
    lines: list[LineResult]
    unread_length: float = 0
    """In line heights, if much of the text could not be read. A picture with no text has none."""

    @property
    def legible(self) -> bool:
        return not self.unread_length


def read(picture: Picture, language: str | None) -> Transcript:
    """`language` must have passed `languages.check`."""
    cv2.setNumThreads(1)
    strips = find_strips(picture.pixels, picture.dpi)
    if not strips:
        return Transcript([])
    name = languages.tesseract_name(language)
    read = _reader(picture.pixels, name)
    angle = _page_angle(read, strips)
    readings = _read_best_ways(read, [_level(strip, angle) for strip in strips])
    sure = [
        Phrase(r.text, r.strip, r.confidence) for r in readings if r.confidence >= CONFIDENCE_MIN
    ]
    size, zoom = (picture.width, picture.height), picture.width / picture.pixels.shape[1]
    lines = arrange_lines(sure, angle, name in languages.RIGHT_TO_LEFT, size, zoom)
    return Transcript(lines, unread_length(readings, bundled=name is None))


def _reader(pixels: Pixels, tesseract_name: str | None) -> Reader:
    known: dict[RotatedBox, Recognition] = {}

    def read(strips: Sequence[RotatedBox]) -> list[Recognition]:
        new = [strip for strip in strips if strip not in known]
        if tesseract_name:
            known.update(zip(new, tesseract.read_strips(pixels, tesseract_name, new), strict=True))
        else:
            known.update((strip, read_strip(pixels, strip)) for strip in new)
        return [known[strip] for strip in strips]

    return read


def _page_angle(read: Reader, strips: Sequence[RotatedBox]) -> float:
    """The direction in which the page reads: its quarter turns and its skew in one angle."""
    axis = common_axis(strips)
    longest = sorted(strips, key=lambda strip: -strip.facing(axis).aspect)
    # A lone digit is taller than it is wide, yet not sideways.
    stubby = longest[0].aspect < ANGLED_ASPECT_MIN
    angles = [0, math.pi / 2, math.pi, -math.pi / 2] if stubby else [axis, axis + math.pi]
    merits = {}
    for count in PROBE_LINES:
        for angle in angles:
            readings = read([strip.facing(angle) for strip in longest[:count]])
            confidence = fmean(reading.confidence for reading in readings)
            if confidence >= CONFIDENCE_CERTAIN and not stubby:
                return angle
            merits[angle] = confidence + AS_SENT_BONUS * math.cos(angle)
        if max(merits.values()) >= CONFIDENCE_SURE:
            break
    return max(merits, key=merits.__getitem__)


def _level(strip: RotatedBox, page_angle: float) -> RotatedBox:
    level = strip.facing(page_angle)
    return replace(level, angle=page_angle) if strip.aspect < ANGLED_ASPECT_MIN else level


def _read_best_ways(read: Reader, strips: Sequence[RotatedBox]) -> list[Recognition]:
    """Read each strip as the page runs, or otherwise if it is, say, a note up the margin."""
    usuals = read(strips)
    ways = [_other_ways(usual) for usual in usuals]
    read(list(chain.from_iterable(ways)))  # All in one call. The reader remembers them.
    return [_best(usual, read(others)) for usual, others in zip(usuals, ways, strict=True)]


def _other_ways(usual: Recognition) -> list[RotatedBox]:
    strip, unsure = usual.strip, usual.confidence < CONFIDENCE_SURE
    if strip.aspect < 1 / ANGLED_ASPECT_MIN or (unsure and strip.aspect < 1):
        return [strip.turned(1), strip.turned(3)]
    return [strip.turned(2)] if unsure and strip.aspect > ANGLED_ASPECT_MIN else []


def _best(usual: Recognition, others: Sequence[Recognition]) -> Recognition:
    other = max(others, key=lambda reading: reading.confidence, default=usual)
    # A sideways line that is read level can pass for one sure character.
    longer = len(other.text) > 2 * max(1, len(usual.text))
    clearer = other.confidence >= usual.confidence + CONFIDENCE_LEAD_MIN
    return other if other.confidence >= CONFIDENCE_SURE and (longer or clearer) else usual
