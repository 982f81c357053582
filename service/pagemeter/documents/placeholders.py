"""Refuses a PDF whose pages only stand in for its real content. This runs in a worker."""

import re
from contextlib import suppress
from typing import Final

import pikepdf

from pagemeter.datamodel.document import Document
from pagemeter.documents.opening import open_in_qpdf
from pagemeter.errors import Code, Problem

# A placeholder's catalog has one of two keys. Only an escape in a name can hide it from a search,
# or an object stream, which needs a cross-reference stream.
_MAY_BE_PLACEHOLDER: Final = re.compile(rb"/(?:NeedsRendering|Collection|XRef|[A-Za-z]*+#)")


def refuse_placeholder(document: Document) -> None:
    if not _MAY_BE_PLACEHOLDER.search(document.data):
        return
    # What qpdf cannot parse shows no sign of being a placeholder, and PDFium may yet read it.
    with (
        suppress(pikepdf.PdfError, pikepdf.PasswordError),
        open_in_qpdf(document, attempt_recovery=False, inherit_page_attributes=False) as pdf,
    ):
        if _is_dynamic_xfa(pdf.Root):
            raise Problem(
                Code.UNREADABLE_DOCUMENT,
                "The PDF is a dynamic XFA form, and its pages hold only a placeholder. "
                "Open it in Adobe Acrobat Reader, print it to a new PDF, and send that.",
                cause="dynamic XFA form",
            )
        if _is_portfolio(pdf.Root):
            raise Problem(
                Code.UNREADABLE_DOCUMENT,
                "The PDF is a portfolio, and its pages hold only a cover. "
                "Save the files inside it, and send each of them.",
                cause="portfolio",
            )


def _is_dynamic_xfa(catalog: pikepdf.Object) -> bool:
    """A form with real pages repeats its fields as PDF fields. A dynamic one only signatures."""
    has_xfa = _entry(catalog, "/AcroForm", "/XFA") is not None
    if not has_xfa or _entry(catalog, "/NeedsRendering") is not True:
        return False
    fields = _entry(catalog, "/AcroForm", "/Fields")
    return not isinstance(fields, pikepdf.Array) or all(
        _entry(field, "/FT") == "/Sig" for field in fields.as_list()
    )


def _is_portfolio(catalog: pikepdf.Object) -> bool:
    files = _entry(catalog, "/Names", "/EmbeddedFiles")
    has_files = any(isinstance(_entry(files, key), pikepdf.Array) for key in ("/Names", "/Kids"))
    return has_files and isinstance(_entry(catalog, "/Collection"), pikepdf.Dictionary)


def _entry(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, pikepdf.Dictionary) else None
    return value
