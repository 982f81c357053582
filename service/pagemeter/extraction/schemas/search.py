"""Finds what a model copied among the words of the pages."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Final, NamedTuple

import regex

from pagemeter.datamodel import tree
from pagemeter.datamodel.extraction import Citation
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import FORMULA, ILLEGIBLE, REDACTED
from pagemeter.extraction.schemas.parts import Cells

_MARKS: Final = "|".join(map(regex.escape, (FORMULA, ILLEGIBLE, REDACTED)))
_UNSPACED: Final = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
# A match is made of whole tokens, so 360 is found neither in 1,360 nor in 360.50.
_TOKEN: Final = regex.compile(
    rf"(?P<mark>{_MARKS})"
    r"|(?:(?<![^\s\p{Sc}(-])[.,])?\d+(?:[.,'\u2019]\d+)*"
    r"|(?P<hyphen>(?<=\p{L})[-\u2010\u2011](?=\s?\p{L}))"
    rf"|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+|\S",
    regex.VERSION1,
)
_PLAIN: Final = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")
# It stands for a mark in the searched text, and no answer can match it.
_BARRIER: Final = "\n"
# A label is at most this long.
LABEL_CHARACTERS_MAX: Final = 80
_JOINED_BEFORE: Final = regex.compile(r"(?<=\w[-/]?|\d:)")
_JOINED_AFTER: Final = regex.compile(r"[-/]?\w|:\d")


class Extent(NamedTuple):
    """Offsets into `PrintedText.text`."""

    start: int
    end: int


class _PlacedWord(NamedTuple):
    start: int
    page: int
    row: int
    word: tree.Word


class PrintedText:
    """Case, spaces and the hyphens within words are ignored. Marks never match."""

    def __init__(self, rows: Iterable[tuple[int, Cells]]) -> None:
        """Each row comes with its page's number."""
        pieces, length = [], 0
        self._words: list[_PlacedWord] = []
        for row, (page, cells) in enumerate(rows):
            separator = "\n"
            for cell in cells:
                for word in cell:
                    pieces += [separator, word.text]
                    self._words.append(_PlacedWord(length + 1, page, row, word))
                    length, separator = length + 1 + len(word.text), " "
                separator = separator.replace(" ", "\t")
        self.text = "".join(pieces)
        pieces, length = [], 0
        self._starts: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        for token, extent in _tokens(self.text):
            pieces.append(token)
            self._starts[length] = extent.start
            length += len(token)
            self._ends[length] = extent.end
        self._searched = "".join(pieces)

    def find(self, answer: str) -> Iterator[Extent]:
        wanted = "".join(token for token, _ in _tokens(answer))
        if not wanted or _BARRIER in wanted:
            return
        at = -1
        while (at := self._searched.find(wanted, at + 1)) >= 0:
            if at in self._starts and at + len(wanted) in self._ends:
                yield Extent(self._starts[at], self._ends[at + len(wanted)])

    def row_of(self, extent: Extent) -> int:
        return self._words[self._word_at(extent.start)].row

    def stands_alone(self, extent: Extent) -> bool:
        """As 12 does not in 12/03/2026."""
        start, end = extent
        return not (_JOINED_BEFORE.match(self.text, start) or _JOINED_AFTER.match(self.text, end))

    def words_before(self, extent: Extent) -> set[str]:
        """In its row, and in lower case."""
        before = self.text[max(0, extent.start - LABEL_CHARACTERS_MAX) : extent.start]
        return set(regex.findall(r"\p{L}+", before.rpartition("\n")[2].casefold()))

    def cite(self, extent: Extent) -> list[Citation]:
        """One citation for each row. Its box is that of whole words."""
        words = self._words[self._word_at(extent.start) : self._word_at(extent.end - 1) + 1]
        rows = (list(row) for _, row in groupby(words, lambda placed: placed.row))
        citations = []
        for row, text in zip(rows, self.text[extent.start : extent.end].split("\n"), strict=True):
            left, top, right, bottom = map(int, Box.around([placed.word.box for placed in row]))
            citations.append(Citation(row[0].page, (left, top, right, bottom), text))
        return citations

    def _word_at(self, offset: int) -> int:
        return bisect_right(self._words, offset, key=lambda placed: placed.start) - 1


def _tokens(text: str) -> Iterator[tuple[str, Extent]]:
    for found in _TOKEN.finditer(text):
        if found["mark"]:
            yield _BARRIER, Extent(*found.span())
        elif not found["hyphen"]:
            plain = unicodedata.normalize("NFKD", found[0]).casefold().translate(_PLAIN)
            yield plain, Extent(*found.span())
