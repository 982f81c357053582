"""Finds which way up a page and each of its lines lie, by reading them in several directions."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean, median
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.networks.line_network import OTHER
from pagemeter.engine.ocr.recognition.lines import BoxReader, Recognition
from pagemeter.engine.warp import Points

# Most text runs with its page, so another direction must read clearly better.
CONFIDENCE_LEAD_MIN: Final = 0.1
# Reading this many lines both ways up tells the top from the bottom. More are read if the
# first are unreadable either way, as lines in another script are.
PROBE_LINES: Final = (3, 12)
# A few words show it as well as a whole line of prose, which costs more.
PROBE_ASPECT: Final = 10
# In a sample of this many lines, the small recognizer is sure of this share of clear print.
SAMPLE_LINES: Final = 12
CLEAR_SHARE_MIN: Final = 0.85
# In lower lines it errs without doubt.
CLEAR_LINE_PIXELS_MIN: Final = 17
# Added to the confidence of the page as it was sent, since "69" reads well both ways up.
UPRIGHT_BONUS: Final = 0.02
# A box shorter than this many heights is too short to show its own angle.
ANGLED_ASPECT_MIN: Final = 2.5
# A box that is narrower than this may hold three characters that run up or down the page.
SIDEWAYS_ASPECT_MAX: Final = 0.8


def find_clear_angle(
    small: BoxReader, boxes: Sequence[RotatedBox], surrounding_angle: float | None
) -> float | None:
    """The page's direction, if the small recognizer reads a sample of its lines well in one."""
    if not boxes:
        return surrounding_angle
    axis = common_axis(boxes) if surrounding_angle is None else surrounding_angle
    is_short = all(box.facing(axis).aspect < ANGLED_ASPECT_MIN for box in boxes)
    if is_short and surrounding_angle is None:
        return None
    if median(box.height for box in boxes) < CLEAR_LINE_PIXELS_MIN:
        return None
    sample = boxes[:: math.ceil(len(boxes) / SAMPLE_LINES)]
    for angle in sorted((axis, axis + math.pi), key=math.cos, reverse=True):
        lines = [_level(box, angle) for box in sample]
        parts = [line.part(0, min(1, PROBE_ASPECT / line.aspect)) for line in lines]
        characters = [c for line in small.read(parts) for c in line.characters]
        sure = sum(c.confidence >= Confidence.LIKELY and c.text != OTHER for c in characters)
        if sure > CLEAR_SHARE_MIN * len(characters):
            return angle
    return None


def find_page_angle(
    reader: BoxReader, boxes: Sequence[RotatedBox], surrounding_angle: float | None = None
) -> float:
    """The direction in which the page reads: its quarter turns and its skew in one angle.

    Lone characters run as the text around their image does.
    """
    if not boxes:
        return 0
    axis = common_axis(boxes)
    # A lone digit is taller than it is wide, yet not sideways.
    is_short = all(box.facing(axis).aspect < ANGLED_ASPECT_MIN for box in boxes)
    if is_short and surrounding_angle is not None:
        return surrounding_angle
    probes = sorted(boxes, key=lambda box: abs(math.log(box.facing(axis).aspect / PROBE_ASPECT)))
    angles = [0, math.pi / 2, math.pi, -math.pi / 2] if is_short else [axis, axis + math.pi]
    scores = {}
    for count in PROBE_LINES:
        for angle in angles:
            recognitions = reader.read([box.facing(angle) for box in probes[:count]])
            confidence = fmean(recognition.confidence for recognition in recognitions)
            if confidence >= Confidence.CERTAIN and not is_short:
                return angle
            scores[angle] = confidence + UPRIGHT_BONUS * math.cos(angle)
        if max(scores.values()) >= Confidence.PLAUSIBLE:
            break
    return max(scores, key=scores.__getitem__)


def _level(box: RotatedBox, page_angle: float) -> RotatedBox:
    level = box.facing(page_angle)
    return replace(level, angle=page_angle) if box.aspect < ANGLED_ASPECT_MIN else level


def read_upright(
    reader: BoxReader, boxes: Sequence[RotatedBox], page_angle: float
) -> list[Recognition]:
    """Reads each box as the page runs, unless it is in a sideways table or up the margin."""
    defaults = reader.read([_level(box, page_angle) for box in boxes])
    alternatives = [_other_directions(default) for default in defaults]
    reader.read(list(chain.from_iterable(alternatives)))  # In one call. The reader remembers them.
    best = [
        _best(default, reader.read(others))
        for default, others in zip(defaults, alternatives, strict=True)
    ]
    lines = [r.box for r in best if _shows_direction(r)]
    if all(line.runs_along(page_angle) for line in lines):
        return best
    rows = np.array([(complex(b.x, b.y), cmath.rect(1, b.angle), b.height) for b in lines]).T
    return reader.read(
        [r.box if _shows_direction(r) else _turned_like_its_row(r.box, *rows) for r in best]
    )


def _other_directions(default: Recognition) -> list[RotatedBox]:
    box = default.box
    is_unsure = default.confidence < Confidence.PLAUSIBLE
    # A sideways word that is read level can pass for one confident character.
    if box.aspect < SIDEWAYS_ASPECT_MAX or (is_unsure and box.aspect < 1):
        return [box.turned(1), box.turned(3)]
    return [box.turned(2)] if is_unsure and box.aspect > ANGLED_ASPECT_MIN else []


def _best(default: Recognition, others: Sequence[Recognition]) -> Recognition:
    other = max(filter(_shows_direction, others), key=lambda r: r.confidence, default=default)
    is_longer = len(other.text) > 2 * len(default.text)
    is_clearer = other.confidence >= default.confidence + CONFIDENCE_LEAD_MIN
    return other if is_longer or is_clearer else default


def _shows_direction(recognition: Recognition) -> bool:
    """One or two characters read as something in any direction: a dash as `1`, or `6` as `9`."""
    is_long = len(recognition.text) > 2 or recognition.box.aspect >= ANGLED_ASPECT_MIN
    return is_long and recognition.confidence >= Confidence.PLAUSIBLE


def _turned_like_its_row(
    box: RotatedBox, centers: Points, directions: Points, heights: Points
) -> RotatedBox:
    """The box, in the direction of the lines whose row it lies in. The page's own come first."""
    offsets = complex(box.x, box.y) - centers
    in_row = abs((offsets / directions).imag) < heights.real / 3
    turns = np.angle(directions[in_row] / cmath.rect(1, box.angle))
    if not in_row.any() or (abs(turns) < math.pi / 4).any():
        return box
    return box.facing(box.angle + float(turns[abs(offsets[in_row]).argmin()]))


def common_axis(boxes: Sequence[RotatedBox]) -> float:
    """The angle along which most of the text lies. It may point either way along the lines."""
    angles = np.array([box.angle for box in boxes])
    # A square has no direction, and a long line has a sure one.
    weights = np.array([box.aspect - 0.99 for box in boxes])
    # Doubling makes opposite directions equal. The median then ignores lines that run across.
    mean = float(np.angle(np.sum(weights * np.exp(2j * angles)))) / 2
    offsets = (angles - mean + math.pi / 2) % math.pi - math.pi / 2
    return mean + float(np.quantile(offsets, 0.5, weights=weights, method="inverted_cdf"))
