"""Splits a recognized line into words, and fits each word's box to its ink."""

from itertools import groupby, pairwise
from statistics import fmean
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.page import Phrase, Word
from pagemeter.engine.ocr.line_image import LINE_PIXELS, ink_mask
from pagemeter.engine.ocr.recognition import Recognition

# A word's ink ends within this distance of its outermost character's center.
CHARACTER_REACH_PIXELS: Final = LINE_PIXELS * 5 // 8
# The top and bottom of a line's image hold underlines and parts of the neighbouring lines.
_MIDDLE_ROWS: Final = slice(LINE_PIXELS // 5, -LINE_PIXELS // 6)


def to_phrase(recognition: Recognition) -> Phrase:
    runs = groupby(recognition.characters, lambda character: character.text.isspace())
    groups = [list(characters) for is_space, characters in runs if not is_space]
    is_inked = np.asarray(ink_mask(recognition.image)[_MIDDLE_ROWS].any(axis=0))
    width = len(is_inked)
    centers = [[min(int(c.position * width), width - 1) for c in group] for group in groups]
    # Right-to-left words are not in the order of their places.
    spans = sorted((min(xs), max(xs), index) for index, xs in enumerate(centers))
    cuts = [_widest_gap(is_inked, a[1], b[0]) for a, b in pairwise(spans)]
    boxes = {}
    for (first, last, index), (start, stop) in zip(spans, pairwise([0, *cuts, width]), strict=True):
        start = min(max(start, first - CHARACTER_REACH_PIXELS), first)
        stop = max(min(stop, last + CHARACTER_REACH_PIXELS), last + 1)
        inked = np.flatnonzero(is_inked[start:stop]).tolist() or [0, stop - start - 1]
        boxes[index] = recognition.box.part(
            (start + inked[0]) / width, (start + inked[-1] + 1) / width
        )
    words = [
        Word("".join(c.text for c in group), boxes[index], fmean(c.confidence for c in group))
        for index, group in enumerate(groups)
    ]
    return Phrase(words, recognition.box)


def _widest_gap(is_inked: NDArray[np.bool_], start: int, stop: int) -> int:
    """The middle of the longest run of blank columns."""
    inked = [start, *(start + np.flatnonzero(is_inked[start:stop])).tolist(), stop]
    left, right = max(pairwise(inked), key=lambda pair: pair[1] - pair[0])
    return int(left + right + 1) // 2 if right - left > 1 else (start + stop + 1) // 2
