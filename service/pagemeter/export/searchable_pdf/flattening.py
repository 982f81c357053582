"""Replaces a page that holds text under a bar with a picture of it, as a proper redaction would."""

import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np
import pypdfium2.raw as pdfium
from pikepdf import Dictionary, Matrix, Name, Pdf

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import REDACTED, Word
from pagemeter.documents import pdf as rendering
from pagemeter.engine.redactions import FULL_BLOCK
from pagemeter.engine.text_layer.glyphs import extract_glyphs
from pagemeter.engine.text_layer.transform import PageTransform
from pagemeter.engine.text_layer.visibility import judge_visibility
from pagemeter.export.searchable_pdf.existing_text import annotations
from pagemeter.export.searchable_pdf.overlay import Overlay


def holds_redacted_text(page: rendering.PdfPage, words: Sequence[Word]) -> bool:
    """`words` are all that were read. OCR alone cannot tell that a black cell hides any."""
    bars = [word.box.bounds for word in words if word.text == REDACTED]
    if bars and _has_text_under(page, bars):
        return True
    if any(word.font for word in words) or not (glyphs := extract_glyphs(page)):
        return False
    return bool(judge_visibility(page, glyphs, []).redactions)


def _has_text_under(page: rendering.PdfPage, bars: Sequence[Box]) -> bool:
    """Characters count, visible or not, and so do annotations, such as a field or a link."""
    text = page.text
    codes = enumerate(pdfium.FPDFText_GetUnicode(text, n) for n in range(text.count_chars()))
    characters = [text.get_charbox(n) for n, code in codes if 32 < code != ord(FULL_BLOCK)]
    left, top, right, bottom = PageTransform(page).bounds(np.reshape(characters, (-1, 4))).T
    x, y = (left + right) / 2, (top + bottom) / 2
    if any(((b.left < x) & (x < b.right) & (b.top < y) & (y < b.bottom)).any() for b in bars):
        return True
    return any(box.overlaps(bar) for _, box in annotations(page) for bar in bars)


def flatten_pages(pdf: Pdf, document: Document, overlays: Mapping[int, bytes | None]) -> list[int]:
    """Returns the numbers of the pages whose overlays asked for it."""
    parsed = ((n, Overlay.unpack(stored)) for n, stored in overlays.items() if stored)
    matrices = {number: overlay.matrix for number, overlay in parsed if overlay.is_flattened}
    if not matrices:
        return []
    with closing(rendering.Pdf(document)) as source:
        for number, to_user_space in matrices.items():
            with source.page(number) as shown:
                pixels = shown.render()
            height, width = pixels.shape[:2]
            picture = pdf.make_stream(
                zlib.compress(pixels[..., ::-1].tobytes()),
                Subtype=Name.Image,
                Width=width,
                Height=height,
                ColorSpace=Name.DeviceRGB,
                BitsPerComponent=8,
                Filter=Name.FlateDecode,
            )
            placement = Matrix(width, 0, 0, -height, 0, height) @ Matrix(*to_user_space)
            page = pdf.pages[number - 1]
            page.Contents = pdf.make_stream(b"q %b cm /Page Do Q" % placement.encode())
            page.Resources = Dictionary(XObject=Dictionary(Page=picture))
            page.Annots = []
    return list(matrices)
