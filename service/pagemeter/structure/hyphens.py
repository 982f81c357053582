"""Decides what a line break stands for: a space, nothing, or a hyphen that only broke a word."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import cached_property
from typing import Final

from pagemeter.datamodel.page import HYPHENS

# Chinese and Japanese, with their punctuation, put no space between words. Korean does.
UNSPACED: Final = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff01-\uff60]")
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


class LineBreak(Enum):
    SPACE = auto()
    NOTHING = auto()
    SOFT_HYPHEN = auto()


class Spelling:
    """There is no dictionary. The words around a broken one show how it is spelt."""

    def __init__(self, lines: Iterable[str]) -> None:
        """The lines are read only once a word is found broken."""
        self._lines = lines

    def line_break(self, above: str, word: str) -> LineBreak:
        """Between the text `above`, and the first word of the next line."""
        if UNSPACED.match(above[-1]) and UNSPACED.match(word):
            return LineBreak.NOTHING
        last = above.rpartition(" ")[2]
        if len(last) < 2 or last[-1] not in HYPHENS or not last[-2].isalnum():
            return LineBreak.SPACE
        # Two amounts, the first with a trailing minus, must not become a range.
        if word in _CONJUNCTIONS or not word[0].isalnum() or (last[-2] + word[0]).isdecimal():
            return LineBreak.SPACE
        is_one_word = self._is_one_word(last[:-1].lstrip("([\"'\u201c\u2018"), word)
        return LineBreak.SOFT_HYPHEN if is_one_word else LineBreak.NOTHING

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
        """The words that no line break cuts."""
        words, is_cut = set[str](), False
        for text in map(str.lower, filter(None, self._lines)):
            was_cut, is_cut = is_cut, text[-1] in HYPHENS
            found = _WORD.findall(text)
            words.update(found[was_cut : len(found) - is_cut])
        return words
