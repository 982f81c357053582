"""Joins the JPEG strips of a TIFF's frame into one JPEG file, without decoding them.

Each strip is a JPEG of its own. A restart marker resets the decoder just as a new strip does, so
the strips' data can follow one another with such a marker between them.
"""

import math
import re
import struct
from itertools import cycle
from typing import Final

from PIL import TiffImagePlugin as Tiff

from pagemeter.export.searchable_pdf.strip_metadata import jpeg_segment

_RGB: Final = 2
# By mode and photometric interpretation: grey, RGB and YCbCr.
_COLOR_SPACES: Final = (("L", 1), ("RGB", _RGB), ("RGB", 6))
_START, _END = b"\xff\xd8", b"\xff\xd9"
_BASELINE_FRAME, _SCAN, _RESTART_INTERVAL = 0xC0, 0xDA, 0xDD
_MARKER: Final = re.compile(rb"\xff[^\x00]")
# A JPEG gives its height and its restart interval in two bytes each.
_COUNT_MAX: Final = 0xFFFF


def join_strips(data: bytes, frame: Tiff.TiffImageFile) -> bytes | None:
    """None if the frame is stored in any other way. The frame's orientation is not applied."""
    tags = frame.tag_v2
    photometric = tags.get(Tiff.PHOTOMETRIC_INTERPRETATION)
    if frame.info["compression"] != "jpeg" or (frame.mode, photometric) not in _COLOR_SPACES:
        return None
    if tags.get(Tiff.PLANAR_CONFIGURATION, 1) != 1:
        return None
    places = zip(tags.get(Tiff.STRIPOFFSETS, ()), tags.get(Tiff.STRIPBYTECOUNTS, ()), strict=False)
    strips = [data[offset : offset + length] for offset, length in places]
    if len(strips) > 1:
        scan = _join(strips, tags[Tiff.IMAGELENGTH])
    else:
        scan = strips[0].removeprefix(_START) if strips else None
    if scan is None:
        return None
    # A TIFF names the color space in a tag, and a JPEG file in Adobe's marker.
    is_ycbcr = frame.mode == "RGB" and photometric != _RGB
    adobe = jpeg_segment(0xEE, b"Adobe" + struct.pack(">3HB", 100, 0, 0, is_ycbcr))
    tables: bytes = tags.get(Tiff.JPEGTABLES, b"")
    return _START + adobe + tables.removeprefix(_START).removesuffix(_END) + scan


def _join(strips: list[bytes], rows: int) -> bytes | None:
    headers, scans = zip(*map(_split, strips), strict=True)
    first = headers[0]
    if not (frame := dict(first).get(_BASELINE_FRAME)) or _RESTART_INTERVAL in dict(first):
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
    return jpeg_segment(_RESTART_INTERVAL, interval.to_bytes(2)) + joined.pop() + body + _END


def _split(strip: bytes) -> tuple[list[tuple[int, bytes]], bytes]:
    """The marker segments up to the start of the scan, and the scan's data."""
    segments, at, marker = [], len(_START), 0
    while marker != _SCAN and at + 4 <= len(strip):
        marker, length = struct.unpack_from(">xBH", strip, at)
        segments.append((marker, strip[at + 4 : at + 2 + length]))
        at += 2 + length
    return segments, strip[at:].removesuffix(_END)


def _with_height(segments: list[tuple[int, bytes]], rows: int) -> bytes:
    return b"".join(
        jpeg_segment(marker, body[:1] + rows.to_bytes(2) + body[3:])
        if marker == _BASELINE_FRAME
        else jpeg_segment(marker, body)
        for marker, body in segments
    )
