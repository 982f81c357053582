"""Tells stamps and watermarks from a page's own text, by their angle, size and tone."""

import math
from dataclasses import replace
from typing import Final

import numpy as np

from pagemeter.datamodel.page import Phrase
from pagemeter.engine.layout.directions import main_angle
from pagemeter.engine.layout.segments import em_of
from pagemeter.engine.transcript import Transcript
from pagemeter.engine.warp import Points

# A straightened page's lines differ from it by less, and sideways ones from a right angle.
OBLIQUE_RADIANS_MIN: Final = math.radians(7)
# Of the size of the page's text. A chart's oblique label is smaller than the first, and a title
# than the second.
LARGE_SIZE_MIN: Final = 1.6
HUGE_SIZE_MIN: Final = 5
# Of 255. A title has more contrast with its background, and a watermark less.
PALE_CONTRAST_MAX: Final = 100
# A large bracket or a drop cap also reaches over other lines.
CHARACTERS_MIN: Final = 2
# In ems from the middle of a line. Other text has no place there, however tightly it is set.
CORE_HEIGHT: Final = 0.3
# In ems. A stamp's other lines, such as its date, lie this near.
LINE_DISTANCE_MAX: Final = 3
# Each is compared with every word. A tiled watermark has fewer.
CANDIDATES_MAX: Final = 300


def is_oblique(angle: float, page_angle: float) -> bool:
    return abs(math.remainder(angle - page_angle, math.pi / 2)) >= OBLIQUE_RADIANS_MIN


def set_stamps_aside(transcript: Transcript) -> Transcript:
    found = _find_stamps(transcript)
    body = [phrase for phrase in transcript.phrases if phrase not in found]
    return replace(transcript, phrases=body, stamps=[*transcript.stamps, *found])


def _find_stamps(transcript: Transcript) -> list[Phrase]:
    if not (phrases := transcript.phrases):
        return []
    angle, sizes = main_angle(phrases), np.array([*map(em_of, phrases)], float)
    lengths = np.array([len(phrase.text) for phrase in phrases])
    sizes /= np.quantile(sizes, 0.5, weights=lengths, method="inverted_cdf")
    candidates = [
        (phrase, size)
        for phrase, size in zip(phrases, sizes.tolist(), strict=True)
        if size >= LARGE_SIZE_MIN or is_oblique(phrase.box.angle, angle)
        if sum(map(str.isalnum, phrase.text)) >= CHARACTERS_MIN
    ]
    if not 0 < len(candidates) <= CANDIDATES_MAX:
        return []
    unusual = {phrase for phrase, _ in candidates}
    body = [word.box for phrase in phrases if phrase not in unusual for word in phrase.words]
    centers = np.array([complex(box.x, box.y) for box in body])
    stamps = [
        phrase
        for phrase, size in candidates
        if _crosses(phrase, centers)
        or (size >= LARGE_SIZE_MIN and is_oblique(phrase.box.angle, angle))
        or (size >= HUGE_SIZE_MIN and _contrast(phrase, transcript) <= PALE_CONTRAST_MAX)
    ]
    return [
        phrase
        for phrase, _ in candidates
        if phrase in stamps or any(_belongs_to(phrase, stamp, angle) for stamp in stamps)
    ]


def _crosses(phrase: Phrase, centers: Points) -> bool:
    box = phrase.box
    offsets = (centers - complex(box.x, box.y)) * np.exp(-1j * box.angle)
    is_inside = abs(offsets.real) < (box.length - em_of(phrase) / 2) / 2
    return bool((is_inside & (abs(offsets.imag) < CORE_HEIGHT * em_of(phrase))).any())


def _contrast(phrase: Phrase, transcript: Transcript) -> float:
    image = transcript.printed
    pixels = image.pixels[transcript.as_sent(phrase.box).bounds.scaled(1 / image.scale).slices]
    return float(np.ptp(pixels, axis=(0, 1)).max()) if pixels.size else 0


def _belongs_to(phrase: Phrase, stamp: Phrase, page_angle: float) -> bool:
    """As a repeat of a tiled watermark, or as another line of an oblique stamp."""
    box, other = phrase.box, stamp.box
    if is_oblique(box.angle, other.angle):
        return False
    distance = math.hypot(box.x - other.x, box.y - other.y) - other.length / 2
    is_near = is_oblique(other.angle, page_angle) and distance < LINE_DISTANCE_MAX * em_of(stamp)
    return is_near or phrase.text == stamp.text
