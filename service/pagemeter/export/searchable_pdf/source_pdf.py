"""Prepares the caller's PDF for writing."""

import io
from dataclasses import replace

from pikepdf import Dictionary, Name, Pdf
from pypdfium2 import PdfiumError, raw

from pagemeter.datamodel.document import Document
from pagemeter.documents.opening import open_in_pdfium, open_in_qpdf
from pagemeter.documents.subset.objects import keep_only


def repair(document: Document) -> Document:
    """The same objects as PDFium finds them, in a well-formed file."""
    with open_in_pdfium(document) as pdf:
        revision = raw.FPDF_GetSecurityHandlerRevision(pdf)
        pdf.save(saved := io.BytesIO())
    repaired = replace(document, data=saved.getvalue())
    # PDFium can misnumber an /Encrypt that stood in the trailer, and no page could then be shown.
    with open_in_pdfium(repaired) as pdf:
        if raw.FPDF_GetSecurityHandlerRevision(pdf) != revision:
            raise PdfiumError("the repair lost the file's encryption")
    return repaired


def empty_with_same_encryption(document: Document) -> Pdf:
    """A file with no pages that has the document's passwords and permissions.

    At most one password is known here, so the document's own keys must be kept. It is opened again
    and given a new catalog, and qpdf saves only the objects that the trailer still leads to.
    """
    pdf = open_in_qpdf(document, inherit_page_attributes=False)
    keep_only(pdf.trailer, ("/Encrypt", "/ID", "/Size"))
    pages = pdf.make_indirect(Dictionary(Type=Name.Pages, Kids=[], Count=0))
    pdf.trailer.Root = pdf.make_indirect(Dictionary(Type=Name.Catalog, Pages=pages))
    return pdf


def remove_signatures(pdf: Pdf) -> bool:
    """No signature holds for a rewritten file, and a viewer would report it as tampered with.

    Each signature's field and its appearance stay. Return whether there was one.
    """
    is_signed = Name.Perms in pdf.Root
    for key in (Name.Perms, Name.DSS):
        if key in pdf.Root:
            del pdf.Root[key]
    form = pdf.Root.get(Name.AcroForm)
    if not isinstance(form, Dictionary):
        return is_signed
    if Name.SigFlags in form:
        del form.SigFlags
    for field in pdf.objects:
        value = field.get(Name.V) if isinstance(field, Dictionary) else None
        if isinstance(value, Dictionary) and Name.ByteRange in value:
            del field.V
            is_signed = True
    return is_signed
