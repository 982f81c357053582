"""The count that is charged, and the walk that proves it. Both run in worker processes."""

import pdfcount
from pagemeter.documents.document import Document, Format
from pagemeter.documents.images import count_image, verify_image
from pagemeter.documents.sniff import sniff
from pagemeter.errors import Code, Problem


def count(data: bytes, pixels_max: int) -> tuple[Format, int]:
    """The format, and the pages that the file declares."""
    sniffed = sniff(data)
    if sniffed is not Format.PDF:
        return sniffed, count_image(data, sniffed, pixels_max)
    try:
        return sniffed, pdfcount.count_pages(data)
    except pdfcount.Refusal as refusal:
        raise _refused(Code(refusal.code), refusal) from None


def walk(document: Document) -> None:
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
