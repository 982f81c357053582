"""The classic cross-reference table and its trailer (7.5.4, 7.5.5)."""

from collections.abc import Sequence
from typing import Final

from pdfcount._lexer import BARE_DIGITS, DIGITS, SPACE, WHITESPACE, match_at, pattern
from pdfcount._limits import SCANNED_BYTES_PER_STEP, STEPS_PER_SUBSECTION, Budget
from pdfcount._refusal import Reason, Refusal
from pdfcount._sections import Entry, Free, InFile, Subsection, Subsections
from pdfcount._syntax import parse_value

# The standard's entry is 20 bytes long; small libraries write 19 or 21.
_FIXED_WIDTH_ENTRY: Final = rf"[0-9]{{10}} [0-9]{{5}} [nf]{SPACE}{{1,3}}+"
_SUBSECTION_HEADER: Final = pattern(
    rf"{WHITESPACE}(?:trailer|(?P<first>{BARE_DIGITS})[ \t]++(?P<count>{DIGITS}){WHITESPACE}"
    rf"(?=(?P<fixed_width>{_FIXED_WIDTH_ENTRY}|)))"
)
_KIND_COLUMN: Final = 17
# Loose enough to step over a damaged entry, which matters only if its object is needed.
_ANY_ENTRY: Final = pattern(rf"[-+0-9]++ ++[-+0-9]++ ++[A-Za-z]{WHITESPACE}")
_ENTRY: Final = pattern(rf"(?<![0-9])({BARE_DIGITS}) {{1,9}}+({BARE_DIGITS}) {{1,9}}+([nf])")
_OBJECT_ZERO: Final = b"0000000000 65535 f"


class XrefTable:
    """The table whose `xref` keyword ends at `pos`. An entry is parsed when it is asked for."""

    def __init__(self, data: bytes, pos: int, budget: Budget) -> None:
        subsections: list[Subsection] = []
        while (header := match_at(_SUBSECTION_HEADER, data, pos, budget)) and header.lastgroup:
            first, count, entry = header.groups()
            pos, positions = _locate_entries(data, header.end(), int(count), len(entry), budget)
            subsections.append((int(first), positions))
        if not header:
            raise Refusal(Reason.MALFORMED, "expected a subsection or the trailer", offset=pos)

        _, trailer = parse_value(data, header.end(), budget)
        if not isinstance(trailer, dict):
            raise Refusal(Reason.MALFORMED, "the trailer is not a dictionary", offset=header.end())
        if subsections and "Prev" not in trailer:
            _check_numbering(data, subsections[0])
        self.trailer = trailer
        self._data = data
        self.subsections = Subsections(subsections)

    def find(self, number: int) -> Entry | None:
        pos = self.subsections.position(number)
        if pos is None:
            return None
        entry = _ENTRY.match(self._data, pos)
        if not entry:
            raise Refusal(Reason.MALFORMED, "its xref entry is damaged", number=number, offset=pos)
        offset, generation, kind = entry.groups()
        return InFile(int(offset), int(generation)) if kind == b"n" else Free()


def _locate_entries(
    data: bytes, pos: int, count: int, width: int, budget: Budget
) -> tuple[int, Sequence[int]]:
    """The position after a subsection's entries, and the position of each."""
    budget.spend(STEPS_PER_SUBSECTION + count // SCANNED_BYTES_PER_STEP)
    if count and width:
        # If every entry's n or f is in the same column, arithmetic finds any of them.
        last_kind = pos + (count - 1) * width + _KIND_COLUMN
        kinds = data[pos + _KIND_COLUMN : last_kind + 1 : width]
        if len(kinds) == count and not kinds.strip(b"nf"):
            return last_kind + 1, range(pos, last_kind, width)

    positions = []
    for _ in range(count):
        budget.spend(1)
        entry = match_at(_ANY_ENTRY, data, pos, budget)
        if not entry:
            raise Refusal(Reason.MALFORMED, "expected an xref entry", offset=pos)
        positions.append(pos)
        pos = entry.end()
    return pos, positions


def _check_numbering(data: bytes, subsection: Subsection) -> None:
    """Some readers renumber a table that lists object 0 as object 1, and some do not."""
    first, positions = subsection
    if first == 1 and positions and data.startswith(_OBJECT_ZERO, positions[0]):
        raise Refusal(Reason.MALFORMED, "the first subsection is off by one", offset=positions[0])
