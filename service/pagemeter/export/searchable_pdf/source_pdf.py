"""Prepares the caller's PDF for writing."""

import io
import secrets
from dataclasses import replace

import pypdfium2 as pdfium
from pikepdf import Dictionary, Encryption, Name, Pdf

from pagemeter.datamodel.document import Document


def repair(document: Document) -> Document:
    """The same objects as PDFium finds them, in a well-formed file."""
    with pdfium.PdfDocument(document.data) as pdf:
        pdf.save(saved := io.BytesIO())
    return replace(document, data=saved.getvalue())


def same_permissions(pdf: Pdf) -> Encryption:
    """The owner's password is unknown here, so the new file gets one that nobody knows."""
    return Encryption(owner=secrets.token_hex(16), allow=pdf.allow)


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
