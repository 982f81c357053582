"""Writes `[redacted]` in the place of print that is covered."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import REDACTED, Phrase, Word
from pagemeter.engine.bars import is_beside
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.writing_systems import is_right_to_left

FULL_BLOCK: Final = "█"
"""A bar may be typed, as a row of these."""
CHART_BARS_MIN: Final = 3


def mark_redactions(
    phrases: Sequence[Phrase], bars: Sequence[RotatedBox], hidden_text: Sequence[RotatedBox] = ()
) -> list[Phrase]:
    """Each becomes a word, in one phrase with the words on both sides of it.

    Where a bar has hidden text, that is marked instead, since its place is exact.
    """
    marked = list(phrases)
    marks = [word.box for phrase in phrases for word in phrase.words if word.text == REDACTED]
    for boxes in (hidden_text, _without_charts(bars, phrases)):
        taken = [replace(mark, height=mark.height / 2).bounds for mark in marks]
        for box in boxes:
            if not any(map(box.bounds.overlaps, taken)):
                marked = _insert_mark(marked, box)
                marks.append(box)
    return marked


def _without_charts(bars: Sequence[RotatedBox], phrases: Sequence[Phrase]) -> list[RotatedBox]:
    """A chart's bars start in one column, each after a name. A form's follow a colon."""
    named: dict[RotatedBox, Box] = {}
    for bar in bars:
        frame = Direction(bar.angle, is_mirrored=False)
        place = frame.upright(bar)
        names = (frame.upright(phrase.box) for phrase in phrases if phrase.text[-1].isalnum())
        if any(is_beside(place, name) and name.right < place.x for name in names):
            named[bar] = place

    def count_column(place: Box) -> int:
        return sum(abs(other.left - place.left) < place.height / 4 for other in named.values())

    return [bar for bar in bars if bar not in named or count_column(named[bar]) < CHART_BARS_MIN]


def _insert_mark(phrases: Sequence[Phrase], bar: RotatedBox) -> list[Phrase]:
    frame = Direction(bar.angle, is_mirrored=False)
    place = frame.upright(bar)
    beside = [phrase for phrase in phrases if is_beside(place, frame.upright(phrase.box))]
    nearest = min(beside or phrases, key=lambda phrase: _distance(phrase.box, bar), default=None)
    line = frame.upright(nearest.box) if nearest else place
    height = min(line.height, 1.5 * place.height)
    place = Box.centered(place.x, line.y if beside else place.y, place.width, height)
    word = Word(REDACTED, frame.on_page(place), font=nearest.words[0].font if nearest else None)
    return [*(phrase for phrase in phrases if phrase not in beside), _join(beside, word, frame)]


def _distance(one: RotatedBox, other: RotatedBox) -> float:
    return math.hypot(one.x - other.x, one.y - other.y)


def _join(phrases: Sequence[Phrase], bar: Word, frame: Direction) -> Phrase:
    frame = replace(frame, is_mirrored=is_right_to_left("".join(p.text for p in phrases)))
    words: list[Word] = []
    for phrase in sorted(phrases, key=lambda phrase: frame.upright(phrase.box).left):
        words += [replace(phrase.words[0], has_space_before=True), *phrase.words[1:]]
    words = [replace(word, text=text) for word in words if (text := word.text.strip(FULL_BLOCK))]
    place = frame.upright(bar.box)
    index = sum(frame.upright(word.box).x < place.x for word in words)
    for after in words[index : index + 1]:
        words[index] = replace(after, has_space_before=after.text[0] not in ".,;:!?)")
    is_opened = index > 0 and words[index - 1].text[-1] in "($€£"
    words.insert(index, replace(bar, has_space_before=not is_opened))
    whole = Box.around([place, *(frame.upright(phrase.box) for phrase in phrases)])
    return Phrase(words, frame.on_page(Box.centered(whole.x, place.y, whole.width, place.height)))
