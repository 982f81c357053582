"""Opens a page's annotations, and leaves some of them out of its rendering."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pypdfium2.raw as pdfium

from pagemeter.documents.pdf import PdfPage


@contextmanager
def open_annotation(page: PdfPage, index: int) -> Iterator[Any]:
    annotation = pdfium.FPDFPage_GetAnnot(page.handle, index)
    try:
        yield annotation
    finally:
        pdfium.FPDFPage_CloseAnnot(annotation)


@contextmanager
def hidden_annotations(page: PdfPage, indexes: Iterable[int]) -> Iterator[None]:
    """Leaves these out of whatever is rendered in the block."""
    with ExitStack() as stack:
        for index in indexes:
            annotation = stack.enter_context(open_annotation(page, index))
            flags = pdfium.FPDFAnnot_GetFlags(annotation)
            stack.callback(pdfium.FPDFAnnot_SetFlags, annotation, flags)
            pdfium.FPDFAnnot_SetFlags(annotation, flags | pdfium.FPDF_ANNOT_FLAG_HIDDEN)
        yield


def note_icons(page: PdfPage) -> Iterator[int]:
    """A comment's icon is no print, and is not meant to hide the words that it lies on."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.handle)):
        with open_annotation(page, index) as annotation:
            if pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_TEXT:
                yield index
