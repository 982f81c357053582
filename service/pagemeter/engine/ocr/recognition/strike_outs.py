"""Keeps the characters that the small recognizer sees struck out apart from their neighbours."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from statistics import fmean, median
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS, MIDDLE_ROWS, LineImage, Mask
from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE

# In glyph heights above the baseline. Serifs and underlines lie outside.
STROKE_BAND: Final = 0.2, 0.85
# A letter's own bar is shorter, and a pen stays in one row of pixels for longer.
STROKE_PIXELS_MIN: Final = 23
# Between letters, a stroke stands alone and is this thin, in this share of its columns. Letters
# that a poor scan has run together are thicker there.
THIN_PIXELS_MAX: Final = 5
THIN_SHARE_MIN: Final = 0.06
# Of the characters under a stroke, those in which the recognizer must have seen it.
HINTED_SHARE_MIN: Final = 0.4


def with_strike_outs(draft: Sequence[Character], reading: list[Character]) -> list[Character]:
    """Another reading of the draft's ink, struck out where the draft is."""
    # The small recognizer takes the strokes of a script that it does not know for strike-outs.
    if not any(c.is_struck for c in draft) or CHINESE_OR_JAPANESE.search(
        "".join(c.text for c in reading)
    ):
        return reading
    return [
        c._replace(is_struck=min(draft, key=lambda d: abs(d.position - c.position)).is_struck)
        for c in reading
    ]


def set_apart(line: Recognition) -> Recognition:
    """The recognizer says whether a stroke strikes out, and the ink says where it ends."""
    if not any(character.is_struck for character in line.characters):
        return line
    has_stroke = _stroked_columns(line.image)
    runs = groupby(line.characters, lambda c: has_stroke[round(c.position * (len(has_stroke) - 1))])
    characters: list[Character] = []
    for is_stroked, (*run,) in runs:
        index = line.characters.index(run[0])
        around = line.characters[max(0, index - 1) : index], line.characters[index + len(run) :][:1]
        cuts_word = any(character.text.isalpha() for side in around for character in side)
        is_struck = bool(is_stroked) and _is_struck(run, line.image, cuts_word)
        space = [run[0]._replace(text=" ")] * is_struck
        characters += [*space, *(c._replace(is_struck=is_struck) for c in run), *space]
    return replace(line, characters=characters)


def _is_struck(run: Sequence[Character], image: LineImage, cuts_word: bool) -> bool:
    if fmean(character.is_struck for character in run) < (1 if cuts_word else HINTED_SHARE_MIN):
        return False
    if sum(character.text.isalnum() for character in run) < 2:
        # A letter's own bar passes for a stroke, and so does a minus that touches a `4`.
        return len(run) == 1 and run[0].text.isdigit() and run[0].confidence >= Confidence.SURE
    start, stop = (round(end.position * image.width) for end in (run[0], run[-1]))
    thickness = image.ink[MIDDLE_ROWS, start : stop + 1].sum(axis=0)
    return bool(np.sum(thickness <= THIN_PIXELS_MAX) > THIN_SHARE_MIN * len(thickness))


def _stroked_columns(image: LineImage) -> Mask:
    glyphs = image.glyphs or [Box(0, 0, 0, LINE_PIXELS)]
    baseline, height = median(g.bottom for g in glyphs), median(g.height for g in glyphs)
    low, high = (round(baseline - share * height) for share in STROKE_BAND)
    ink = image.ink[max(0, high) : max(1, high + 1, low)].view(np.uint8)
    stroke = np.ones((1, STROKE_PIXELS_MIN), np.uint8)
    return np.asarray(cv2.morphologyEx(ink, cv2.MORPH_OPEN, stroke).any(axis=0))
