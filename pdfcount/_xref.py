"""Finds every active cross-reference section, starting from the end of the file (7.5.5)."""

from typing import Final

from pdfcount._lexer import DIGITS, SPACE, WHITESPACE, match_at, pattern
from pdfcount._limits import (
    STEPS_PER_OBJECT,
    STEPS_PER_OLDER_ENTRY,
    TRAILING_WINDOW_BYTES,
    XREF_SECTIONS_MAX,
    Budget,
)
from pdfcount._refusal import Reason, Refusal
from pdfcount._sections import Entry, Free, InFile, Section
from pdfcount._syntax import parse_object_body, parse_object_header
from pdfcount._values import Stream, non_negative_int
from pdfcount._xref_stream import XrefStream
from pdfcount._xref_table import XrefTable

# Unless the keyword is a word of its own, some readers pass over it to an older revision's.
# Something must follow the number, or the file may have been cut in the middle of it.
# A clean end has no room for an update.
_STARTXREF: Final = pattern(
    rf"(?<={SPACE}|>)startxref{SPACE}++({DIGITS})"
    rf"(?:(?P<clean_end>{SPACE}{{0,2}}+%%EOF{SPACE}{{0,2}}+\Z)|(?={SPACE}|%))"
)
# How an update starts: an object's header, whole or cut short by the end of the file, or a table.
_NEW_OBJECT: Final = pattern(rf"[0-9]{SPACE}++{DIGITS}{SPACE}*+(?:obj|o?b?\Z)")
_NEW_TABLE: Final = pattern(rf"xref{SPACE}++[0-9]")
_XREF: Final = pattern(rf"{WHITESPACE}xref")


class Xref:
    """All sections, in look-up order: a table, its /XRefStm, its /Prev."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        self._budget = budget
        offset = _startxref(data)
        section = _section_at(data, offset, budget)
        if section is None:
            raise Refusal(Reason.BAD_STARTXREF, "startxref points at no section", offset=offset)
        self.trailer = section.trailer
        self._sections: list[Section] = []

        visited = {offset}
        while True:
            self._sections.append(section)
            if isinstance(section, XrefTable) and (offset := _link(section, "XRefStm")):
                stream = _hybrid_stream_at(data, offset, budget)
                _check_hybrid_size(section, stream, offset)
                self._sections.append(stream)
            if not (offset := _link(section, "Prev")):
                return
            if offset in visited:
                raise Refusal(Reason.CYCLE, "/Prev leads back to a section", offset=offset)
            visited.add(offset)
            if len(visited) > XREF_SECTIONS_MAX:
                detail = f"over {XREF_SECTIONS_MAX} xref sections"
                raise Refusal(Reason.TOO_DEEP, detail, offset=offset)
            section = _section_at(data, offset, budget)
            if section is None:
                raise Refusal(Reason.MALFORMED, "/Prev points at no section", offset=offset)

    def find(self, number: int) -> Entry:
        """The newest entry wins, even a free one (7.5.6)."""
        # A look-up in a section that lacks the object costs about a quarter of a step.
        self._budget.spend(STEPS_PER_OBJECT + len(self._sections) // 4)
        newest = None
        for section in self._sections:
            if newest is None:
                newest = section.find(number)
            else:
                self._check_replaced(section, number, newest)
        return Free() if newest is None else newest

    def _check_replaced(self, older: Section, number: int, newest: Entry) -> None:
        """A generation never falls (7.5.4). If one does, qpdf and PDFium keep the older object."""
        try:
            if (entry := older.find(number)) is None:
                return
        except Refusal:
            entry = None  # A replaced entry may be damaged. An exhausted budget raises again below.
        self._budget.spend(STEPS_PER_OLDER_ENTRY)
        generation = newest.generation if isinstance(newest, InFile) else 0
        if isinstance(entry, InFile) and entry.generation > generation:
            raise Refusal(Reason.MALFORMED, "an older section gives it a higher generation")


def _startxref(data: bytes) -> int:
    pos = data.rfind(b"startxref", -TRAILING_WINDOW_BYTES)
    if pos < 0:
        detail = f"no startxref in the last {TRAILING_WINDOW_BYTES >> 20} MiB"
        raise Refusal(Reason.BAD_STARTXREF, detail)
    found = _STARTXREF.match(data, pos)
    if not found:
        raise Refusal(Reason.BAD_STARTXREF, "startxref gives no offset", offset=pos)
    offset = int(found[1])
    if found.lastgroup == "clean_end":
        return offset
    if update := _NEW_OBJECT.search(data, found.end()) or _NEW_TABLE.search(data, found.end()):
        # This startxref then belongs to an older revision, which is not the document.
        raise Refusal(Reason.MALFORMED, "an update was cut off", offset=update.start())
    if data.find(b"%%EOF", pos) < 0 and data.find(b"%%EOF", offset) >= 0:
        # Some readers obey it, and some the one before the last %%EOF.
        detail = "startxref has no %%EOF, and points back past one"
        raise Refusal(Reason.BAD_STARTXREF, detail, offset=pos)
    return offset


def _link(section: Section, key: str) -> int:
    """The offset under `key`, or 0 if there is none. Some writers also use 0 to mean none."""
    offset = section.trailer.get(key)
    return 0 if offset is None else non_negative_int(offset, f"/{key}")


def _section_at(data: bytes, offset: int, budget: Budget) -> Section | None:
    if keyword := match_at(_XREF, data, offset, budget):
        return XrefTable(data, keyword.end(), budget)
    return _stream_at(data, offset, budget)


def _hybrid_stream_at(data: bytes, offset: int, budget: Budget) -> XrefStream:
    """7.5.8.4. The table's /Prev is followed, and this stream's is not."""
    stream = _stream_at(data, offset, budget)
    if stream is None:
        raise Refusal(Reason.MALFORMED, "/XRefStm points at no xref stream", offset=offset)
    return stream


def _check_hybrid_size(table: XrefTable, stream: XrefStream, offset: int) -> None:
    """If a hybrid update lists objects beyond its /Size, PDFium reads the revision before it."""
    size, end = table.trailer.get("Size"), max(table.subsections.end, stream.subsections.end)
    if _link(table, "Prev") and (type(size) is not int or size < end):
        raise Refusal(Reason.MALFORMED, "a hybrid update's /Size leaves out objects", offset=offset)


def _stream_at(data: bytes, offset: int, budget: Budget) -> XrefStream | None:
    header = parse_object_header(data, offset, budget)
    if header is None:
        return None
    pos, number, _ = header
    try:
        stream = parse_object_body(data, pos, budget)
        if isinstance(stream, Stream) and stream.entries.get("Type") == "XRef":
            return XrefStream(data, stream, budget)
    except Refusal as refusal:
        refusal.add_location(number)
        raise
    return None
