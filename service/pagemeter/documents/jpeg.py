"""Reads and rearranges the segments of a JPEG file (ITU-T T.81), without decoding any pixel."""

import math
import re
import struct
from collections.abc import Iterator, Sequence
from typing import Final

SOI, EOI, SOS, DRI = 0xD8, 0xD9, 0xDA, 0xDD
APP0, APP14 = 0xE0, 0xEE  # JFIF's header, and Adobe's
_PROGRESSIVE_FRAME, _DHT, _DQT = 0xC2, 0xC4, 0xDB
# Table B.1. Within a scan, 0xFF is followed by zero, a restart marker or more 0xFF.
_MARKER: Final = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_RESTART: Final = re.compile(rb"(\xff[\xd0-\xd7])")
_CODE_BITS_MAX: Final = 16


def read_segments(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each marker up to `EOI`, with its body and, for a scan, the coded data that follows.

    Like a decoder, it skips whatever lies between two segments.
    """
    at = 2
    while (found := _MARKER.search(data, at)) and (marker := found[0][1]) != SOI:
        if marker == EOI:
            yield marker, b"", b""
            return
        start = found.end()
        at = end = start + max(2, int.from_bytes(data[start : start + 2]))
        if marker == SOS:
            following = _MARKER.search(data, end)
            at = following.start() if following else len(data)
        yield marker, data[start + 2 : end], data[end:at]


def segment(marker: int, body: bytes = b"") -> bytes:
    length = b"" if marker in (SOI, EOI) else (len(body) + 2).to_bytes(2)
    return bytes((0xFF, marker)) + length + body


def split_components(data: bytes, component_ids: Sequence[int]) -> list[bytes]:
    """A grey file for each component of a progressive JPEG that has no subsampling.

    Only DC scans hold more than one component (G.1.1.1.1), so the rest are copied as they are.
    """
    files = {component: [segment(SOI)] for component in component_ids}
    dc_patterns: dict[int, bytes] = {}
    blocks = restart_interval = 0
    for marker, body, coded in read_segments(data):
        if marker in (_DQT, _DHT, DRI, EOI):
            for file in files.values():
                file.append(segment(marker, body))
        if marker == _DHT:
            dc_patterns.update(_dc_patterns(body))
        elif marker == DRI:
            restart_interval = int.from_bytes(body)
        elif marker == _PROGRESSIVE_FRAME:
            blocks = math.prod(math.ceil(side / 8) for side in struct.unpack_from(">2H", body, 1))
            for at in range(6, len(body), 3):
                files[body[at]].append(segment(marker, body[:5] + b"\1" + body[at : at + 3]))
        elif marker == SOS:
            selectors = [body[at : at + 2] for at in range(1, len(body) - 3, 2)]
            scans = [coded]
            if len(selectors) > 1:
                # A scan that refines the coefficients has one bit for each block (G.1.2.1).
                patterns = [b"." if body[-1] >> 4 else dc_patterns[s[1] >> 4] for s in selectors]
                scans = _deinterleave(coded, patterns, blocks, restart_interval or blocks)
            for selector, scan in zip(selectors, scans, strict=True):
                files[selector[0]] += [segment(SOS, b"\1" + selector + body[-3:]), scan]
    return [b"".join(file) for file in files.values()]


def _dc_patterns(body: bytes) -> Iterator[tuple[int, bytes]]:
    """Each DC table's number, and an expression that matches one block's bits (C.2, F.1.2.1)."""
    while body:
        table, counts, rest = body[0], body[1 : 1 + _CODE_BITS_MAX], body[1 + _CODE_BITS_MAX :]
        extra_bits, body = iter(rest), rest[sum(counts) :]
        codes, code = [], 0
        for length, count in enumerate(counts, 1):
            codes += [f"{code + n:0{length}b}" + "." * next(extra_bits) for n in range(count)]
            code = (code + count) << 1
        if not table >> 4:
            yield table, "|".join(codes).encode()


def _deinterleave(
    coded: bytes, patterns: Sequence[bytes], blocks: int, restart_interval: int
) -> list[bytes]:
    """Each component predicts from its own last block, so its bits need no change."""
    unit = re.compile(b"".join(b"(%b)" % pattern for pattern in patterns))
    scans, pieces = [bytearray() for _ in patterns], _RESTART.split(coded)
    for interval, restart in zip(pieces[::2], [*pieces[1::2], b""], strict=True):
        unstuffed = interval.replace(b"\xff\0", b"\xff")
        bits = f"{int.from_bytes(unstuffed):0{8 * len(unstuffed)}b}".encode()
        parts, at = [bytearray() for _ in patterns], 0
        for _ in range(min(blocks, restart_interval)):
            if not (codes := unit.match(bits, at)):
                raise ValueError("a DC scan is cut off or corrupt")
            for part, code in zip(parts, codes.groups(), strict=True):
                part += code
            at = codes.end()
        blocks -= restart_interval
        stray = unstuffed[math.ceil(at / 8) :]  # It stays, for the decoder to judge.
        for scan, part in zip(scans, parts, strict=True):
            part += b"1" * (-len(part) % 8)
            packed = int(part or b"0", 2).to_bytes(len(part) // 8)
            scan += (packed + stray).replace(b"\xff", b"\xff\0") + restart
    return list(map(bytes, scans))
