"""Undoing the PNG and TIFF predictors (7.4.4.4)."""

from itertools import accumulate
from typing import Final

from pdfcount._limits import (
    PREDICTED_BYTES_PER_STEP,
    SCANNED_BYTES_PER_STEP,
    SUMMED_BYTES_PER_STEP,
    Budget,
)
from pdfcount._refusal import Reason, Refusal

_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


class UpRows:
    """Rows that all use the Up predictor, as nearly every xref stream's do.

    Each byte is then the sum of its column so far, so one row can be decoded without the others.
    """

    # A count reads a handful of rows. A walk reads many, and is better off decoding them all.
    _SLICES_BEFORE_DECODING: Final = 6

    def __init__(self, tagged: bytes, row_bytes: int, budget: Budget) -> None:
        self._tagged = tagged
        self._row_bytes = row_bytes
        self._budget = budget
        self._slices = 0
        self._decoded: bytes | None = None

    def __getitem__(self, span: slice) -> bytes:
        self._slices += 1
        tagged, stride = self._tagged, self._row_bytes + 1
        row, column = divmod(span.start, self._row_bytes)
        size = span.stop - span.start
        if self._slices > self._SLICES_BEFORE_DECODING or column + size > self._row_bytes:
            return bytes(self)[span]
        rows_end = min((row + 1) * stride, len(tagged))
        self._budget.spend(size * (1 + rows_end // stride // SCANNED_BYTES_PER_STEP))
        # The span's columns, limited to those present in the last row, which may be short.
        columns = range(1 + column, min(1 + column + size, rows_end - row * stride))
        return bytes([sum(tagged[top:rows_end:stride]) & 255 for top in columns])

    def __bytes__(self) -> bytes:
        if self._decoded is None:
            stride = self._row_bytes + 1
            columns = min(stride, len(self._tagged))
            self._budget.spend(2 * columns + len(self._tagged) // SUMMED_BYTES_PER_STEP)
            rows = bytearray(self._tagged)
            for column in range(1, columns):
                rows[column::stride] = bytes(n & 255 for n in accumulate(rows[column::stride]))
            del rows[::stride]
            self._decoded = bytes(rows)
        return self._decoded


def undo_png(tagged: bytes, row_bytes: int, pixel_bytes: int, budget: Budget) -> bytes | UpRows:
    """Each row's own tag says how it was predicted, whichever of 10 to 15 /Predictor is."""
    stride = row_bytes + 1
    tags = tagged[::stride]
    if tags.count(_UP) == len(tags):
        return UpRows(tagged, row_bytes, budget)
    if tags.count(_NONE) == len(tags):
        budget.spend(len(tagged) // SCANNED_BYTES_PER_STEP + len(tags) // SUMMED_BYTES_PER_STEP)
        rows = bytearray(tagged)
        del rows[::stride]
        return bytes(rows)

    budget.spend(len(tags) + len(tagged) // PREDICTED_BYTES_PER_STEP)
    rows = bytearray()
    above = bytearray(min(row_bytes, len(tagged)))
    for start in range(0, len(tagged), stride):
        row = bytearray(tagged[start + 1 : start + stride])
        _undo_row(tagged[start], row, above, pixel_bytes)
        rows += row
        above = row
    return bytes(rows)


def undo_tiff(data: bytes, row_bytes: int, pixel_bytes: int, budget: Budget) -> bytes:
    """With 8-bit components, TIFF's predictor is PNG's Sub without the tags."""
    budget.spend(len(data) // row_bytes + len(data) // PREDICTED_BYTES_PER_STEP)
    rows = bytearray()
    for start in range(0, len(data), row_bytes):
        row = bytearray(data[start : start + row_bytes])
        _undo_sub(row, pixel_bytes)
        rows += row
    return bytes(rows)


def _undo_row(tag: int, row: bytearray, above: bytearray, pixel_bytes: int) -> None:
    if tag == _SUB:
        _undo_sub(row, pixel_bytes)
    elif tag == _UP:
        for i in range(len(row)):
            row[i] = (row[i] + above[i]) & 255
    elif tag == _AVERAGE:
        for i in range(len(row)):
            left = row[i - pixel_bytes] if i >= pixel_bytes else 0
            row[i] = (row[i] + (left + above[i]) // 2) & 255
    elif tag == _PAETH:
        for i in range(len(row)):
            j = i - pixel_bytes
            guess = _paeth(row[j], above[i], above[j]) if j >= 0 else above[i]
            row[i] = (row[i] + guess) & 255
    elif tag != _NONE:
        raise Refusal(Reason.MALFORMED, f"a row has PNG predictor tag {tag}")


def _undo_sub(row: bytearray, pixel_bytes: int) -> None:
    for i in range(pixel_bytes, len(row)):
        row[i] = (row[i] + row[i - pixel_bytes]) & 255


def _paeth(left: int, above: int, corner: int) -> int:
    """Whichever neighbour is nearest to left + above - corner; ties go in that order."""
    to_left, to_above = abs(above - corner), abs(left - corner)
    to_corner = abs(left + above - 2 * corner)
    if to_left <= to_above and to_left <= to_corner:
        return left
    return above if to_above <= to_corner else corner
