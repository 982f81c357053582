"""Loads a page in PDFium, with its form's values. This runs in a worker."""

from typing import Final

import pypdfium2 as pdfium

from pagemeter.process_pool.budget import cpu_budget

# A large map takes a few seconds. A form whose fields share their /Kids takes hours.
LOAD_CPU_SECONDS_MAX: Final = 15


def load_page(pdf: pdfium.PdfDocument, number: int) -> pdfium.PdfPage:
    """No other page may be open. The form is loaded only for a page that shows a field."""
    with cpu_budget(LOAD_CPU_SECONDS_MAX):
        page = pdf[number - 1]
        if pdf.formenv or not _has_field(page):
            return page
        page.close()
        pdf.init_forms()  # Before the page loads, or filled-in values are not drawn.
        return pdf[number - 1]


def _has_field(page: pdfium.PdfPage) -> bool:
    for index in range(pdfium.raw.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.raw.FPDFPage_GetAnnot(page, index)
        subtype = pdfium.raw.FPDFAnnot_GetSubtype(annotation)
        pdfium.raw.FPDFPage_CloseAnnot(annotation)
        if subtype == pdfium.raw.FPDF_ANNOT_WIDGET:
            return True
    return False
