"""Finds which way up a page and each of its lines lie, by reading them in several directions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.engine.ocr.recognition import BoxReader, Recognition

# Below this, the box may run another way than its page.
CONFIDENCE_SURE: Final = 0.8
# No line reads this well upside down, so the other way up is not tried.
CONFIDENCE_CERTAIN: Final = 0.97
# Most text runs with its page, so another direction must read clearly better.
CONFIDENCE_LEAD_MIN: Final = 0.1
# Reading this many lines both ways up tells the top from the bottom. More are read if the
# first are unreadable either way, as lines in another script are.
PROBE_LINES: Final = (3, 12)
# Added to the confidence of the page as it was sent, since "69" reads well both ways up.
UPRIGHT_BONUS: Final = 0.02
# A box shorter than this many heights is too short to show its own angle.
ANGLED_ASPECT_MIN: Final = 2.5


def find_page_angle(reader: BoxReader, boxes: Sequence[RotatedBox]) -> float:
    """The direction in which the page reads: its quarter turns and its skew in one angle."""
    axis = _common_axis(boxes)
    longest = sorted(boxes, key=lambda box: -box.facing(axis).aspect)
    # A lone digit is taller than it is wide, yet not sideways.
    is_short = longest[0].aspect < ANGLED_ASPECT_MIN
    angles = [0, math.pi / 2, math.pi, -math.pi / 2] if is_short else [axis, axis + math.pi]
    scores = {}
    for count in PROBE_LINES:
        for angle in angles:
            recognitions = reader.read([box.facing(angle) for box in longest[:count]])
            confidence = fmean(recognition.confidence for recognition in recognitions)
            if confidence >= CONFIDENCE_CERTAIN and not is_short:
                return angle
            scores[angle] = confidence + UPRIGHT_BONUS * math.cos(angle)
        if max(scores.values()) >= CONFIDENCE_SURE:
            break
    return max(scores, key=scores.__getitem__)


def _level(box: RotatedBox, page_angle: float) -> RotatedBox:
    level = box.facing(page_angle)
    return replace(level, angle=page_angle) if box.aspect < ANGLED_ASPECT_MIN else level


def read_upright(
    reader: BoxReader, boxes: Sequence[RotatedBox], page_angle: float
) -> list[Recognition]:
    """Read each box as the page runs, or otherwise if it is, say, a note up the margin."""
    defaults = reader.read([_level(box, page_angle) for box in boxes])
    alternatives = [_other_directions(default) for default in defaults]
    reader.read(
        list(chain.from_iterable(alternatives))
    )  # All in one call. The reader remembers them.
    return [
        _best(default, reader.read(others))
        for default, others in zip(defaults, alternatives, strict=True)
    ]


def _other_directions(default: Recognition) -> list[RotatedBox]:
    box, unsure = default.box, default.confidence < CONFIDENCE_SURE
    if box.aspect < 1 / ANGLED_ASPECT_MIN or (unsure and box.aspect < 1):
        return [box.turned(1), box.turned(3)]
    return [box.turned(2)] if unsure and box.aspect > ANGLED_ASPECT_MIN else []


def _best(default: Recognition, others: Sequence[Recognition]) -> Recognition:
    other = max(others, key=lambda recognition: recognition.confidence, default=default)
    # A sideways line that is read level can pass for one sure character.
    longer = len(other.text) > 2 * max(1, len(default.text))
    clearer = other.confidence >= default.confidence + CONFIDENCE_LEAD_MIN
    return other if other.confidence >= CONFIDENCE_SURE and (longer or clearer) else default


def _common_axis(boxes: Sequence[RotatedBox]) -> float:
    """The angle along which most of the text lies. It may point either way along the lines."""
    angles = np.array([box.angle for box in boxes])
    # A square has no direction, and a long line has a sure one.
    weights = np.array([box.aspect - 0.99 for box in boxes])
    # Doubling makes opposite directions equal. The median then ignores lines that run across.
    mean = float(np.angle(np.sum(weights * np.exp(2j * angles)))) / 2
    offsets = (angles - mean + math.pi / 2) % math.pi - math.pi / 2
    return mean + float(np.quantile(offsets, 0.5, weights=weights, method="inverted_cdf"))
