"""Words and runs of words on an upright page, which is where layout works."""

import math
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Final, NamedTuple

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Line, Phrase, Word
from pagemeter.engine.layout.directions import Direction

# The detector's boxes are about this many ems high.
DETECTED_BOX_EMS: Final = 1.35
SIDE_BEARINGS_EMS: Final = 0.12
# In ems. Two cells may be this close, though a justified line's words are often further apart.
CELL_GAP_MIN: Final = 0.4
# Boxes that share this much of the lower one's height are on one row.
ROW_OVERLAP_SHARE_MIN: Final = 0.55
# A row may curl, but each box still shares this much with the first.
ROW_DRIFT_SHARE_MIN: Final = 0.2
# In ems. A box this near to the level of a row's first needs no search for its neighbour.
BASELINE_JITTER_MAX: Final = 0.1


_NUMBER_ENDS: Final = "0123456789%)"
_NUMBER_STARTS: Final = "0123456789$€£(-\u2212"


class Token(NamedTuple):
    word: Word
    box: Box
    starts_phrase: bool

    def gap_to(self, other: "Token") -> float:
        """As a font would measure it. A recognized word's box leaves out its side bearings."""
        bearings = 0 if self.word.font else SIDE_BEARINGS_EMS * self.box.height
        return -self.box.shared_width(other.box) - bearings


@dataclass(frozen=True, eq=False)
class Segment:
    """A phrase, or a part of one. Its box is one em high, so its height is the size of its text."""

    tokens: Sequence[Token]
    is_turned: bool = False
    """It runs another way than the page, as a column's heading or an axis's title may."""

    @classmethod
    def of(cls, phrase: Phrase, direction: Direction) -> "Segment":
        whole, em, tokens = direction.upright(phrase.box), em_of(phrase), []
        for index, word in enumerate(phrase.words):
            box = direction.upright(word.box)
            tokens.append(Token(word, Box.centered(box.x, whole.y, box.width, em), index == 0))
        return cls(tokens)

    @classmethod
    def across(cls, phrase: Phrase, direction: Direction) -> "Segment":
        """A phrase that runs another way. It lies where it starts, since it may lean."""
        start, em = direction.upright(phrase.box.part(0, 0)), phrase.box.height / DETECTED_BOX_EMS
        whole, slope = direction.upright(phrase.box), math.sin(phrase.box.angle - direction.angle)
        box = Box.centered(start.x, whole.y, em, max(em, abs(slope) * phrase.box.length))
        return cls([Token(word, box, n == 0) for n, word in enumerate(phrase.words)], True)

    def split(self, rule_xs: Sequence[float]) -> Iterator["Segment"]:
        """At every space at which one cell could end and another begin."""
        if any(b.box.x < a.box.x for a, b in pairwise(self.tokens)):
            yield self  # It runs against the page's script, so its parts would change places.
            return
        run = [self.tokens[0]]
        for last, token in pairwise(self.tokens):
            before, after = last.word.text[-1], token.word.text[0]
            gap_min = CELL_GAP_MIN * token.box.height * (2 if after.islower() else 1)
            if token.word.has_space_before and (
                last.gap_to(token) > gap_min
                or (before in _NUMBER_ENDS and after in _NUMBER_STARTS)
                or bisect(rule_xs, last.box.x) != bisect(rule_xs, token.box.x)
            ):
                yield Segment(run)
                run = []
            run.append(token)
        yield Segment(run)

    @property
    def size(self) -> float:
        return self.box.width if self.is_turned else self.box.height

    @cached_property
    def box(self) -> Box:
        tokens = self.tokens
        return tokens[0].box if len(tokens) == 1 else Box.around([token.box for token in tokens])

    @cached_property
    def text(self) -> str:
        return "".join(
            " " * (token.starts_phrase or token.word.has_space_before) + token.word.text
            for token in self.tokens
        ).lstrip(" ")


def em_of(phrase: Phrase) -> float:
    height, font = phrase.box.height, max(phrase.words, key=lambda word: len(word.text)).font
    return (
        font.size if font and height / 3 < font.size < 1.5 * height else height / DETECTED_BOX_EMS
    )


Row = list[Segment]
"""Segments that are level with each other, from the left."""


def group_rows(segments: Iterable[Segment]) -> list[Row]:
    """From the top."""
    rows: list[Row] = []
    for segment in sorted(segments, key=lambda segment: segment.box.y):
        if rows and _is_level(segment.box, rows[-1]):
            rows[-1].append(segment)
        else:
            rows.append([segment])
    return [sorted(row, key=lambda segment: segment.box.left) for row in rows]


def _is_level(box: Box, row: Row) -> bool:
    first = row[0].box
    if abs(box.y - first.y) < BASELINE_JITTER_MAX * min(box.height, first.height):
        return True
    # The nearest neighbour decides, so that a row can follow a curl in the paper.
    nearest = max((segment.box for segment in row), key=box.shared_width)
    height = min(box.height, nearest.height)
    return (
        box.shared_height(nearest) >= ROW_OVERLAP_SHARE_MIN * height
        and box.shared_height(first) > ROW_DRIFT_SHARE_MIN * height
    )


def bounds(segments: Iterable[Segment]) -> Box:
    return Box.around([segment.box for segment in segments])


def bounds_of_lines(lines: Iterable[Line]) -> Box:
    return Box.around(line.bounds for line in lines)


def text_size(segments: Iterable[Segment]) -> float:
    """The median em."""
    return max(1, median(segment.size for segment in segments))


def to_line(row: Iterable[Segment], direction: Direction) -> Line:
    """A phrase that was split is whole again, as far as this row holds it."""
    runs: list[list[Token]] = []
    for segment in row:
        first, last = segment.tokens[0], runs[-1][-1] if runs else None
        if not last or first.starts_phrase or abs(last.gap_to(first)) > 2 * segment.size:
            runs.append([])
        runs[-1] += segment.tokens
    return Line([_to_phrase(run, direction) for run in runs])


def _to_phrase(tokens: Sequence[Token], direction: Direction) -> Phrase:
    if len(tokens) == 1:
        return Phrase([tokens[0].word], tokens[0].word.box)
    box = Box.around(direction.upright(token.word.box) for token in tokens)
    return Phrase([token.word for token in tokens], direction.on_page(box))
