"""The stages of writing a searchable PDF."""

import io
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Final

import pikepdf
from pikepdf import Matrix, Pdf, Rectangle, StreamDecodeLevel
from pypdfium2 import PdfiumError

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.sizes import format_size
from pagemeter.documents.opening import open_in_qpdf
from pagemeter.documents.subset import copy_pages
from pagemeter.errors import Code, Problem, describe
from pagemeter.export.searchable_pdf.content import draw_words
from pagemeter.export.searchable_pdf.flattening import flatten_pages
from pagemeter.export.searchable_pdf.font import GlyphlessFont
from pagemeter.export.searchable_pdf.image_pages import add_image_page
from pagemeter.export.searchable_pdf.overlay import Overlay
from pagemeter.export.searchable_pdf.source_pdf import (
    empty_with_same_encryption,
    remove_signatures,
    repair,
)
from pagemeter.export.searchable_pdf.strip_text import strip_text

_QPDF_ERRORS: Final = (pikepdf.PdfError, pikepdf.PasswordError, pikepdf.QpdfRuntimeError)


def write(document: Document, overlays: Mapping[int, bytes | None], bytes_max: int) -> bytes:
    if document.format is Format.PDF:
        data = _from_pdf(document, overlays)
    else:
        data = _from_images(document, overlays, bytes_max)
    _check_size(len(data), bytes_max)
    return data


def _from_pdf(document: Document, overlays: Mapping[int, bytes | None]) -> bytes:
    if len(overlays) == document.page_count and not any(overlays.values()):
        return document.data  # It is searchable already, and so even keeps its signatures.
    with suppress(*_QPDF_ERRORS):
        return _rewrite(document, overlays, is_repaired=False) or document.data
    # qpdf and PDFium repair a damaged file differently, and the pages were read with PDFium.
    try:
        return _rewrite(repair(document), overlays, is_repaired=True) or document.data
    except (*_QPDF_ERRORS, PdfiumError) as error:
        raise Problem(Code.UNREADABLE_DOCUMENT, cause=describe(error)) from None


def _rewrite(
    document: Document, overlays: Mapping[int, bytes | None], *, is_repaired: bool
) -> bytes | None:
    """None means that the little text to add is not worth the file's signatures."""
    with open_in_qpdf(document) as whole:
        if len(whole.pages) != document.page_count:
            raise pikepdf.PdfError("qpdf sees another number of pages")
        flattened = flatten_pages(whole, document, overlays)
        # Tags, bookmarks and the form may repeat what a bar covers. A copy leaves them out.
        is_whole = len(overlays) == document.page_count and not flattened
        if remove_signatures(whole) and is_whole and not any(map(_is_needed, overlays.values())):
            return None
        pdf = whole
        if not is_whole:
            into = empty_with_same_encryption(document) if whole.is_encrypted else None
            pdf = copy_pages(whole, list(overlays), into)
        if _add_text(pdf, overlays.values(), is_image=False):
            pdf.remove_unreferenced_resources()
        data = _save(pdf)
        if whole.get_warnings() and not is_repaired:  # qpdf reads most objects only as it saves.
            raise pikepdf.PdfError("the file is damaged")
        return data


def _is_needed(stored: bytes | None) -> bool:
    return stored is not None and Overlay.unpack(stored).is_needed


def _from_images(document: Document, overlays: Mapping[int, bytes | None], bytes_max: int) -> bytes:
    with pikepdf.new() as pdf, ExitStack() as sources:
        size_bytes = 0
        for number in overlays:
            size_bytes += add_image_page(pdf, document, number, sources)
            _check_size(size_bytes, bytes_max)
        _add_text(pdf, overlays.values(), is_image=True)
        return _save(pdf)


def _add_text(pdf: Pdf, overlays: Iterable[bytes | None], *, is_image: bool) -> bool:
    """Return whether any old text was replaced."""
    font, has_stripped = GlyphlessFont(pdf), False
    for page, stored in zip(pdf.pages, overlays, strict=True):
        if stored is None:
            continue
        overlay, placement = Overlay.unpack(stored), Matrix()
        if is_image:
            box = Rectangle(page.mediabox)
            placement = placement.scaled(box.width, box.height)
        if overlay.replaced:
            strip_text(pdf, page, overlay)
            has_stripped = True
        draw_words(pdf, page, overlay, font, placement)
    font.embed()
    return has_stripped


def _save(pdf: Pdf) -> bytes:
    pdf.save(
        saved := io.BytesIO(),
        min_version="1.5",  # For JPEG 2000, 16-bit images and layers.
        fix_metadata_version=False,
        encryption=pdf.is_encrypted,
        # pikepdf takes no level with encryption. Its default changes only lossless filters.
        stream_decode_level=None if pdf.is_encrypted else StreamDecodeLevel.none,
    )
    return saved.getvalue()


def _check_size(size_bytes: int, bytes_max: int) -> None:
    if size_bytes > bytes_max:
        detail = f"The searchable PDF would be over {format_size(bytes_max)}. Ask for fewer pages."
        raise Problem(Code.DOCUMENT_TOO_LARGE, detail)
