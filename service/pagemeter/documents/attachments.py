"""Reads the XML files that a PDF embeds, such as a Factur-X invoice. This runs in a worker."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Final

import pikepdf
from pikepdf.settings import set_qpdf_limits

from pagemeter.datamodel.document import Document
from pagemeter.documents.opening import open_in_qpdf
from pagemeter.settings import MIB

# An invoice's XML takes about a kilobyte for each item.
XML_BYTES_MAX: Final = 8 * MIB
FILES_MAX: Final = 100
# qpdf cannot limit what the others expand to. PDF/A, which Factur-X requires, forbids LZW.
_FILTERS: Final = {
    "/FlateDecode",
    "/RunLengthDecode",
    "/ASCII85Decode",
    "/ASCIIHexDecode",
    "/Crypt",
}


def embedded_xml(document: Document) -> list[bytes]:
    """Those of its first `FILES_MAX` files that fit in `XML_BYTES_MAX` together."""
    files, room = [], XML_BYTES_MAX
    with open_in_qpdf(document) as pdf, _decoding_limit(XML_BYTES_MAX):
        for name in islice(pdf.attachments, FILES_MAX):
            with suppress(pikepdf.PdfError, RuntimeError):  # One damaged file hides no other.
                attachment = pdf.attachments[name]
                if not attachment.filename.lower().endswith(".xml"):
                    continue
                file = attachment.get_file()
                if _is_bounded(file.obj) and len(content := file.read_bytes()) <= room:
                    files.append(content)
                    room -= len(content)
    return files


def _is_bounded(stream: pikepdf.Object) -> bool:
    filters = stream.get("/Filter", pikepdf.Array())
    listed = filters if isinstance(filters, pikepdf.Array) else [filters]
    return all(str(name) in _FILTERS for name in listed)


@contextmanager
def _decoding_limit(size_bytes: int) -> Iterator[None]:
    earlier = set_qpdf_limits(flate_max_memory=size_bytes, run_length_max_memory=size_bytes)
    try:
        yield
    finally:
        set_qpdf_limits(**earlier)  # type: ignore[arg-type]
