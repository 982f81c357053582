"""The tree as bytes. Pages travel between processes, wait in memory and are stored in this form."""

import zlib
from collections.abc import Iterable
from typing import Final, NamedTuple

from msgspec.json import Decoder, Encoder

from pagemeter.datamodel import tree

# About how much a page's JSON shrinks.
COMPRESSION_RATIO: Final = 5

# The engine's numbers may be NumPy's, which `item` turns into Python's.
_ENCODER: Final = Encoder(enc_hook=lambda number: number.item())
_PAGE_DECODER: Final = Decoder(tree.Page)
_DOCUMENT_DECODER: Final = Decoder(tree.Document)


class PackedPage(NamedTuple):
    number: int
    body: bytes
    overlay: bytes | None = None
    """What the searchable PDF's writer needs of the page. It is not kept with the result."""

    def unpack(self) -> tree.Page:
        return _PAGE_DECODER.decode(zlib.decompress(self.body))


def pack_page(page: tree.Page, overlay: bytes | None = None) -> PackedPage:
    return PackedPage(page.number, zlib.compress(_ENCODER.encode(page), level=1), overlay)


def unpacked_bytes(pages: Iterable[PackedPage]) -> int:
    """An estimate of their JSON's size, and so of the work of going through them."""
    return COMPRESSION_RATIO * sum(len(page.body) for page in pages)


def pack_document(document: tree.Document) -> bytes:
    return _ENCODER.encode(document)


def unpack_document(body: bytes) -> tree.Document:
    return _DOCUMENT_DECODER.decode(body)
