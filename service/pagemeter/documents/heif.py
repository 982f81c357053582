"""Tells what a HEIC or AVIF file holds, from its boxes (ISO/IEC 14496-12 and 23008-12).

The decoders silently pass over any picture but the primary one, and leave a lost tile blank.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from pagemeter.errors import Code, Problem

# In one container. A 200-megapixel photo has some 800 tiles, each with a box of its own.
BOXES_MAX: Final = 20_000
# In one list of item ids or of extents. A tile appears once.
ENTRIES_MAX: Final = 100_000
# HEVC never codes three zero bytes in a row. The rest is room for an encoder's padding.
ZERO_RUN_BYTES_MAX: Final = 64
# A camera lists fewer than ten.
BRANDS_MAX: Final = 64

_SEQUENCE_BRANDS: Final = {b"msf1", b"hevc", b"hevx", b"hevm", b"hevs", b"avis"}
_IMAGE_ITEMS: Final = {b"hvc1", b"av01", b"avc1", b"jpeg", b"unci", b"grid", b"iden", b"iovl"}
_HIDDEN: Final = 1


def brands(data: bytes) -> set[bytes]:
    """The major brand and the compatible ones, from the `ftyp` box at the start."""
    end = min(int.from_bytes(data[:4]), 16 + 4 * BRANDS_MAX)
    return {data[at : at + 4] for at in (8, *range(16, end, 4))}


def is_sequence(data: bytes) -> bool:
    return bool(brands(data) & _SEQUENCE_BRANDS)


def count_pictures(data: bytes) -> int:
    """Tiles, thumbnails, alpha, depth and gain maps and other views belong to their picture."""
    with _open_meta(data) as boxes:
        [primary] = _item_ids(boxes[b"pitm"], 4, 1, is_wide=boxes[b"pitm"][0] > 0)
        others = {
            item
            for item, kind, is_hidden in _items(boxes[b"iinf"])
            if kind in _IMAGE_ITEMS and not is_hidden and item != primary
        }
        if b"iref" in boxes:
            others.difference_update(_parts(boxes[b"iref"]))
        if b"grpl" in boxes:
            others.difference_update(_other_views(boxes[b"grpl"], primary))
    return 1 + len(others)


def verify_hevc(data: bytes) -> None:
    """Refuse a file in which coded pixels are cut off or zeroed. HEVC has no checksum to test."""
    with _open_meta(data) as boxes:
        coded = {item for item, kind, _ in _items(boxes[b"iinf"]) if kind == b"hvc1"}
        extents = sorted(extent for item, extent in _extents(boxes[b"iloc"]) if item in coded)
    searched = 0  # Extents may overlap, and no byte is searched twice.
    for start, end in extents:
        if end > len(data):
            raise _damaged("pixels lie past the end")
        if end > searched:
            pixels = data[max(start, searched) : end].rstrip(b"\0")
            if not pixels or bytes(ZERO_RUN_BYTES_MAX + 1) in pixels:
                raise _damaged("pixels are zeroed")
            searched = end


@contextmanager
def _open_meta(data: bytes) -> Iterator[dict[bytes, memoryview]]:
    """The boxes that describe the items, by type. Reading past the end of one means damage."""
    try:
        metas = (body for kind, body in read_boxes(memoryview(data)) if kind == b"meta")
        yield dict(read_boxes(next(metas, memoryview(b""))[4:]))
    except (struct.error, LookupError):
        raise _damaged("a box is missing or cut off") from None


def read_boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    for _ in range(BOXES_MAX):
        if len(data) < 8:
            return
        size, kind = struct.unpack_from(">I4s", data)
        start, end = (16, struct.unpack_from(">Q", data, 8)[0]) if size == 1 else (8, size)
        if size and not start <= end <= len(data):
            raise _damaged("a box lies past the end")
        yield kind, data[start : end or None]
        data = data[end or len(data) :]
    raise _damaged(f"over {BOXES_MAX} boxes")


def _items(item_info: memoryview) -> Iterator[tuple[int, bytes, bool]]:
    """Each item's id and type, and whether it is hidden."""
    for _, entry in read_boxes(item_info[8 if item_info[0] else 6 :]):
        if (version := entry[0]) >= 2:  # Earlier versions describe no images.
            item, kind = struct.unpack_from(">H2x4s" if version == 2 else ">I2x4s", entry, 4)
            yield item, kind, bool(entry[3] & _HIDDEN)


def _extents(locations: memoryview) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each item's id with the start and end of a piece of it, if that is stored by file offset."""
    fields, version, entries = io.BytesIO(locations[6:]), locations[0], 0
    offset_bytes, length_bytes = divmod(locations[4], 16)
    base_bytes, index_bytes = divmod(locations[5], 16)
    id_bytes = 4 if version == 2 else 2

    def read(size: int) -> int:
        return int.from_bytes(fields.read(size))

    for _ in range(read(id_bytes)):
        item, method = read(id_bytes), read(2) if version else 0
        _file_index, base, count = read(2), read(base_bytes), read(2)
        if (entries := entries + max(1, count)) > ENTRIES_MAX:
            raise _damaged(f"over {ENTRIES_MAX} extents")
        for _ in range(count):
            read(index_bytes if version else 0)
            start, length = base + read(offset_bytes), read(length_bytes)
            if method == 0 and length:
                yield item, (start, start + length)


def _parts(references: memoryview) -> Iterator[int]:
    is_wide = references[0] > 0
    for kind, reference in read_boxes(references[4:]):
        source, count = struct.unpack_from(">IH" if is_wide else ">HH", reference)
        if kind in (b"thmb", b"auxl"):
            yield source
        elif kind in (b"dimg", b"base", b"mask"):  # What the source is made from.
            yield from _item_ids(reference, 6 if is_wide else 4, count, is_wide)


def _other_views(groups: memoryview, primary: int) -> Iterator[int]:
    """The primary picture's alternatives, and the two views of a spatial photo."""
    stereo_pairs = []
    for kind, group in read_boxes(groups):
        if kind in (b"altr", b"pymd", b"ster"):
            members = _item_ids(group, 12, struct.unpack_from(">I", group, 8)[0], is_wide=True)
            if kind == b"ster":
                stereo_pairs.append(members)
            elif primary in members:
                yield from members
    if len(stereo_pairs) == 1:
        yield from stereo_pairs[0]


def _item_ids(box: memoryview, at: int, count: int, is_wide: bool) -> tuple[int, ...]:
    if count > ENTRIES_MAX:
        raise _damaged(f"over {ENTRIES_MAX} item ids")
    return struct.unpack_from(f">{count}{'I' if is_wide else 'H'}", box, at)


def _damaged(cause: str) -> Problem:
    detail = "The image is damaged or cut off. Save it again, and send the new file."
    return Problem(Code.UNREADABLE_DOCUMENT, detail, cause=f"HEIF: {cause}")
