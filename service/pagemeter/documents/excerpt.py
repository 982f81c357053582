"""Some of a document's pages, as a file of their own. This runs in a worker."""

import io
from collections.abc import Sequence

from pagemeter.documents.document import Document, Format
from pagemeter.errors import Code, Problem, describe


def excerpt(document: Document, numbers: Sequence[int]) -> Document:
    if len(numbers) == document.page_count:
        return document
    return Document(_pdf_excerpt(document, numbers), Format.PDF, len(numbers))


def _pdf_excerpt(document: Document, numbers: Sequence[int]) -> bytes:
    import pypdfium2 as pdfium  # Here, because the server imports this module too.

    saved = io.BytesIO()
    try:
        with pdfium.PdfDocument(document.data) as whole, pdfium.PdfDocument.new() as part:
            if len(whole) != document.page_count:
                raise Problem(Code.PAGE_COUNT_MISMATCH, cause=f"PDFium sees {len(whole)} pages")
            # A form does not come along with its pages. Loading each draws its fields' values.
            whole.init_forms()
            for number in numbers:
                whole[number - 1].close()
            part.import_pages(whole, [number - 1 for number in numbers])
            part.save(saved)
    except pdfium.PdfiumError as error:
        raise Problem(Code.UNREADABLE_DOCUMENT, cause=describe(error)) from None
    return saved.getvalue()
