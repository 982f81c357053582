"""Checks Group 4 fax data, mainly by giving it to libtiff. This runs in a worker."""

import io
import re
import struct
from contextlib import suppress
from typing import Final

from PIL import Image

from pagemeter.documents.damage import captured_stderr

# Pillow holds a byte for each pixel. This is an A0 drawing at 400 dpi.
FAX_PIXELS_MAX: Final = 250_000_000

# libtiff passes over a premature end in silence, but reports the code 0000001 as an error.
_UNSUPPORTED_CODES: Final = int("1" * 8 + "0000001" * 64, 2).to_bytes(57)
# Eleven zeros occur only in the two codes that end the data (ITU-T T.6, 2.4.1.1).
_ZERO_RUN: Final = "0" * 11
_END_OF_BLOCK: Final = re.compile("0{11,14}10{11}1")
# Fewer bits after such a run are a part of the end marker, or padding.
_TAIL_BITS_MAX: Final = 128
_GROUP_4: Final = 4


def is_group_4_whole(data: bytes, columns: int, rows: int) -> bool:
    """Whether that many rows decode, or all before the end marker."""
    bits = f"{int.from_bytes(data):0{8 * len(data)}b}".rstrip("0")
    run = bits.find(_ZERO_RUN)
    if 0 <= run < len(bits) - _TAIL_BITS_MAX and not _END_OF_BLOCK.match(bits, run):
        return False
    if columns <= 0 or not 0 < columns * rows <= FAX_PIXELS_MAX:
        return True
    file = io.BytesIO(_as_tiff(data + _UNSUPPORTED_CODES, columns, rows))
    with captured_stderr() as printed, suppress(OSError), Image.open(file) as image:
        image.load()
    return "Fax4Decode" not in printed.getvalue()


def _as_tiff(strip: bytes, columns: int, rows: int) -> bytes:
    # Width, height, compression, photometric interpretation, and the strip's offset and length.
    tags = {256: columns, 257: rows, 259: _GROUP_4, 262: 0, 273: 8, 279: len(strip)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(strip)) + strip + directory
