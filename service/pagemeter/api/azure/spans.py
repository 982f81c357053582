"""Finds text in a result's `content`, and measures it in the units that the client asked for."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Final, NamedTuple

import regex

from pagemeter.api.azure.schemas import DocumentSpan, StringIndexType
from pagemeter.datamodel.page import HYPHENS
from pagemeter.datamodel.tree import unmark_deleted
from pagemeter.export.markdown import BULLETS

# Characters of markup, such as a list's marker or a link's bracket, that may precede a word.
SKIPPED_CHARACTERS_MAX: Final = 40

# Each matches markup, a `run` of characters that stand for themselves, an `entity` or an `escape`.
_PLAIN: Final = re.compile(r"(?P<run>\S+)")
_CODE: Final = re.compile(r"\A`+|`+\Z|(?P<run>[^\s`]+|`)")
_TAG_OR_ENTITY: Final = r"</?(?:table|t[rdh]|del)\b[^>]*>|(?P<entity>&(?:amp|lt|gt);)"
_HTML: Final = re.compile(rf"{_TAG_OR_ENTITY}|(?P<run>[^\s<&]+|\S)")
_MARKDOWN: Final = re.compile(
    rf"\A#+(?= )|~~|\]\([^\s)]*\)|{_TAG_OR_ENTITY}|(?P<escape>\\[!-/:-@\[-`{{-~])"
    r"|(?P<run>[^\s<&\]\\~]+|\S)"
)
# Latin letters and common punctuation never join a neighbour in one grapheme cluster.
_MAY_JOIN: Final = re.compile(r"[^\t\n -\u02ff\u2010-\u2027]")


class Extent(NamedTuple):
    """In code points."""

    start: int
    end: int


class Excerpt:
    """A part of a page's content that starts at `offset`, and may hold markup."""

    def __init__(self, source: str, offset: int, is_markdown: bool) -> None:
        self.extent = Extent(offset, offset + len(source))
        self._source, self._is_markdown = source, is_markdown

    def locate(self, texts: Iterable[str]) -> Iterator[Extent]:
        """Where each text is written. They must be in order. One that is absent has no length."""
        cursor, end = 0, self.extent.start
        for text in texts:
            start = end
            printed, starts, ends = self._characters
            spellings = (text, unmark_deleted(text))
            if found := _find(["".join(each.split()) for each in spellings], printed, cursor):
                first, cursor = found
                start, end = starts[first], ends[cursor - 1]
            yield Extent(start, end)

    @cached_property
    def _characters(self) -> tuple[str, list[int], list[int]]:
        """The text without markup or spaces, and where each of its characters starts and ends."""
        printed, starts, ends, offset = [], list[int](), list[int](), self.extent.start
        for token in _syntax(self._source, self._is_markdown).finditer(self._source):
            start, end = offset + token.start(), offset + token.end()
            if token.lastgroup == "run":
                printed.append(token[0])
                starts += range(start, end)
                ends += range(start + 1, end + 1)
            elif token.lastgroup:
                printed.append(
                    token[0][1] if token.lastgroup == "escape" else html.unescape(token[0])
                )
                starts.append(start)
                ends.append(end)
        return "".join(printed), starts, ends


def _find(texts: Sequence[str], printed: str, cursor: int) -> tuple[int, int] | None:
    if texts[0] and printed.startswith(texts[0], cursor):
        return cursor, cursor + len(texts[0])
    spellings = [spelling for text in texts for spelling in _spellings(text) if spelling]
    for index in range(cursor, cursor + SKIPPED_CHARACTERS_MAX) if spellings else ():
        for spelling in spellings:
            if printed.startswith(spelling, index):
                return index, index + len(spelling)
    return None


def _syntax(source: str, is_markdown: bool) -> re.Pattern[str]:
    if not is_markdown:
        return _PLAIN
    if source.startswith("```"):
        return _CODE
    return _HTML if source.startswith("<table>") else _MARKDOWN


def _spellings(text: str) -> Iterator[str]:
    """Joining lines drops the hyphen of a broken word, and Markdown has its own bullet."""
    for whole in (text, text[1:] or "-") if text[:1] in BULLETS else (text,):
        yield whole
        if whole.endswith(tuple(HYPHENS)):
            yield whole[:-1]


class SpanConverter:
    """Turns extents of one page's content into spans of the whole result's."""

    def __init__(self, content: str, offset: int, index_type: StringIndexType) -> None:
        self._offset = offset
        self._starts = _unit_starts(content, index_type)
        self.end = offset + len(self._starts)

    def span(self, extent: Extent) -> DocumentSpan:
        """The smallest span that covers the extent."""
        if isinstance(self._starts, range):  # Each code point is a unit.
            return {"offset": self._offset + extent.start, "length": extent.end - extent.start}
        last = bisect_left(self._starts, extent.end)
        first = last
        if extent.start < extent.end:
            unit = self._starts[bisect_right(self._starts, extent.start) - 1]
            first = bisect_left(self._starts, unit)
        return {"offset": self._offset + first, "length": last - first}


def _unit_starts(content: str, index_type: StringIndexType) -> Sequence[int]:
    """For each unit, the code point that it starts in."""
    match index_type:
        case "unicodeCodePoint":
            return range(len(content))
        case "utf16CodeUnit":
            return [i for i, each in enumerate(content) for _ in range(1 + (each > "\uffff"))]
        case "textElements" if not _MAY_JOIN.search(content):
            return range(len(content))
        case "textElements":
            return [grapheme.start() for grapheme in regex.finditer(r"\X", content)]
