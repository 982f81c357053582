"""The stages of writing a searchable PDF."""

import io
from collections.abc import Iterable, Mapping
from contextlib import ExitStack

import pikepdf
from pikepdf import Encryption, Matrix, Pdf, Rectangle, StreamDecodeLevel

from pagemeter.datamodel.document import Document, Format
from pagemeter.errors import Code, Problem, describe
from pagemeter.export.searchable_pdf.content import draw_words
from pagemeter.export.searchable_pdf.font import GlyphlessFont
from pagemeter.export.searchable_pdf.image_pages import add_image_page
from pagemeter.export.searchable_pdf.overlay import Overlay
from pagemeter.export.searchable_pdf.source_pdf import open_pages
from pagemeter.export.searchable_pdf.strip_text import strip_text


def write(document: Document, overlays: Mapping[int, str | None], bytes_max: int) -> bytes:
    with ExitStack() as stack:
        if document.format is Format.PDF:
            data = _from_pdf(document, overlays, stack)
        else:
            data = _from_images(document, overlays, bytes_max, stack)
    _check_size(len(data), bytes_max)
    return data


def _from_pdf(document: Document, overlays: Mapping[int, str | None], stack: ExitStack) -> bytes:
    is_whole = len(overlays) == document.page_count
    if is_whole and not any(overlays.values()):
        return document.data  # It is searchable already, and so even keeps its signatures.
    try:
        pdf, encryption = open_pages(document, list(overlays), stack)
        has_stripped = _add_text(pdf, overlays.values(), is_image=False)
        if has_stripped or not is_whole:
            pdf.remove_unreferenced_resources()
        return _save(pdf, encryption)
    except (pikepdf.PdfError, pikepdf.PasswordError) as error:
        raise Problem(Code.UNREADABLE_DOCUMENT, cause=describe(error)) from None


def _from_images(
    document: Document, overlays: Mapping[int, str | None], bytes_max: int, stack: ExitStack
) -> bytes:
    pdf, size_bytes = stack.enter_context(pikepdf.new()), 0
    for number in overlays:
        size_bytes += add_image_page(pdf, document, number, stack)
        _check_size(size_bytes, bytes_max)
    _add_text(pdf, overlays.values(), is_image=True)
    return _save(pdf, encryption=False)


def _add_text(pdf: Pdf, overlays: Iterable[str | None], *, is_image: bool) -> bool:
    """Return whether any old text was replaced."""
    font, has_stripped = GlyphlessFont(pdf), False
    for page, stored in zip(pdf.pages, overlays, strict=True):
        if stored is None:
            continue
        overlay, placement = Overlay.model_validate_json(stored), Matrix()
        if is_image:
            box = Rectangle(page.mediabox)
            placement = placement.scaled(box.width, box.height)
        if overlay.replaced:
            strip_text(pdf, page, overlay)
            has_stripped = True
        draw_words(pdf, page, overlay, font, placement)
    font.embed()
    return has_stripped


def _save(pdf: Pdf, encryption: Encryption | bool) -> bytes:
    pdf.save(
        saved := io.BytesIO(),
        min_version="1.5",  # For JPEG 2000, 16-bit images and layers.
        fix_metadata_version=False,
        encryption=encryption,
        # pikepdf takes no level with encryption. Its default changes only lossless filters.
        stream_decode_level=None if encryption else StreamDecodeLevel.none,
    )
    return saved.getvalue()


def _check_size(size_bytes: int, bytes_max: int) -> None:
    if size_bytes > bytes_max:
        detail = f"The searchable PDF would be over {bytes_max:,} bytes. Ask for fewer pages."
        raise Problem(Code.DOCUMENT_TOO_LARGE, detail)
