"""Join words into runs, and runs into lines in reading order."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from pagemeter.providers.local import layout
from pagemeter.providers.local.geometry import Strip
from pagemeter.providers.local.text_layer.words import GAP_HEIGHTS_MAX, Word
from pagemeter.providers.protocol import Line


@dataclass(frozen=True)
class Phrase:
    """A run of text with no wide gap in it, from the layer or from OCR."""

    text: str
    strip: Strip
    confidence: float = 1

    @classmethod
    def of(cls, run: Sequence[Word]) -> Self:
        text = "".join(f" {word.text}" if word.spaced else word.text for word in run).lstrip()
        angle = run[0].strip.angle
        spans = [(word.strip.centre(angle)[0], word.strip.length / 2) for word in run]
        start, end = min(at - half for at, half in spans), max(at + half for at, half in spans)
        # The longest word sets the height, which a tall symbol or a superscript would blur.
        body = max(run, key=lambda word: len(word.text)).strip
        x, y = Strip((start + end) / 2, body.centre(angle)[1], 0, 0, 0).centre(-angle)
        return cls(text, Strip(x, y, end - start, body.height, angle))


def into_runs(words: Iterable[Word]) -> list[list[Word]]:
    runs: list[list[Word]] = []
    for word in words:
        if runs and _follows(runs[-1][-1].strip, word.strip):
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _follows(last: Strip, this: Strip) -> bool:
    """Either way along the line, since Arabic and Hebrew run to the left."""
    (x0, y0), (x1, y1) = last.centre(last.angle), this.centre(last.angle)
    height = min(last.height, this.height)
    return (
        abs(last.angle - this.angle) < 0.02
        and abs(y1 - y0) < 0.6 * height
        and abs(x1 - x0) - (last.length + this.length) / 2 < GAP_HEIGHTS_MAX * height
    )


def into_lines(phrases: Iterable[Phrase], width: int, height: int) -> list[Line]:
    """Each direction is read by itself, the one with the most text first."""
    directions = defaultdict(list)
    for phrase in phrases:
        directions[round(phrase.strip.angle / math.tau * 24) % 24].append(phrase)
    lines = []
    for group in sorted(directions.values(), key=lambda group: -sum(len(p.text) for p in group)):
        angle = max(group, key=lambda phrase: len(phrase.text)).strip.angle
        for row in layout.arrange([_upright(phrase, angle) for phrase in group]):
            lines.append(_line([group[index] for index in row], width, height))
    return lines


def _upright(phrase: Phrase, angle: float) -> layout.Fragment:
    x, y = phrase.strip.centre(angle)
    dx, dy = phrase.strip.length / 2, phrase.strip.height / 2
    return layout.Fragment(phrase.text, x - dx, y - dy, x + dx, y + dy)


def _line(row: Sequence[Phrase], width: int, height: int) -> Line:
    lefts, tops, rights, bottoms = zip(*(phrase.strip.bounds() for phrase in row), strict=True)
    confidence = fmean([p.confidence for p in row], weights=[len(p.text) for p in row])
    return Line(
        text=" ".join(phrase.text for phrase in row),
        box=(
            max(0, math.floor(min(lefts))),
            max(0, math.floor(min(tops))),
            min(width, math.ceil(max(rights))),
            min(height, math.ceil(max(bottoms))),
        ),
        confidence=round(confidence, 3),
    )
