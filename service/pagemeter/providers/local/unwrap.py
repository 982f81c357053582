"""Joins wrapped lines into running text, and removes the hyphens that only break a word."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Final

from pagemeter.datamodel.page import HYPHENS, Line, Page, Word
from pagemeter.datamodel.tree import Span, merge_spans

# Chinese and Japanese, with their punctuation, put no space between words. Korean does.
_UNSPACED: Final = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff01-\uff60]")
_WORD: Final = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
# After these, a hyphen stands for the end of a later word: "pre- and post-war".
_CONJUNCTIONS: Final = frozenset(("and", "or", "und", "oder", "bzw", "sowie", "och", "og"))
# English compounds that start or end so keep their hyphen, and few other words break there.
_FIRST_PARTS: Final = re.compile(
    "self|well|non|cross|half|long|short|high|low|full|third|two|three|four|five|large|small|real"
)
_LAST_PARTS: Final = re.compile(
    "(?:of|the|to|and|by|in|a)-|(?:based|specific|related|dependent|free|like|term|scale|level|known|driven|oriented|induced"
    "|associated|up|old|year|time|party|making|friendly)$"
)
# Shorter words, such as "in" and "for", are also common syllables.
PART_LETTERS_MIN: Final = 4
# What follows a whole word is another word if it is this long, unless it starts as a suffix does.
LONG_PART_LETTERS_MIN: Final = 6
_SUFFIX: Final = re.compile("i[zsfcbt]|a[tbl]|[mn]e[ns]|less|ful|ship|tion|ing|olog")
# A link may repeat its URL for each word under it. Past this on a page, links are only listed.
URL_CHARACTERS_MAX: Final = 500_000


class Unwrapper:
    """There is no dictionary. The page's other words show how it spells a broken one."""

    def __init__(self, page: Page) -> None:
        self._page = page

    def unwrap(self, lines: Sequence[Line]) -> list[Span]:
        """One span for each run of words under the same link, or under none."""
        spans: list[Span] = []
        for above, line in zip([None, *lines], lines, strict=False):
            for phrase in line.phrases:
                for index, word in enumerate(phrase.words):
                    has_space = bool(spans) and (index == 0 or word.has_space_before)
                    if above and word is line.phrases[0].words[0]:
                        has_space = self._dehyphenate(spans, above.text, word.text)
                    url = None if word.is_struck else self._urls.get(word)
                    if has_space or (spans and spans[-1].is_struck != word.is_struck):
                        shared_url = url if spans[-1].url == url else None
                        spans.append(Span(" ", shared_url, spans[-1].is_struck and word.is_struck))
                    spans.append(Span(word.text, url, word.is_struck))
        return merge_spans(spans)

    def _dehyphenate(self, spans: list[Span], above: str, word: str) -> bool:
        """Drops a hyphen that only broke a word, and returns whether a space must follow."""
        if _UNSPACED.match(above[-1]) and _UNSPACED.match(word):
            return False
        last = above.rpartition(" ")[2]
        if len(last) < 2 or last[-1] not in HYPHENS or not last[-2].isalnum():
            return True
        # Two amounts, the first with a trailing minus, must not become a range.
        if word in _CONJUNCTIONS or not word[0].isalnum() or (last[-2] + word[0]).isdecimal():
            return True
        if self._is_one_word(last[:-1].lstrip("([\"'\u201c\u2018"), word):
            spans[-1].text = spans[-1].text[:-1]
        return False

    def _is_one_word(self, head: str, rest: str) -> bool:
        if not (found := _WORD.match(rest)) or not head[-1].isalpha() or "/" in head:
            return False
        tail = found[0]
        first, second = head.lower(), tail.lower()
        if f"{first}-{second}" in self._vocabulary:
            return False
        if first + second in self._vocabulary:
            return True
        is_plain = head.isalpha() and head[1:].islower() and tail.islower()
        return is_plain and not self._is_compound(head, second)

    def _is_compound(self, head: str, tail: str) -> bool:
        if _FIRST_PARTS.fullmatch(head.lower()) or _LAST_PARTS.match(tail):
            return True
        # With its capital, a German noun is never found here: its parts join with no hyphen.
        if head not in self._vocabulary or len(head) < PART_LETTERS_MIN:
            return False
        is_long = min(len(head), len(tail)) >= LONG_PART_LETTERS_MIN and not _SUFFIX.match(tail)
        return is_long or (len(tail) >= PART_LETTERS_MIN and tail in self._vocabulary)

    @cached_property
    def _vocabulary(self) -> set[str]:
        """The words of the page that no line break cuts."""
        words, is_cut = set[str](), False
        for line in _in_text_order(self._page):
            text = line.text.lower()
            was_cut, is_cut = is_cut, text[-1] in HYPHENS
            found = _WORD.findall(text)
            words.update(found[was_cut : len(found) - is_cut])
        return words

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
