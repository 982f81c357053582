"""The headings that a PDF declares, in its bookmarks and its tags (ISO 32000-1, 12.3.3 and 14.8).

They are not print, so their text is only ever compared with a page's, and reaches no result.
"""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, Final, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

# A long manual has a few thousand bookmarks, and a dense page a few dozen headings.
BOOKMARKS_MAX: Final = 20_000
HEADINGS_PER_PAGE_MAX: Final = 100
TAGS_PER_PAGE_MAX: Final = 10_000
# Of one tag's children, a page has no more than this.
SIBLINGS_MAX: Final = 200
# Each of a heading's text objects takes a pass over the page's characters.
TEXT_OBJECTS_PER_PAGE_MAX: Final = 2_000
# In UTF-16. Longer text is no heading.
TEXT_BYTES_MAX: Final = 1_024

_TAG_LEVELS: Final = {"Title": 0, **{f"H{level}": level for level in range(1, 7)}}
# They hold most of a page's tags, and no heading of a section.
_SKIPPED_TAGS: Final = frozenset(("P", "TOC", "Table", "Figure"))


class DeclaredHeading(NamedTuple):
    text: str
    bookmark_level: int | None = None
    tag_level: int | None = None


class _HeadingTag(NamedTuple):
    place: int
    level: int


class OutlineReader:
    def __init__(self, file: pdfium.PdfDocument) -> None:
        self._bookmarks = defaultdict[int, list[DeclaredHeading]](list)
        for bookmark in islice(file.get_toc(), BOOKMARKS_MAX):
            destination = bookmark.get_dest()
            if destination and (index := destination.get_index()) is not None:
                title = _read_text(raw.FPDFBookmark_GetTitle, bookmark)
                self._bookmarks[index + 1].append(DeclaredHeading(title, bookmark.level + 1))
        self._latest_child = 0

    def headings(self, page: pdfium.PdfPage, number: int) -> list[DeclaredHeading]:
        """The bookmarks that lead to the page, and then its tagged headings."""
        found = self._bookmarks[number], self._tagged_headings(page)
        return [heading for each in found for heading in each[:HEADINGS_PER_PAGE_MAX]]

    def _tagged_headings(self, page: pdfium.PdfPage) -> list[DeclaredHeading]:
        if not (tree := raw.FPDF_StructTree_GetForPage(page)):
            return []
        try:
            owners = dict(self._headings_by_content_id(tree))
        finally:
            raw.FPDF_StructTree_Close(tree)
        if not owners:
            return []
        objects = (
            (owner, each)
            for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT], max_depth=1)
            if (owner := owners.get(raw.FPDFPageObj_GetMarkedContentID(each)))
        )
        texts = defaultdict[_HeadingTag, str](str)
        with closing(page.get_textpage()) as characters:
            for owner, each in islice(objects, TEXT_OBJECTS_PER_PAGE_MAX):
                texts[owner] += _read_text(raw.FPDFTextObj_GetText, each, characters)
        return [DeclaredHeading(text, tag_level=tag.level) for tag, text in texts.items()]

    def _headings_by_content_id(self, tree: Any) -> Iterator[tuple[int, _HeadingTag]]:
        count = raw.FPDF_StructTree_CountChildren(tree)
        roots = self._children(partial(raw.FPDF_StructTree_GetChildAtIndex, tree), count)
        waiting: list[tuple[Any, _HeadingTag | None]] = [(root, None) for root in roots]
        for place in range(TAGS_PER_PAGE_MAX):
            if not waiting:
                return
            element, heading = waiting.pop()
            name = _read_text(raw.FPDF_StructElement_GetType, element)
            if not heading and name in _SKIPPED_TAGS:
                continue
            if not heading and name in _TAG_LEVELS:
                heading = _HeadingTag(place, _TAG_LEVELS[name])
            count = raw.FPDF_StructElement_CountChildren(element)
            get_child = partial(raw.FPDF_StructElement_GetChildAtIndex, element)
            waiting += [(child, heading) for child in self._children(get_child, count)]
            if heading:
                for index in range(min(count, SIBLINGS_MAX)):
                    content_id = raw.FPDF_StructElement_GetChildMarkedContentID(element, index)
                    if content_id >= 0:
                        yield content_id, heading

    def _children(self, get_child: Callable[[int], Any], count: int) -> list[Any]:
        """Those on this page. The others are counted too, and are null.

        A word processor puts all of a book's paragraphs under one tag. Going through them for each
        page would be quadratic, so the search spreads out from where the latest page's were.
        """
        indexes = range(count)
        if count > SIBLINGS_MAX:
            nearby = (
                self._latest_child + sign * step
                for step in range(count + self._latest_child)
                for sign in (1, -1)
            )
            start = next((i for i in nearby if 0 <= i < count and get_child(i)), 0)
            self._latest_child = start
            indexes = range(max(0, start - SIBLINGS_MAX), min(count, start + SIBLINGS_MAX))
        return list(filter(None, map(get_child, indexes)))


def _read_text(function: Callable[..., int], *arguments: object) -> str:
    """PDFium leaves the buffer empty if the text does not fit."""
    buffer = (ctypes.c_ushort * (TEXT_BYTES_MAX // 2))()
    size_bytes = function(*arguments, buffer, TEXT_BYTES_MAX)
    return bytes(buffer)[:size_bytes].decode("utf-16-le", errors="replace").replace("\0", "")
