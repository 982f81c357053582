"""Tells stamps and watermarks from a page's own text, by their angle, size and tone."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Final

import numpy as np

from pagemeter.datamodel.page import ILLEGIBLE, REDACTED, Phrase
from pagemeter.engine.layout.directions import main_angle
from pagemeter.engine.layout.segments import em_of
from pagemeter.engine.transcript import Transcript
from pagemeter.engine.warp import Points

# A straightened page's lines differ from it by less, and sideways ones from a right angle.
OBLIQUE_RADIANS_MIN: Final = math.radians(7)
# Of the size of the page's text. A chart's oblique label is smaller than the first, a table's
# oblique heading than the second, and most titles than the third.
LARGE_SIZE_MIN: Final = 1.6
POSTER_SIZE_MIN: Final = 2.5
HUGE_SIZE_MIN: Final = 5
# Of 255. A title has more contrast with its background, and a watermark less.
PALE_CONTRAST_MAX: Final = 100
# A large bracket or a drop cap also reaches over other lines.
CHARACTERS_MIN: Final = 2
# In ems from the middle of a line. Other text has no place there, however tightly it is set.
CORE_HEIGHT: Final = 0.3
# In ems. A stamp's other lines, such as its date, lie this near.
LINE_DISTANCE_MAX: Final = 3
# A watermark is tiled if it has this many copies, whose sizes differ by no more than this share.
TILES_MIN: Final = 3
SIZE_TOLERANCE: Final = 0.12
# What repeats in the cells of a table is mostly shorter.
TILE_ASPECT_MIN: Final = 3
# Each is compared with every word. A tiled watermark has fewer.
CANDIDATES_MAX: Final = 500


def is_oblique(angle: float, page_angle: float) -> bool:
    return abs(math.remainder(angle - page_angle, math.pi / 2)) >= OBLIQUE_RADIANS_MIN


def set_stamps_aside(transcript: Transcript) -> Transcript:
    found = _find_stamps(transcript)
    body = [phrase for phrase in transcript.phrases if phrase not in found]
    stamps = [phrase for phrase in transcript.phrases if phrase in found]
    return replace(transcript, phrases=body, stamps=[*transcript.stamps, *stamps])


def _find_stamps(transcript: Transcript) -> set[Phrase]:
    copies = defaultdict(list)
    for phrase in transcript.phrases:
        copies[phrase.text].append(phrase)
    if not copies:
        return set()
    # A tiled watermark may have more letters than the page, so repeated text does not count.
    repeated = "\n".join(text for text, same in copies.items() if len(same) >= TILES_MIN)
    once = [p for p in transcript.phrases if p.text not in repeated or ILLEGIBLE in p.text]
    once = once or transcript.phrases
    angle, lengths = main_angle(once), [len(phrase.text) for phrase in once]
    usual = float(np.quantile([*map(em_of, once)], 0.5, weights=lengths, method="inverted_cdf"))
    tiled = (
        same
        for same in copies.values()
        if len(same) >= TILES_MIN and same[0].box.aspect >= TILE_ASPECT_MIN
    )
    candidates = [p for same in tiled for p in same[-TILES_MIN:] if _is_pale(p, transcript)]
    candidates += [
        p
        for p in transcript.phrases
        if em_of(p) >= LARGE_SIZE_MIN * usual or is_oblique(p.box.angle, angle)
    ]
    candidates = list(filter(_is_text, candidates))
    if not 0 < len(candidates) <= CANDIDATES_MAX:
        return set()
    unusual = {phrase.text for phrase in candidates}
    body = [word.box for p in transcript.phrases if p.text not in unusual for word in p.words]
    centers = np.array([complex(box.x, box.y) for box in body])

    def is_stamp(phrase: Phrase) -> bool:
        size, same = em_of(phrase) / usual, copies[phrase.text]
        if any(_crosses(each, centers) for each in same):
            return True
        if is_oblique(phrase.box.angle, angle):
            is_striking = size >= LARGE_SIZE_MIN or len(same) >= TILES_MIN
            return size >= POSTER_SIZE_MIN or (is_striking and _is_pale(phrase, transcript))
        return size >= HUGE_SIZE_MIN and phrase.text.isupper() and _is_pale(phrase, transcript)

    stamps = list(filter(is_stamp, {phrase.text: phrase for phrase in candidates}.values()))
    return {p for p in transcript.phrases if any(_belongs_to(p, stamp, angle) for stamp in stamps)}


def _is_text(phrase: Phrase) -> bool:
    printed = "".join(word.text for word in phrase.words if word.text not in (ILLEGIBLE, REDACTED))
    return sum(map(str.isalnum, printed)) >= CHARACTERS_MIN


def _crosses(phrase: Phrase, centers: Points) -> bool:
    box = phrase.box
    offsets = (centers - complex(box.x, box.y)) * np.exp(-1j * box.angle)
    is_inside = abs(offsets.real) < (box.length - em_of(phrase) / 2) / 2
    return bool((is_inside & (abs(offsets.imag) < CORE_HEIGHT * em_of(phrase))).any())


def _is_pale(phrase: Phrase, transcript: Transcript) -> bool:
    image = transcript.printed
    pixels = image.pixels[transcript.as_sent(phrase.box).bounds.scaled(1 / image.scale).slices]
    return bool(pixels.size) and int(pixels.max()) - int(pixels.min()) <= PALE_CONTRAST_MAX


def _belongs_to(phrase: Phrase, stamp: Phrase, page_angle: float) -> bool:
    """As itself, as a tile that the page's edge may cut, or as another line of an oblique stamp."""
    box, other = phrase.box, stamp.box
    if is_oblique(box.angle, other.angle):
        return False
    is_alike = abs(em_of(phrase) / em_of(stamp) - 1) <= SIZE_TOLERANCE
    if not is_oblique(other.angle, page_angle):
        return is_alike and phrase.text in stamp.text
    distance = math.hypot(box.x - other.x, box.y - other.y) - other.length / 2
    is_near = distance < LINE_DISTANCE_MAX * em_of(stamp)
    return is_oblique(box.angle, page_angle) and (is_near or phrase.text in stamp.text)
