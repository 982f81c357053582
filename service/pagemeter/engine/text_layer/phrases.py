"""Joins the words of a text layer into phrases."""

import math
from collections.abc import Iterable, Sequence
from typing import Final

from pagemeter.datamodel.geometry import RotatedBox, rotate
from pagemeter.datamodel.page import Phrase, Word
from pagemeter.engine.text_layer.words import GAP_HEIGHTS_MAX, LayerWord

ANGLE_TOLERANCE_RADIANS: Final = 0.02
# A superscript is raised by less, and the next line is further away.
BASELINE_SHIFT_HEIGHTS_MAX: Final = 0.6


def split_into_runs(words: Iterable[LayerWord]) -> list[list[LayerWord]]:
    """Each run holds the words of one phrase."""
    runs: list[list[LayerWord]] = []
    for word in words:
        if runs and _follows(runs[-1][-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def to_phrase(run: Sequence[LayerWord]) -> Phrase:
    angle = run[0].box.angle
    spans = [(word.box.center(angle)[0], word.box.length / 2) for word in run]
    start, end = min(at - half for at, half in spans), max(at + half for at, half in spans)
    # The longest word sets the height, which a tall symbol or a superscript would distort.
    body = max(run, key=lambda word: (not word.level, len(word.text))).box
    x, y = rotate((start + end) / 2, body.center(angle)[1], angle)
    words = [
        Word(w.text, w.box, w.confidence, w.font, w.has_space_before, w.is_struck) for w in run
    ]
    return Phrase(words, RotatedBox(x, y, end - start, body.height, angle))


def _follows(before: LayerWord, word: LayerWord) -> bool:
    """Either way along the line, since Arabic and Hebrew run to the left."""
    last, this = before.box, word.box
    (x0, y0), (x1, y1) = last.center(last.angle), this.center(last.angle)
    has_script = bool(before.level or word.level)
    height = (max if has_script else min)(last.height, this.height)
    # A subscript may follow a superscript, a whole line lower.
    is_attached = has_script and not word.has_space_before
    return (
        abs(math.remainder(last.angle - this.angle, math.tau)) < ANGLE_TOLERANCE_RADIANS
        and (is_attached or abs(y1 - y0) < BASELINE_SHIFT_HEIGHTS_MAX * height)
        and abs(x1 - x0) - (last.length + this.length) / 2 < GAP_HEIGHTS_MAX * height
    )
