"""What the writer needs to know of one page.

It travels as compressed JSON, so that the server holds little for each page of a long document.
"""

import zlib
from typing import Self

from pydantic import BaseModel

from pagemeter.datamodel.geometry import RotatedBox

Matrix = tuple[float, float, float, float, float, float]


class Overlay(BaseModel):
    words: list[tuple[str, RotatedBox]]
    """In the order of drawing. A word ends in a space if one follows it."""
    matrix: Matrix
    """From the pixels of the boxes to a PDF's user space, or to an image's unit square."""
    text_objects: int = 0
    """How many text objects the page has, those of its forms included."""
    replaced: frozenset[int] = frozenset()
    """Those to remove, by their place in the order of painting."""
    is_flattened: bool = False
    """The page holds text under a bar, so a picture of it takes its place."""
    is_needed: bool = True
    """False if the page is searchable but for a logo, a signature's stamp or the like."""

    def pack(self) -> bytes:
        return zlib.compress(self.model_dump_json().encode(), level=1)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls.model_validate_json(zlib.decompress(packed))
