"""Count a TIFF's pages by walking its chain of directories (TIFF 6.0 section 2, and BigTIFF).

Pillow silently ends a broken or looping chain, which would bill for some pages and lose the rest.
"""

import math
import struct
from dataclasses import dataclass
from typing import Final

from pagemeter.errors import Code, Problem

# Ten times the pages that one request reads by default.
DIRECTORIES_MAX: Final = 10_000
# In all directories together. A scanner writes some twenty tags and a few hundred strips a page.
VALUES_MAX: Final = 5_000_000

_NEW_SUBFILE_TYPE, _SUBFILE_TYPE, _WIDTH, _HEIGHT = 254, 255, 256, 257
# The offsets of strips or tiles, and their lengths.
_OFFSET_AND_LENGTH_TAGS: Final = {273: 279, 324: 325}
_DNG_VERSION: Final = 50706
_READ: Final = {
    _NEW_SUBFILE_TYPE,
    _SUBFILE_TYPE,
    _WIDTH,
    _HEIGHT,
    _DNG_VERSION,
    *_OFFSET_AND_LENGTH_TAGS,
    *_OFFSET_AND_LENGTH_TAGS.values(),
}
# Bits a sample, samples a pixel, rows a strip, and a tile's size. They only give the memory for
# decoding, so one that repeats or has the wrong type is left to the decoder.
_LAYOUT: Final = (258, 277, 278, 322, 323)
_INTEGERS: Final = {1: "B", 3: "H", 4: "I", 16: "Q"}
_THUMBNAIL_OR_MASK: Final = 0b101


@dataclass(frozen=True)
class Frame:
    offset: int
    """Of its directory."""
    width: int
    height: int
    stored_bytes: int
    decoding_bytes: int
    """One strip or one row of tiles, which is decoded at once."""


def find_pages(data: bytes) -> list[Frame]:
    """Every frame but thumbnails and masks, in order."""
    try:
        pages = _Chain(data).pages()
    except (struct.error, OverflowError):
        raise _uncountable("a directory lies past the end") from None
    if not pages:
        raise _uncountable("no frame is a page")
    return pages


class _Chain:
    def __init__(self, data: bytes) -> None:
        self._data, self._values = data, 0
        self._order = "<" if data.startswith(b"II") else ">"
        self._is_big = b"+" in data[2:4]
        self._offset, self._count = ("Q", "Q") if self._is_big else ("I", "H")
        self._offset_bytes = 8 if self._is_big else 4

    def pages(self) -> list[Frame]:
        pages, seen = [], set[int]()
        (offset,) = self._unpack(self._offset, self._offset_bytes)
        while offset:
            if offset in seen:
                raise _uncountable(f"the directory at {offset} is met again")
            if len(seen) == DIRECTORIES_MAX:
                raise Problem(Code.TOO_MANY_PAGES, f"A TIFF may have {DIRECTORIES_MAX:,} frames.")
            seen.add(offset)
            tags, next_offset = self._directory(offset)
            if _DNG_VERSION in tags:
                raise Problem(Code.UNSUPPORTED_FORMAT, cause="a camera's raw file")
            if not (
                _first_value(tags, _NEW_SUBFILE_TYPE) & _THUMBNAIL_OR_MASK
                or _first_value(tags, _SUBFILE_TYPE) == 2
            ):
                self._check_pixels_are_there(tags)
                pages.append(_frame(offset, tags, is_big_endian=self._order == ">"))
            offset = next_offset
        return pages

    def _directory(self, offset: int) -> tuple[dict[int, tuple[int, ...]], int]:
        """The tags that we read, and the offset of the next directory."""
        (count,) = self._unpack(self._count, offset)
        self._count_values(count)
        first, size = offset + struct.calcsize(self._count), 4 + 2 * self._offset_bytes
        tags = {}
        for at in range(first, first + count * size, size):
            tag, kind, length, pointer = self._unpack(f"HH2{self._offset}", at)
            if tag in _READ or (tag in _LAYOUT and kind in _INTEGERS and tag not in tags):
                if kind not in _INTEGERS or tag in tags:
                    raise _uncountable(f"tag {tag} repeats, or is not a whole number")
                self._count_values(length)
                shape = f"{length}{_INTEGERS[kind]}"
                inline = struct.calcsize(shape) <= self._offset_bytes
                tags[tag] = self._unpack(shape, at + 4 + self._offset_bytes if inline else pointer)
        return tags, self._unpack(self._offset, first + count * size)[0]

    def _check_pixels_are_there(self, tags: dict[int, tuple[int, ...]]) -> None:
        if not (_first_value(tags, _WIDTH) and _first_value(tags, _HEIGHT)):
            raise _uncountable("a frame has no size")
        for offsets, lengths in _OFFSET_AND_LENGTH_TAGS.items():
            pieces = zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False)
            if any(offset + length > len(self._data) for offset, length in pieces):
                raise _uncountable("a frame's pixels lie past the end")

    def _unpack(self, shape: str, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(self._order + shape, self._data, offset)

    def _count_values(self, values: int) -> None:
        self._values += values
        if self._values > VALUES_MAX:
            raise _uncountable(f"over {VALUES_MAX} values")


def _frame(offset: int, tags: dict[int, tuple[int, ...]], is_big_endian: bool) -> Frame:
    width, height = _first_value(tags, _WIDTH), _first_value(tags, _HEIGHT)
    bits, samples, strip_rows, tile_width, tile_rows = (_first_value(tags, tag) for tag in _LAYOUT)
    columns = math.ceil(width / tile_width) * tile_width if tile_width else width
    rows = tile_rows or min(strip_rows or height, height)
    decoding_bytes = columns * rows * (samples or 1) * math.ceil((bits or 1) / 8)
    if is_big_endian and bits > 8:
        decoding_bytes *= 2  # The samples are copied to swap their bytes.
    stored_bytes = sum(sum(tags.get(tag, ())) for tag in _OFFSET_AND_LENGTH_TAGS.values())
    return Frame(offset, width, height, stored_bytes, decoding_bytes)


def _first_value(tags: dict[int, tuple[int, ...]], tag: int) -> int:
    return next(iter(tags.get(tag, ())), 0)


def _uncountable(cause: str) -> Problem:
    detail = (
        "The TIFF is damaged or cut off, so its pages cannot be counted. "
        "Save or scan it again, and send the new file."
    )
    return Problem(Code.UNREADABLE_DOCUMENT, detail, cause=f"TIFF: {cause}")
