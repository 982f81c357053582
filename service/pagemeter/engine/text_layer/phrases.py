"""Join words into phrases, and put those of each direction into lines."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.responses import LineResult
from pagemeter.engine.layout.lines import Phrase, arrange_lines
from pagemeter.engine.text_layer.normalize import RIGHT_TO_LEFT
from pagemeter.engine.text_layer.words import GAP_HEIGHTS_MAX, Word


def as_phrase(run: Sequence[Word]) -> Phrase:
    text = "".join(f" {word.text}" if word.spaced else word.text for word in run).lstrip()
    angle = run[0].strip.angle
    spans = [(word.strip.centre(angle)[0], word.strip.length / 2) for word in run]
    start, end = min(at - half for at, half in spans), max(at + half for at, half in spans)
    # The longest word sets the height, which a tall symbol or a superscript would blur.
    body = max(run, key=lambda word: len(word.text)).strip
    x, y = RotatedBox((start + end) / 2, body.centre(angle)[1], 0, 0, 0).centre(-angle)
    return Phrase(text, RotatedBox(x, y, end - start, body.height, angle))


def into_runs(words: Iterable[Word]) -> list[list[Word]]:
    runs: list[list[Word]] = []
    for word in words:
        if runs and _follows(runs[-1][-1].strip, word.strip):
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _follows(last: RotatedBox, this: RotatedBox) -> bool:
    """Either way along the line, since Arabic and Hebrew run to the left."""
    (x0, y0), (x1, y1) = last.centre(last.angle), this.centre(last.angle)
    height = min(last.height, this.height)
    return (
        abs(last.angle - this.angle) < 0.02
        and abs(y1 - y0) < 0.6 * height
        and abs(x1 - x0) - (last.length + this.length) / 2 < GAP_HEIGHTS_MAX * height
    )


def into_lines(phrases: Iterable[Phrase], width: int, height: int) -> list[LineResult]:
    """Each direction is read by itself, the one with the most text first."""
    directions = defaultdict(list)
    for phrase in phrases:
        directions[round(phrase.strip.angle / math.tau * 24) % 24].append(phrase)
    lines = []
    for group in sorted(directions.values(), key=lambda group: -sum(len(p.text) for p in group)):
        angle = max(group, key=lambda phrase: len(phrase.text)).strip.angle
        letters = [letter for phrase in group for letter in phrase.text if letter.isalpha()]
        mirrored = 2 * len(RIGHT_TO_LEFT.findall("".join(letters))) > len(letters)
        lines += arrange_lines(group, angle, mirrored, (width, height))
    return lines
