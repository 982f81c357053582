"""Cuts Markdown that has too many tokens: at a line if it can, or else at a sentence or a word."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Final, NamedTuple

from pagemeter.structure.tokens import CHARACTERS_PER_TOKEN_MAX, count_tokens

# What would start a heading, a quotation or a list if a piece began with it.
_NO_MARKUP: Final = r"(?![#>*+=-]+\s|>|\d+[.)]\s|\s)"
_LINE: Final = re.compile(r"\n+")
_SENTENCE: Final = re.compile(
    rf"(?<=[.!?])[ ]+(?![a-z\d]){_NO_MARKUP}|(?<=[。\uff01\uff1f])(?![\u201d\u300d])"
)
_WORD: Final = re.compile(rf"(?<=\S)[ ]+{_NO_MARKUP}")
_SPACE: Final = re.compile(r"\s+")
_MARKUP: Final = re.compile(
    r"\\.|(?P<struck>~~(?=\S)(?:\\.|[^\\~])++~~)|(?P<link>\[(?:\\.|[^\\\[\]])*+\]\([^\s()]*+\))"
)
_STRIKE: Final = "~~"


class Piece(NamedTuple):
    markdown: str
    start: int
    stop: int
    """With `start`, its place in the whole."""


def split(
    markdown: str, first_tokens_max: int, tokens_max: int, around: tuple[str, str] = ("", "")
) -> Iterator[Piece]:
    """Each piece is written within `around`, and struck-out text stays so on both sides of a cut.

    A piece has at least one character, even if that leaves it over the limit.
    """
    splitter, start, limit = _Splitter(markdown.rstrip(), around), 0, first_tokens_max
    while start < len(splitter.text):
        stop, following = splitter.cut(start, limit)
        if splitter.text[start:stop].strip():
            yield Piece(splitter.write(start, stop), start, stop)
            limit = tokens_max
        start = following


class _Splitter:
    def __init__(self, text: str, around: tuple[str, str]) -> None:
        self.text, self._around = text, around
        is_code = around[0].startswith(("```", "~~~"))
        self._markup = [] if is_code else [m for m in _MARKUP.finditer(text) if m.lastgroup]
        self._starts = [found.start() for found in self._markup]

    def write(self, start: int, stop: int) -> str:
        opening, closing = (_STRIKE * self._is_struck(place) for place in (start, stop))
        before, after = self._around
        return f"{before}{opening}{self.text[start:stop].rstrip()}{closing}{after}"

    def cut(self, start: int, tokens_max: int) -> tuple[int, int]:
        """Where the piece ends, and where the next begins."""
        limit = min(len(self.text), start + CHARACTERS_PER_TOKEN_MAX * max(tokens_max, 1))
        stop, following = self._boundary(start, limit)
        while (tokens := count_tokens(self.write(start, stop))) > tokens_max and limit > start + 1:
            limit = start + max(1, min(stop - start - 1, (stop - start) * tokens_max // tokens))
            stop, following = self._boundary(start, limit)
        return stop, following

    def _boundary(self, start: int, limit: int) -> tuple[int, int]:
        if limit == len(self.text):
            return limit, limit
        link = self._markup_around(limit)
        if link and link["link"] and link.start() > start + 1:
            limit = link.start()
        middle = (start + limit + 1) // 2
        searches = (_LINE, middle), (_SENTENCE, middle), (_WORD, middle), (_SPACE, start + 1)
        for pattern, earliest in searches:
            # A pattern looks a few characters ahead.
            found = [
                m for m in pattern.finditer(self.text, earliest, limit + 8) if m.start() <= limit
            ]
            if found:
                return found[-1].span()
        # Within a word, an escape and the two signs of a strike-out stay with their text.
        places = range(limit, max(start, limit - 5), -1)
        whole = (p for p in places if self.text[p - 1] not in "\\~" and self.text[p] != "~")
        limit = next(whole, limit)
        return limit, limit

    def _is_struck(self, place: int) -> bool:
        found = self._markup_around(place)
        return bool(found and found["struck"] and found.start() + 2 < place < found.end() - 2)

    def _markup_around(self, place: int) -> re.Match[str] | None:
        index = bisect_left(self._starts, place) - 1
        return self._markup[index] if index >= 0 and place < self._markup[index].end() else None
