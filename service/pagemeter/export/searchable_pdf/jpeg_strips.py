"""Joins JPEG strips, such as a TIFF's, into one JPEG file, without decoding them.

Each strip is a JPEG of its own. A restart marker resets the decoder just as a new strip does, so
the strips' data can follow one another with such a marker between them.
"""

import math
import re
import struct
from itertools import cycle
from typing import Final

from pagemeter.documents.jpeg import DRI, EOI, SOI, SOS, segment

_START, _END = segment(SOI), segment(EOI)
_BASELINE_FRAME: Final = 0xC0
_MARKER: Final = re.compile(rb"\xff[^\x00]")
# A JPEG gives its height and its restart interval in two bytes each.
_COUNT_MAX: Final = 0xFFFF


def join_strips(strips: list[bytes], rows: int, tables: bytes = b"") -> bytes | None:
    """`tables` are segments that the strips share. None means that the strips do not fit."""
    scan = _join_scans(strips, rows) if len(strips) > 1 else strips[0].removeprefix(_START)
    return scan and _START + tables + scan


def _join_scans(strips: list[bytes], rows: int) -> bytes | None:
    headers, scans = zip(*map(_split, strips), strict=True)
    first = headers[0]
    if not (frame := dict(first).get(_BASELINE_FRAME)) or DRI in dict(first):
        return None
    strip_rows, columns = struct.unpack_from(">2H", frame, 1)
    # The sampling factors size a block of pixels. With one component they are ignored.
    factors = frame[7::3] if frame[5] > 1 else b"\x11"
    block_columns, block_rows = 8 * max(f >> 4 for f in factors), 8 * max(f & 15 for f in factors)
    interval = math.ceil(columns / block_columns) * (strip_rows // block_rows)
    if strip_rows % block_rows or max(rows, interval) > _COUNT_MAX:
        return None
    joined = {_with_height(header, rows) for header in headers}
    if len(joined) > 1 or any(map(_MARKER.search, scans)):
        return None
    restarts = (bytes((0xFF, marker)) for marker in cycle(range(0xD0, 0xD8)))
    body: bytes = b"".join(scan + next(restarts) for scan in scans[:-1]) + scans[-1]
    return segment(DRI, interval.to_bytes(2)) + joined.pop() + body + _END


def _split(strip: bytes) -> tuple[list[tuple[int, bytes]], bytes]:
    """The marker segments up to the start of the scan, and the scan's data."""
    segments, at, marker = [], len(_START), 0
    while marker != SOS and at + 4 <= len(strip):
        marker, length = struct.unpack_from(">xBH", strip, at)
        segments.append((marker, strip[at + 4 : at + 2 + length]))
        at += 2 + length
    return segments, strip[at:].removesuffix(_END)


def _with_height(segments: list[tuple[int, bytes]], rows: int) -> bytes:
    return b"".join(
        segment(marker, body[:1] + rows.to_bytes(2) + body[3:])
        if marker == _BASELINE_FRAME
        else segment(marker, body)
        for marker, body in segments
    )
