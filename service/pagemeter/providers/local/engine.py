"""Read one picture: find its text, learn which way is up, read it and put it in order.

The pixels are never turned. Each strip is cut out at its own angle, so boxes stay where a viewer
shows the text, and only the reading order is worked out on an upright page.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import fmean
from typing import Final, TypeAlias

import cv2

from pagemeter.providers.local import layout, models
from pagemeter.providers.local.detection import find_strips
from pagemeter.providers.local.geometry import Strip, common_axis
from pagemeter.providers.local.raster import Picture
from pagemeter.providers.local.recognition import Reading, read_strip
from pagemeter.providers.protocol import Line

# Below this, a reading is mostly of specks, rules or pictures.
CONFIDENCE_MIN: Final = 0.5
# Below this, the strip may run another way than its page.
CONFIDENCE_SURE: Final = 0.8
# Most text runs with its page, so another direction must read clearly better.
CONFIDENCE_LEAD_MIN: Final = 0.1
# Reading this many lines both ways up tells the top from the bottom.
PROBE_LINES: Final = 3
# Added to the confidence of the page as it was sent, since "69" reads well both ways up.
AS_SENT_BONUS: Final = 0.02
# A strip shorter than this many heights is too stubby to show its own angle.
ANGLED_ASPECT_MIN: Final = 2.5

Reader: TypeAlias = Callable[[Strip], Reading]


def load_models() -> None:
    models.load()


@dataclass(frozen=True)
class Transcript:
    lines: list[Line]
    legible: bool


def read(picture: Picture, language: str | None) -> Transcript:
    return Transcript(read_lines(picture), legible=True)


def read_lines(picture: Picture) -> list[Line]:
    cv2.setNumThreads(1)
    strips = find_strips(picture.pixels, picture.dpi)
    if not strips:
        return []
    read = cache(partial(read_strip, picture.pixels))
    angle = _page_angle(read, strips)
    readings = [_read_best_way(read, strip, angle) for strip in strips]
    readings = [reading for reading in readings if reading.confidence >= CONFIDENCE_MIN]
    rows = layout.arrange([_upright(reading, angle) for reading in readings])
    return [_line([readings[index] for index in row], picture) for row in rows]


def _page_angle(read: Reader, strips: Sequence[Strip]) -> float:
    """The direction in which the page reads: its quarter turns and its skew in one angle."""
    axis = common_axis(strips)
    probes = sorted(strips, key=lambda strip: strip.facing(axis).aspect)[-PROBE_LINES:]
    # A lone digit is taller than it is wide, yet not sideways.
    stubby = probes[-1].aspect < ANGLED_ASPECT_MIN
    angles = [0, math.pi / 2, math.pi, -math.pi / 2] if stubby else [axis, axis + math.pi]

    def merit(angle: float) -> float:
        confidence = fmean(read(strip.facing(angle)).confidence for strip in probes)
        return confidence + AS_SENT_BONUS * math.cos(angle)

    return max(angles, key=merit)


def _read_best_way(read: Reader, strip: Strip, page_angle: float) -> Reading:
    """Read a strip as the page runs, or otherwise if it is, say, a note up the margin."""
    level = strip.facing(page_angle)
    if strip.aspect < ANGLED_ASPECT_MIN:
        level = replace(level, angle=page_angle)
    usual = read(level)
    unsure = usual.confidence < CONFIDENCE_SURE
    if level.aspect < 1 / ANGLED_ASPECT_MIN or (unsure and level.aspect < 1):
        turns = [1, 3]
    elif unsure and level.aspect > ANGLED_ASPECT_MIN:
        turns = [2]
    else:
        return usual
    other = max((read(level.turned(turn)) for turn in turns), key=lambda r: r.confidence)
    # A sideways line that is read level can pass for one sure character.
    longer = len(other.text) > 2 * max(1, len(usual.text))
    clearer = other.confidence >= usual.confidence + CONFIDENCE_LEAD_MIN
    return other if other.confidence >= CONFIDENCE_SURE and (longer or clearer) else usual


def _upright(reading: Reading, page_angle: float) -> layout.Fragment:
    strip = reading.strip.facing(page_angle)
    x, y = strip.centre(page_angle)
    dx, dy = strip.length / 2, strip.height / 2
    return layout.Fragment(reading.text, x - dx, y - dy, x + dx, y + dy)


def _line(row: Sequence[Reading], picture: Picture) -> Line:
    lefts, tops, rights, bottoms = zip(*(reading.strip.bounds() for reading in row), strict=True)
    zoom = picture.width / picture.pixels.shape[1]
    confidence = fmean([r.confidence for r in row], weights=[len(r.text) for r in row])
    return Line(
        text=" ".join(reading.text for reading in row),
        box=(
            max(0, math.floor(min(lefts) * zoom)),
            max(0, math.floor(min(tops) * zoom)),
            min(picture.width, math.ceil(max(rights) * zoom)),
            min(picture.height, math.ceil(max(bottoms) * zoom)),
        ),
        confidence=round(confidence, 3),
    )
