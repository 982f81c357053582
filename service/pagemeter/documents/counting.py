"""Counts a document's pages and validates the count. Both run in worker processes."""

from contextlib import suppress
from typing import Final

import pdfcount
from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.images import count_image, verify_image
from pagemeter.documents.sniff import sniff
from pagemeter.errors import Code, Problem

# This many are validated in a millisecond or two, which a refused request can afford to waste.
SHORT_PAGES_MAX: Final = 100


def count(data: bytes, pixels_max: int) -> tuple[Format, int]:
    """The format, and the pages that the file declares."""
    sniffed = sniff(data)
    if sniffed is not Format.PDF:
        return sniffed, count_image(data, sniffed, pixels_max)
    try:
        return sniffed, pdfcount.count_pages(data)
    except pdfcount.Refusal as refusal:
        raise _refused(Code(refusal.code), refusal) from None


def count_and_validate(data: bytes, pixels_max: int) -> tuple[Format, int, bool]:
    """Also validates a short PDF, to save sending it twice. Only `validate` raises a failure.

    A placeholder is refused here, before any charge. None is long.
    """
    # Here, because the server imports this module to name its functions.
    from pagemeter.documents.placeholders import refuse_placeholder

    format, page_count = count(data, pixels_max)
    if format is Format.PDF and page_count <= SHORT_PAGES_MAX:
        refuse_placeholder(data)
        with suppress(pdfcount.Refusal):
            return format, page_count, bool(pdfcount.read_pages(data))
    return format, page_count, False


def validate(document: Document) -> None:
    """Raise unless the file really holds the pages that it declared."""
    if document.format is not Format.PDF:
        verify_image(document.data, document.format)
        return
    try:
        pdfcount.read_pages(document.data)
    except pdfcount.Refusal as refusal:
        raise _refused(Code.PAGE_COUNT_MISMATCH, refusal) from None


def _refused(code: Code, refusal: pdfcount.Refusal) -> Problem:
    return Problem(code, cause=str(refusal), reason=refusal.reason.value)
