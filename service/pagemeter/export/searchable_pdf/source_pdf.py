"""Prepares the caller's PDF for writing."""

import io
import secrets
from collections.abc import Iterable
from dataclasses import replace

import pikepdf
import pypdfium2 as pdfium
from pikepdf import Dictionary, Encryption, Name, Pdf

from pagemeter.datamodel.document import Document


def repair(document: Document) -> Document:
    """The same objects as PDFium finds them, in a well-formed file."""
    with pdfium.PdfDocument(document.data) as pdf:
        pdf.save(saved := io.BytesIO())
    return replace(document, data=saved.getvalue())


def select_pages(whole: Pdf, numbers: Iterable[int]) -> Pdf:
    part = pikepdf.new()
    part.add_pages_from(whole, [number - 1 for number in numbers], outlines="ignore")
    intents = whole.Root.get(Name.OutputIntents)  # They decide how colors are shown.
    if isinstance(intents, pikepdf.Array):
        part.Root.OutputIntents = part.copy_foreign(whole.make_indirect(intents))
    return part


def same_permissions(pdf: Pdf) -> Encryption:
    """The owner's password is unknown here, so the new file gets one that nobody knows."""
    return Encryption(owner=secrets.token_hex(16), allow=pdf.allow)


def remove_signatures(pdf: Pdf) -> None:
    """No signature holds for a rewritten file, and a viewer would report it as tampered with.

    Each signature's field and its appearance stay.
    """
    for key in (Name.Perms, Name.DSS):
        if key in pdf.Root:
            del pdf.Root[key]
    form = pdf.Root.get(Name.AcroForm)
    if not isinstance(form, Dictionary):
        return
    if Name.SigFlags in form:
        del form.SigFlags
    for field in pdf.objects:
        value = field.get(Name.V) if isinstance(field, Dictionary) else None
        if isinstance(value, Dictionary) and Name.ByteRange in value:
            del field.V
