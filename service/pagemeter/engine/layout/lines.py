"""Put phrases, from OCR or from a text layer, into lines with boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.responses import LineResult
from pagemeter.engine.layout import reading_order


@dataclass(frozen=True)
class Phrase:
    """A run of text with no wide gap in it."""

    text: str
    strip: RotatedBox
    confidence: float = 1


def arrange_lines(
    phrases: Sequence[Phrase], angle: float, mirrored: bool, size: tuple[int, int], zoom: float = 1
) -> list[LineResult]:
    """`angle` is the direction of reading. Boxes are scaled by `zoom`, and kept within `size`."""
    rows = reading_order.arrange([_upright(phrase, angle, mirrored) for phrase in phrases])
    return [_line([phrases[index] for index in row], size, zoom) for row in rows]


def _upright(phrase: Phrase, angle: float, mirrored: bool) -> reading_order.Fragment:
    """Mirrored, a page that reads from the right is put in order like any other."""
    strip = phrase.strip.facing(angle)
    x, y = strip.centre(angle)
    x = -x if mirrored else x
    dx, dy = strip.length / 2, strip.height / 2
    return reading_order.Fragment(phrase.text, x - dx, y - dy, x + dx, y + dy)


def _line(row: Sequence[Phrase], size: tuple[int, int], zoom: float) -> LineResult:
    lefts, tops, rights, bottoms = zip(*(phrase.strip.bounds() for phrase in row), strict=True)
    confidence = fmean([p.confidence for p in row], weights=[len(p.text) for p in row])
    return LineResult(
        text=" ".join(phrase.text for phrase in row),
        box=(
            max(0, math.floor(min(lefts) * zoom)),
            max(0, math.floor(min(tops) * zoom)),
            min(size[0], math.ceil(max(rights) * zoom)),
            min(size[1], math.ceil(max(bottoms) * zoom)),
        ),
        confidence=round(confidence, 3),
    )
