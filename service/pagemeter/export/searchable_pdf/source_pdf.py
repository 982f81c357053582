"""Opens the selected pages of the caller's PDF for writing."""

import io
import secrets
from collections.abc import Sequence
from contextlib import ExitStack

import pikepdf
from pikepdf import Dictionary, Encryption, Name, Pdf

from pagemeter.datamodel.document import Document
from pagemeter.errors import Code, Problem


def open_pages(
    document: Document, numbers: Sequence[int], stack: ExitStack
) -> tuple[Pdf, Encryption | bool]:
    """Also return the encryption that keeps the file's permissions."""
    whole = stack.enter_context(pikepdf.open(io.BytesIO(document.data)))
    if len(whole.pages) != document.page_count:
        raise Problem(Code.PAGE_COUNT_MISMATCH, cause=f"qpdf sees {len(whole.pages)} pages")
    _remove_signatures(whole)
    if len(numbers) == document.page_count:
        return whole, whole.is_encrypted
    part = stack.enter_context(pikepdf.new())
    part.add_pages_from(whole, [number - 1 for number in numbers], outlines="ignore")
    if Name.OutputIntents in whole.Root:  # They decide how colors are shown.
        intents = whole.make_indirect(whole.Root.OutputIntents)
        part.Root.OutputIntents = part.copy_foreign(intents)
    # The owner's password is unknown here, so the excerpt gets one that nobody knows.
    return part, whole.is_encrypted and Encryption(owner=secrets.token_hex(16), allow=whole.allow)


def _remove_signatures(pdf: Pdf) -> None:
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
