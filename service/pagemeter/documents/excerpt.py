"""Some of a document's pages, as a file of their own. This runs in a worker."""

import io
from collections.abc import Sequence
from typing import Final

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.images import open_page
from pagemeter.errors import Code, Problem, describe

# Only sets the size of the paper. No frame is scaled.
TIFF_DPI: Final = 200


def excerpt(document: Document, numbers: Sequence[int]) -> Document:
    if document.format is Format.TIFF and document.page_count > 1:
        # Servers differ on whether they read past a TIFF's first frame.
        return Document(_tiff_excerpt(document, numbers), Format.PDF, len(numbers))
    if len(numbers) == document.page_count:
        return document
    return Document(_pdf_excerpt(document, numbers), Format.PDF, len(numbers))


def _pdf_excerpt(document: Document, numbers: Sequence[int]) -> bytes:
    import pypdfium2 as pdfium  # Here, because the server imports this module too.

    from pagemeter.documents.loading import load_page

    saved = io.BytesIO()
    try:
        with pdfium.PdfDocument(document.data) as whole, pdfium.PdfDocument.new() as part:
            if len(whole) != document.page_count:
                raise Problem(Code.PAGE_COUNT_MISMATCH, cause=f"PDFium sees {len(whole)} pages")
            # Importing a page leaves the form behind. Loading it first draws its fields' values.
            for number in numbers:
                load_page(whole, number).close()
            part.import_pages(whole, [number - 1 for number in numbers])
            part.save(saved)
    except pdfium.PdfiumError as error:
        raise Problem(Code.UNREADABLE_DOCUMENT, cause=describe(error)) from None
    return saved.getvalue()


def _tiff_excerpt(document: Document, numbers: Sequence[int]) -> bytes:
    import pypdfium2 as pdfium

    from pagemeter.documents.flattening import flatten

    saved = io.BytesIO()
    with pdfium.PdfDocument.new() as part:
        for number in numbers:
            single = io.BytesIO()
            with open_page(document, number) as frame:
                flat = flatten(frame)
                # Black and white stays so, since a fax would be ten times the size as a JPEG.
                flat = (
                    flat.point(lambda level: 255 * (level > 127), "1")
                    if frame.mode == "1"
                    else flat
                )
                flat.save(single, "PDF", resolution=TIFF_DPI)
            with pdfium.PdfDocument(single.getvalue()) as one:
                part.import_pages(one)
        part.save(saved)
    return saved.getvalue()
