"""Reads the XML files that a PDF embeds, such as a Factur-X invoice. This runs in a worker."""

from contextlib import suppress
from itertools import islice
from typing import Final

import pikepdf

from pagemeter.datamodel.document import Document
from pagemeter.documents.opening import open_in_qpdf
from pagemeter.settings import MIB

# An invoice's XML takes about a kilobyte for each item.
XML_BYTES_MAX: Final = 8 * MIB
FILES_MAX: Final = 100


def embedded_xml(document: Document) -> list[bytes]:
    """Those of its first `FILES_MAX` files that fit in `XML_BYTES_MAX` together.

    A stream that inflates without end is stopped by the worker's limit on memory.
    """
    files, room = [], XML_BYTES_MAX
    with open_in_qpdf(document) as pdf:
        for name in islice(pdf.attachments, FILES_MAX):
            with suppress(pikepdf.PdfError, RuntimeError):  # One damaged file hides no other.
                attachment = pdf.attachments[name]
                if not attachment.filename.lower().endswith(".xml"):
                    continue
                if len(content := attachment.get_file().read_bytes()) <= room:
                    files.append(content)
                    room -= len(content)
    return files
