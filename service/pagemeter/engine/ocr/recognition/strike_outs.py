"""Keeps the characters that the small recognizer sees struck out apart from their neighbours."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby
from statistics import fmean, median
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS, MIDDLE_ROWS, LineImage, Mask
from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.ocr.recognition.tokens import BOUNDARY
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE

# In glyph heights above the baseline. Serifs and underlines lie outside.
STROKE_BAND: Final = 0.2, 0.85
# A narrow digit is wider, and a pen stays in one row of pixels for longer.
STROKE_PIXELS_MIN: Final = 17
# Between letters, a stroke stands alone and is this thin, in this share of its columns. Letters
# that a poor scan has run together are thicker there.
THIN_PIXELS_MAX: Final = 5
THIN_SHARE_MIN: Final = 0.06
# Of the characters under a stroke, those in which the recognizer must have seen it, or how many.
HINTED_SHARE_MIN: Final = 0.6
HINTS_ENOUGH: Final = 5


def with_strike_outs(draft: Sequence[Character], reading: list[Character]) -> list[Character]:
    """Another reading of the draft's ink, struck out where the draft is."""
    # The small recognizer takes the strokes of a script that it does not know for strike-outs.
    text = "".join(character.text for character in reading)
    if not any(c.is_struck for c in draft) or CHINESE_OR_JAPANESE.search(text):
        return reading
    drafted, read = ([character.text for character in each] for each in (draft, reading))
    matcher = SequenceMatcher(None, drafted, read, autojunk=False)
    # PP-OCR's places are too coarse to tell where a stroke ends.
    same = {
        b + n: draft[a + n] for a, b, size in matcher.get_matching_blocks() for n in range(size)
    }
    nearest = (min(draft, key=lambda d: abs(d.position - c.position)) for c in reading)
    return [
        c._replace(is_struck=same.get(n, near).is_struck, position=same.get(n, c).position)
        for n, (c, near) in enumerate(zip(reading, nearest, strict=True))
    ]


def separate_struck_words(line: Recognition) -> Recognition:
    """Makes words of each stretch in which the recognizer sees a stroke, if the ink has one."""
    if not any(character.is_struck for character in line.characters):
        return line
    has_stroke = _stroked_columns(line.image)
    runs = groupby(line.characters, lambda c: has_stroke[round(c.position * (len(has_stroke) - 1))])
    characters: list[Character] = []
    for is_stroked, group in runs:
        run = list(group)
        seen = [n for n, c in enumerate(run) if is_stroked and c.is_struck and c.text != " "]
        start, stop = (seen[0], seen[-1] + 1) if seen else (0, 0)
        plain = [character._replace(is_struck=False) for character in run]
        if _is_struck(run[start:stop], line.image):
            # The end of the stroke passes for a hyphen.
            struck = [character._replace(is_struck=True) for character in run[start:stop]]
            struck = struck[:-1] if struck[-1].text == "-" else struck
            rest = [character for character in plain[stop:] if character.text != "-"]
            spaces = struck[0]._replace(text=BOUNDARY), struck[-1]._replace(text=BOUNDARY)
            plain = [*plain[:start], spaces[0], *struck, spaces[1], *rest]
        characters += plain
    return replace(line, characters=characters)


def _is_struck(run: Sequence[Character], image: LineImage) -> bool:
    hints = [character.is_struck for character in run if character.text != " "]
    if not hints or (fmean(hints) < HINTED_SHARE_MIN and sum(hints) < HINTS_ENOUGH):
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
