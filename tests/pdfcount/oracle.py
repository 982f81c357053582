"""What must hold for any bytes at all. Hypothesis and atheris share it."""

import io

import pikepdf

from pdfcount import Refusal, count_pages, read_pages


def outcome(read, data):
    try:
        return read(data)
    except Refusal as refusal:
        return refusal


def check(data):
    """Returns the number of pages walked, or the reason for refusing. Any other error escapes."""
    declared, pages = outcome(count_pages, data), outcome(read_pages, data)
    if isinstance(pages, Refusal):
        assert isinstance(declared, int) or str(declared) == str(pages)
        assert str(pages).isprintable()
        return pages.reason
    assert len(pages) == declared
    assert all(0 < side < float("inf") for page in pages for side in (page.width, page.height))
    assert count_without_repair(data) in (declared, None)
    return declared


def open_strictly(data):
    return pikepdf.open(io.BytesIO(data), attempt_recovery=False, inherit_page_attributes=False)


def count_without_repair(data):
    """qpdf's count, or None if it fails or warns: it drops a page that it cannot parse."""
    try:
        with open_strictly(data) as pdf:
            pages = len(pdf.pages)
            return None if pdf.get_warnings() else pages
    except (pikepdf.PdfError, pikepdf.PasswordError):
        return None
