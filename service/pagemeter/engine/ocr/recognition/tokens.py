"""A recognized line as tokens: the runs of characters between its spaces, each with its columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from statistics import fmean
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS
from pagemeter.engine.ocr.recognition.lines import Character, Recognition

UNREAD: Final = "\ufffd"
"""The text of a character that stands for print which was not read."""

BOUNDARY: Final = "\x1f"
"""Ends a token as a space does, where the print has none."""
# A word's ink ends within this distance of its outermost character's center.
CHARACTER_REACH_PIXELS: Final = LINE_PIXELS * 5 // 8


@dataclass(frozen=True, eq=False)
class Token:
    characters: Sequence[Character]
    start: int
    """With `stop`, the columns of its ink in the line's image."""
    stop: int

    @cached_property
    def text(self) -> str:
        return "".join(character.text for character in self.characters)

    @cached_property
    def confidence(self) -> float:
        return fmean(character.confidence for character in self.characters)

    @property
    def width(self) -> int:
        return self.stop - self.start

    @property
    def is_unread(self) -> bool:
        return UNREAD in self.text

    def overlaps(self, other: "Token") -> bool:
        """Whether they share over half of the narrower one."""
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        return 2 * shared > min(self.width, other.width)

    def as_unread(self, line_width: int) -> "Token":
        columns = [*range(self.start, self.stop, CHARACTER_REACH_PIXELS), self.stop - 1]
        return replace(self, characters=[Character(UNREAD, x / line_width, 0) for x in columns])


def tokenize(recognition: Recognition) -> list[Token]:
    """In reading order."""
    groups = split_at_spaces(recognition.characters)
    if not groups:
        return []
    is_inked = recognition.image.inked_columns
    width = len(is_inked)
    centers = [[min(int(c.position * width), width - 1) for c in group] for group in groups]
    # Right-to-left words are not in the order of their places.
    spans = sorted((min(xs), max(xs), index) for index, xs in enumerate(centers))
    cuts = [cut_between(is_inked, a[1], b[0]) for a, b in pairwise(spans)]
    tokens = {}
    for (first, last, index), (start, stop) in zip(spans, pairwise([0, *cuts, width]), strict=True):
        start = min(max(start, first - CHARACTER_REACH_PIXELS), first)
        stop = max(min(stop, last + CHARACTER_REACH_PIXELS), last + 1)
        inked = np.flatnonzero(is_inked[start:stop]).tolist() or [0, stop - start - 1]
        tokens[index] = Token(groups[index], start + inked[0], start + inked[-1] + 1)
    return [tokens[index] for index in range(len(groups))]


def split_at_spaces(characters: Iterable[Character]) -> list[list[Character]]:
    runs = groupby(characters, lambda character: character.text.isspace())
    return [list(run) for is_space, run in runs if not is_space]


def with_tokens(recognition: Recognition, tokens: Iterable[Token]) -> Recognition:
    characters: list[Character] = []
    for token in tokens:
        characters += [token.characters[0]._replace(text=" "), *token.characters]
    return replace(recognition, characters=characters[1:])


def widest_blank(is_inked: NDArray[np.bool_], start: int, stop: int) -> tuple[int, int]:
    """The columns on either side of the longest run of blank ones."""
    inked = [start, *(start + np.flatnonzero(is_inked[start:stop])).tolist(), stop]
    return max(pairwise(inked), key=lambda pair: pair[1] - pair[0])


def cut_between(is_inked: NDArray[np.bool_], start: int, stop: int) -> int:
    left, right = widest_blank(is_inked, start, stop)
    return (left + right + 1) // 2 if right - left > 1 else (start + stop + 1) // 2
