"""Counts a document's pages and validates the count. Both run in worker processes."""

from contextlib import suppress
from typing import Final

import pdfcount
from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.images import count_image, verify_image
from pagemeter.documents.sniff import sniff
from pagemeter.errors import Code, Problem, wrong_password

# This many are validated in a millisecond or two, which a refused request can afford to waste.
SHORT_PAGES_MAX: Final = 100


def check_password(data: bytes, typed: str) -> bytes:
    """The bytes that open the file. A password for a file that needs none is dropped."""
    if not typed or sniff(data) is not Format.PDF:
        return b""
    try:
        return pdfcount.encode_password(data, typed)
    except pdfcount.Refusal as refusal:
        if refusal.reason is pdfcount.Reason.PASSWORD_REQUIRED:
            raise wrong_password() from None
        raise _refused(Code(refusal.code), refusal) from None


def count(data: bytes, pixels_max: int, password: bytes = b"") -> tuple[Format, int]:
    """The format, and the pages that the file declares."""
    sniffed = sniff(data)
    if sniffed is not Format.PDF:
        return sniffed, count_image(data, sniffed, pixels_max)
    try:
        return sniffed, pdfcount.count_pages(data, password)
    except pdfcount.Refusal as refusal:
        raise _refused(Code(refusal.code), refusal) from None


def count_and_validate(
    data: bytes, pixels_max: int, typed_password: str = ""
) -> tuple[Format, int, bool, bytes]:
    """The fields of a `Document` after its data, which a worker need not send back.

    A short PDF is validated too, to save sending it twice. Only `validate` raises a failure.
    A placeholder is refused here, before any charge. None is long.
    """
    # Here, because the server imports this module to name its functions.
    from pagemeter.documents.placeholders import refuse_placeholder

    password = check_password(data, typed_password)
    format, page_count = count(data, pixels_max, password)
    if format is Format.PDF and page_count <= SHORT_PAGES_MAX:
        refuse_placeholder(Document(data, format, page_count, password=password))
        with suppress(pdfcount.Refusal):
            return format, page_count, bool(pdfcount.read_pages(data, password)), password
    return format, page_count, False, password


def validate(document: Document) -> None:
    """Raise unless the file really holds the pages that it declared."""
    if document.format is not Format.PDF:
        verify_image(document.data, document.format)
        return
    try:
        pdfcount.read_pages(document.data, document.password)
    except pdfcount.Refusal as refusal:
        raise _refused(Code.PAGE_COUNT_MISMATCH, refusal) from None


def _refused(code: Code, refusal: pdfcount.Refusal) -> Problem:
    return Problem(code, cause=str(refusal), reason=refusal.reason.value)
