"""The one place where PDFium and qpdf open a caller's PDF. This runs in a worker.

Each library is imported where it is used, because most workers need only one of them.
"""

import io
from typing import TYPE_CHECKING, Any

from pagemeter.datamodel.document import Document

if TYPE_CHECKING:
    import pikepdf
    import pypdfium2 as pdfium


def open_in_pdfium(document: Document) -> "pdfium.PdfDocument":
    import pypdfium2 as pdfium

    # pypdfium2's own constructor can pass a password only as UTF-8.
    handle = pdfium.raw.FPDF_LoadMemDocument64(document.data, len(document.data), document.password)
    if pdfium.raw.FPDF_GetPageCount(handle) < 1:
        code = pdfium.raw.FPDF_GetLastError()
        pdfium.raw.FPDF_CloseDocument(handle)
        raise pdfium.PdfiumError("PDFium cannot open the file", err_code=code)
    pdf = pdfium.PdfDocument(handle)
    pdf.source = document.data  # PDFium reads these bytes for as long as the file is open.
    return pdf


def open_in_qpdf(document: Document, **options: Any) -> "pikepdf.Pdf":
    """`options` are those of `pikepdf.open`."""
    import pikepdf

    return pikepdf.open(io.BytesIO(document.data), password=document.password, **options)
