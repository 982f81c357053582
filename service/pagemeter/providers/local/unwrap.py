"""Joins wrapped lines into running text, and removes the hyphens that only break a word."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Final

from pagemeter.datamodel.page import Line, Page, Word
from pagemeter.datamodel.tree import Span, merge_spans
from pagemeter.structure.hyphens import LineBreak, Spelling

# A link may repeat its URL for each word under it. Past this on a page, links are only listed.
URL_CHARACTERS_MAX: Final = 500_000


class Unwrapper:
    def __init__(self, page: Page) -> None:
        self._page, self._spelling = page, Spelling(line.text for line in _in_text_order(page))

    def unwrap(self, lines: Sequence[Line]) -> list[Span]:
        """One span for each run of words under the same link, or under none."""
        spans: list[Span] = []
        for above, line in zip([None, *lines], lines, strict=False):
            for phrase in line.phrases:
                for index, word in enumerate(phrase.words):
                    has_space = bool(spans) and (index == 0 or word.has_space_before)
                    if above and word is line.phrases[0].words[0]:
                        line_break = self._spelling.line_break(above.text, word.text)
                        has_space = line_break is LineBreak.SPACE
                        if line_break is LineBreak.SOFT_HYPHEN:
                            spans[-1].text = spans[-1].text[:-1]
                    url = None if word.is_struck else self._urls.get(word)
                    if has_space or (spans and spans[-1].is_struck != word.is_struck):
                        shared_url = url if spans[-1].url == url else None
                        spans.append(Span(" ", shared_url, spans[-1].is_struck and word.is_struck))
                    spans.append(Span(word.text, url, word.is_struck))
        return merge_spans(spans)

    @cached_property
    def _urls(self) -> dict[Word, str]:
        if not self._page.links:
            return {}
        words = sorted((w for line in self._page.lines for w in line.words), key=lambda w: w.box.y)
        heights = [word.box.y for word in words]
        urls: dict[Word, str] = {}
        budget = URL_CHARACTERS_MAX
        for link in self._page.links:
            left, top, right, bottom = link.box
            level = words[bisect_left(heights, top) : bisect_right(heights, bottom)]
            under = [word for word in level if left <= word.box.x <= right]
            if (budget := budget - len(under) * len(link.url)) < 0:
                break
            urls.update(dict.fromkeys(under, link.url))
        return urls


def _in_text_order(page: Page) -> Iterator[Line]:
    """In a table, a line goes on in the next line of its own cell."""
    for block in page.blocks:
        yield from (line for c in block.cells for line in c.lines) if block.cells else block.lines
