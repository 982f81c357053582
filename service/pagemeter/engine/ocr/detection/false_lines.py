"""Drops the detections that hold no print of their own, yet read as a character or two."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Final

import cv2
import numpy as np

from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.recognition.lines import Recognition

# A box that bridges two lines has less of its ink to itself. A line in tight print has far more.
OWN_INK_SHARE_MIN: Final = 0.1
# Of its longer side. The strokes of the boldest letters are thinner than this.
SOLID_THICKNESS_MIN: Final = 0.45
# In line heights. A digit or a sign is higher than this, and the dot of a large `?` is not.
GLYPH_HEIGHT_MIN: Final = 0.4


def drop_false_lines(ink: Ink, lines: Sequence[Recognition]) -> list[Recognition]:
    kept = (line for line in lines if not (_is_solid_shape(line) or _is_stack(ink, line)))
    places = {line: ink.upright(line.box).slices for line in kept}
    coverage = np.zeros(ink.mask.shape, np.uint8)
    for place in places.values():
        coverage[place] += 1
    doubtful = [line for line in places if line.confidence < Confidence.CERTAIN]
    for line in sorted(doubtful, key=lambda line: line.box.aspect):
        boxes_on_ink = coverage[places[line]][ink.mask[places[line]]]
        if np.count_nonzero(boxes_on_ink == 1) < OWN_INK_SHARE_MIN * len(boxes_on_ink):
            coverage[places.pop(line)] -= 1
    return _without_repeats(list(places))


def _without_repeats(lines: Sequence[Recognition]) -> list[Recognition]:
    """Where two boxes overlap, a character is read alone and also at the end of its line."""
    ends = defaultdict(list)
    for line in (line for line in lines if len(line.text) > 1):
        for text, position, *_ in line.characters[0], line.characters[-1]:
            ends[text.lower()].append(line.box.part(position, position))

    def is_repeated(line: Recognition) -> bool:
        bounds = line.box.bounds
        return any(bounds.contains(end.x, end.y) for end in ends[line.text.lower()])

    return [line for line in lines if len(line.text) != 1 or not is_repeated(line)]


def _is_stack(ink: Ink, line: Recognition) -> bool:
    """Lone signs of several rows may share a box. As missed text, each is then read alone."""
    if len(line.text) != 1 or not line.box.runs_along(ink.angle):
        return False
    is_inked = np.asarray(ink.mask[ink.upright(line.box).slices].any(axis=1))
    heights = [len(list(run)) / ink.line_height for has_ink, run in groupby(is_inked) if has_ink]
    return sum(height >= GLYPH_HEIGHT_MIN for height in heights) > 1 and max(heights) < 1


def _is_solid_shape(line: Recognition) -> bool:
    """A triangle or a bar of a drawing passes for `1`, `A` or `I`."""
    if len(line.text) != 1 or not line.text.isalnum():
        return False
    ink = np.pad(line.image.ink, 1).view(np.uint8)
    thickness = 2 * cv2.distanceTransform(ink, cv2.DIST_L2, 3).max()
    return bool(thickness >= SOLID_THICKNESS_MIN * max(cv2.boundingRect(ink)[2:]))
