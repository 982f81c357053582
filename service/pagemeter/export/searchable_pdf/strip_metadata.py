"""Reduces a JPEG, PNG or JP2 file to its compressed pixels, which are not decoded.

A photo's file may also hold where it was taken, a thumbnail from before it was cropped, or a video.
So only what decoding takes is copied. None means that the file must be decoded instead.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from pagemeter.documents.heif import read_boxes
from pagemeter.documents.jpeg import APP0, APP14, EOI, SOI, read_segments, segment
from pagemeter.documents.streams import INFLATE_CHUNK_BYTES
from pagemeter.errors import Problem

# Frames, tables, scans and the restart interval.
_JPEG_CODING: Final = range(0xC0, 0xE0)
# These two say how the colors are coded. This JFIF header has no resolution and no thumbnail.
_JFIF: Final = b"JFIF\0\1\1\0\0\1\0\1\0\0"
_ADOBE_BYTES: Final = 12

_PNG_SIGNATURE_BYTES: Final = 8
_PNG_PALETTE: Final = 3
# By color type: grey, RGB and palette.
_PNG_CHANNELS: Final = {0: 1, 2: 3, _PNG_PALETTE: 1}

# ITU-T T.800, annexes I and A.
_JP2_START: Final = b"\0\0\0\x0cjP  \r\n\x87\n\0\0\0\x14ftypjp2 \0\0\0\0jp2 "
_JP2_HEADERS: Final = (b"ihdr", b"bpcc", b"pclr", b"cmap", b"cdef")
_ENUMERATED, _SRGB, _GREY = 1, 16, 17
_SOC, _SOT, _SOD, _EOC = b"\xff\x4f", b"\xff\x90", b"\xff\x93", b"\xff\xd9"
# Comments, and the optional index of tile-parts, whose lengths change without them.
_CODESTREAM_EXTRAS: Final = (b"\xff\x64", b"\xff\x55")
_SOT_BYTES: Final = 12


def strip_jpeg(data: bytes) -> bytes:
    parts = [segment(SOI)]
    for marker, body, coded in read_segments(data):
        if marker in _JPEG_CODING and marker != EOI:
            parts += [segment(marker, body), coded]
        elif marker == APP0 and body.startswith(b"JFIF\0"):
            parts.append(segment(marker, _JFIF))
        elif marker == APP14 and body.startswith(b"Adobe"):
            parts.append(segment(marker, body[:_ADOBE_BYTES]))
    return b"".join([*parts, segment(EOI)])


def strip_png(data: bytes) -> bytes | None:
    """For an opaque PNG that is not interlaced."""
    chunks: dict[bytes, list[bytes]] = {b"IHDR": [], b"PLTE": [], b"IDAT": []}
    at = _PNG_SIGNATURE_BYTES
    while (kind := data[at + 4 : at + 8]) not in (b"IEND", b""):
        length = int.from_bytes(data[at : at + 4])
        chunks.get(kind, []).append(data[at + 8 : at + 8 + length])
        at += 12 + length
    header, palette, pixels = (b"".join(bodies) for bodies in chunks.values())
    width, height, depth, color_type = struct.unpack_from(">2I2B", header)
    row_bytes = 1 + (width * depth * _PNG_CHANNELS[color_type] + 7) // 8
    if not _inflates_to_exactly(pixels, height * row_bytes):
        return None
    kept = [(b"IHDR", header), (b"PLTE", palette), (b"IDAT", pixels), (b"IEND", b"")]
    return data[:_PNG_SIGNATURE_BYTES] + b"".join(
        len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)
        for kind, body in kept
        if kind != b"PLTE" or color_type == _PNG_PALETTE
    )


def _inflates_to_exactly(data: bytes, size_bytes: int) -> bool:
    """Decoders ignore further rows, and whatever follows the compressed data."""
    inflater = zlib.decompressobj()
    with suppress(zlib.error):
        for at in range(0, len(data), INFLATE_CHUNK_BYTES):
            size_bytes -= len(inflater.decompress(data[at : at + INFLATE_CHUNK_BYTES]))
            if size_bytes < 0 or inflater.unused_data:
                return False
    return inflater.eof and not size_bytes


def strip_jp2(data: bytes, is_grey: bool) -> bytes | None:
    """A profile is left out too. `jp2_profile` gives it."""
    with suppress(Problem, ValueError):
        headers, codestream = _read_jp2(data)
        color = headers.get(b"colr", b"\0")
        if color[0] != _ENUMERATED:
            color = struct.pack(">B2xI", _ENUMERATED, _GREY if is_grey else _SRGB)
        kept = [_box(kind, headers[kind]) for kind in _JP2_HEADERS if kind in headers]
        header = b"".join([*kept[:1], _box(b"colr", color), *kept[1:]])
        stripped = b"".join(_strip_codestream(codestream))
        return _JP2_START + _box(b"jp2h", header) + _box(b"jp2c", stripped)
    return None


def jp2_profile(data: bytes) -> bytes | None:
    with suppress(Problem, ValueError):
        color = _read_jp2(data)[0].get(b"colr")
        return color[3:] if color and color[0] != _ENUMERATED else None
    return None


def _read_jp2(data: bytes) -> tuple[dict[bytes, bytes], bytes]:
    """The first header box of each type, and the first codestream."""
    headers: dict[bytes, bytes] = {}
    for kind, body in read_boxes(memoryview(data)):
        if kind == b"jp2h":
            for inner, header in read_boxes(body):
                if header:
                    headers.setdefault(inner, bytes(header))
        elif kind == b"jp2c":
            return headers, bytes(body)
    raise ValueError("there is no codestream")


def _strip_codestream(data: bytes) -> Iterator[bytes]:
    header, at = _strip_header(data, len(_SOC), _SOT)
    yield _SOC + header
    while data.startswith(_SOT, at):
        length = int.from_bytes(data[at + 6 : at + 10])
        header, start = _strip_header(data, at + _SOT_BYTES, _SOD)
        end = at + length if length else data.index(_EOC, start)
        if end < start:
            raise ValueError("a tile-part ends inside its header")
        length = _SOT_BYTES + len(header) + end - start
        yield data[at : at + 6] + length.to_bytes(4) + data[at + 10 : at + _SOT_BYTES]
        yield header + data[start:end]
        at = end
    yield _EOC


def _strip_header(data: bytes, at: int, last: bytes) -> tuple[bytes, int]:
    """The segments to keep from `at` up to the marker `last`, and that marker's offset."""
    segments = []
    while (marker := data[at : at + 2]) != last:
        if not marker.startswith(b"\xff"):
            raise ValueError("a header does not end")
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if marker not in _CODESTREAM_EXTRAS:
            segments.append(data[at:end])
        at = end
    return b"".join(segments), at


def _box(kind: bytes, body: bytes) -> bytes:
    return (8 + len(body)).to_bytes(4) + kind + body
