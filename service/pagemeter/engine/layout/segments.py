"""Words and runs of words on an upright page, which is where layout works."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Final, NamedTuple

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Line, Phrase, Word
from pagemeter.engine.layout.directions import Direction

# The detector's boxes are about this many ems high.
DETECTED_BOX_EMS: Final = 1.35
SIDE_BEARINGS_EMS: Final = 0.12
# Boxes that share this much of the lower one's height are on one row.
ROW_OVERLAP_SHARE_MIN: Final = 0.55
# A row may curl, but each box still shares this much with the first.
ROW_DRIFT_SHARE_MIN: Final = 0.2
# In ems. A box this near to the level of a row's first needs no search for its neighbour.
BASELINE_JITTER_MAX: Final = 0.1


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

    @classmethod
    def of(cls, phrase: Phrase, direction: Direction) -> "Segment":
        whole = direction.upright(phrase.box)
        font = max(phrase.words, key=lambda word: len(word.text)).font
        em = whole.height / DETECTED_BOX_EMS
        if font and whole.height / 3 < font.size < 1.5 * whole.height:
            em = font.size
        tokens = []
        for index, word in enumerate(phrase.words):
            box = direction.upright(word.box)
            tokens.append(Token(word, Box.centered(box.x, whole.y, box.width, em), index == 0))
        return cls(tokens)

    @classmethod
    def across(cls, phrase: Phrase, direction: Direction) -> "Segment":
        """A phrase that runs another way, as a square at its center."""
        whole, em = direction.upright(phrase.box), phrase.box.height / DETECTED_BOX_EMS
        box = Box.centered(whole.x, whole.y, em, em)
        return cls([Token(word, box, index == 0) for index, word in enumerate(phrase.words)])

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


def without(segments: Iterable[Segment], taken: Iterable[Segment]) -> list[Segment]:
    """What is left of the segments once the words of the others are taken out."""
    words = {token.word for segment in taken for token in segment.tokens}
    rests = ((s, [token for token in s.tokens if token.word not in words]) for s in segments)
    return [s if len(rest) == len(s.tokens) else Segment(rest) for s, rest in rests if rest]


def bounds(segments: Iterable[Segment]) -> Box:
    return Box.around([segment.box for segment in segments])


def text_size(segments: Iterable[Segment]) -> float:
    """The median em."""
    return median(segment.box.height for segment in segments)


def to_line(row: Iterable[Segment], direction: Direction) -> Line:
    runs: list[list[Token]] = []
    for segment in row:
        for index, token in enumerate(segment.tokens):
            if index == 0 or token.starts_phrase:
                runs.append([])
            runs[-1].append(token)
    return Line([_to_phrase(run, direction) for run in runs])


def _to_phrase(tokens: Sequence[Token], direction: Direction) -> Phrase:
    box = Box.around(direction.upright(token.word.box) for token in tokens)
    return Phrase([token.word for token in tokens], direction.on_page(box))
