"""The cross-reference stream (7.5.8)."""

from typing import Final, cast

from pdfcount._filters import decode
from pdfcount._limits import STEPS_PER_SUBSECTION, Budget
from pdfcount._refusal import Reason, Refusal
from pdfcount._sections import Entry, Free, InFile, InObjectStream, Subsection, Subsections
from pdfcount._syntax import expand, stream_data
from pdfcount._values import Stream, Value, non_negative_int

# No file has an offset or a number that needs more.
_FIELD_BYTES_MAX: Final = 8


class XrefStream:
    """Its dictionary is also the trailer. It is never encrypted (7.5.8.2)."""

    def __init__(self, data: bytes, stream: Stream, budget: Budget) -> None:
        self.trailer = entries = stream.entries
        widths = _non_negative_ints(expand(entries.get("W"), budget), "/W")
        if len(widths) != 3 or not widths[1] or max(widths) > _FIELD_BYTES_MAX:
            raise Refusal(Reason.MALFORMED, "/W is not three usable widths")
        self._widths, self._row_bytes = widths, sum(widths)

        if entries.get("Index") is None:
            index = [0, non_negative_int(entries.get("Size"), "/Size")]
        else:
            index = _non_negative_ints(expand(entries["Index"], budget), "/Index")
        if len(index) % 2:
            raise Refusal(Reason.MALFORMED, "/Index is not made of pairs")
        budget.spend(STEPS_PER_SUBSECTION * len(index) // 2)
        subsections: list[Subsection] = []
        row = 0
        for at in range(0, len(index), 2):
            first, count = index[at], index[at + 1]
            subsections.append((first, range(row, row + count)))
            row += count
        self.subsections = Subsections(subsections)

        stored = stream_data(data, stream.start, entries.get("Length"), budget)
        self._rows = decode(stored, entries, lambda value: expand(value, budget), budget)

    def find(self, number: int) -> Entry | None:
        index = self.subsections.position(number)
        if index is None:
            return None
        row = self._rows[index * self._row_bytes : (index + 1) * self._row_bytes]
        if len(row) < self._row_bytes:
            raise Refusal(Reason.MALFORMED, "the xref stream ends before its row", number=number)
        type_bytes, second_bytes, third_bytes = self._widths
        # 7.5.8.3: with no type field every entry is of type 1, and an unknown type means null.
        rest, third = divmod(int.from_bytes(row), 1 << 8 * third_bytes)
        kind, second = divmod(rest, 1 << 8 * second_bytes)
        if kind == 1 or not type_bytes:
            return InFile(second, third)
        return InObjectStream(second, third) if kind == 2 else Free()


def _non_negative_ints(value: Value, key: str) -> list[int]:
    if not isinstance(value, list):
        raise Refusal(Reason.MALFORMED, f"{key} is not an array")
    for item in value:
        if type(item) is not int or item < 0:
            raise Refusal(Reason.MALFORMED, f"an item of {key} is not a whole number")
    return cast("list[int]", value)
