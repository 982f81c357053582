"""Finds text in a result's `content`, and measures it in the units that the client asked for."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple

import regex

from pagemeter.api.azure.schemas import DocumentSpan, StringIndexType
from pagemeter.datamodel.page import HYPHENS
from pagemeter.export.markdown import BULLETS

# Characters of markup, such as a list's marker or a link's bracket, that may precede a word.
SKIPPED_CHARACTERS_MAX: Final = 40

_PLAIN: Final = re.compile(r"(?P<printed>\S)")
_CODE: Final = re.compile(r"\A`+|`+\Z|(?P<printed>\S)")
_TAG_OR_ENTITY: Final = r"</?(?:table|t[rdh])\b[^>]*>|(?P<entity>&(?:amp|lt|gt);)"
_HTML: Final = re.compile(rf"{_TAG_OR_ENTITY}|(?P<printed>\S)")
_MARKDOWN: Final = re.compile(
    rf"\A#+(?= )|\]\([^\s)]*\)|{_TAG_OR_ENTITY}|(?:\\(?=[!-/:-@\[-`{{-~]))?(?P<printed>\S)"
)
# Latin letters and common punctuation never join a neighbour in one grapheme cluster.
_MAY_JOIN: Final = re.compile(r"[^\t\n -\u02ff\u2010-\u2027]")


class Extent(NamedTuple):
    """In code points."""

    start: int
    end: int


class Excerpt:
    """A part of a page's content that starts at `offset`, with its markup told from its text."""

    def __init__(self, source: str, offset: int, is_markdown: bool) -> None:
        self.extent = Extent(offset, offset + len(source))
        tokens = [t for t in _syntax(source, is_markdown).finditer(source) if t.lastgroup]
        self._text = "".join([token["printed"] or html.unescape(token[0]) for token in tokens])
        self._tokens = tokens

    def locate(self, texts: Iterable[str]) -> Iterator[Extent]:
        """Where each text is written. They must be in order. One that is absent has no length."""
        cursor, end = 0, self.extent.start
        for text in texts:
            start = end
            if found := self._find("".join(text.split()), cursor):
                first, cursor = found
                start = self.extent.start + self._tokens[first].start()
                end = self.extent.start + self._tokens[cursor - 1].end()
            yield Extent(start, end)

    def _find(self, text: str, cursor: int) -> tuple[int, int] | None:
        spellings = list(filter(None, _spellings(text)))
        for index in range(cursor, cursor + SKIPPED_CHARACTERS_MAX):
            for spelling in spellings:
                if self._text.startswith(spelling, index):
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
        last = bisect_left(self._starts, extent.end)
        first = last
        if extent.start < extent.end:
            unit = self._starts[bisect_right(self._starts, extent.start) - 1]
            first = bisect_left(self._starts, unit)
        return DocumentSpan(offset=self._offset + first, length=last - first)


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
