"""Glyphs that share one /ActualText (ISO 32000-1, 14.9.4).

Browsers write a syllable of Hindi this way. PDFium gives all its text to the first glyph's object,
and the others would pass for ink that the layer does not explain.
"""

from collections import defaultdict
from functools import cached_property
from typing import Any

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix, PdfPage, PdfTextObj

from pagemeter.engine.text_layer.handles import address


class ActualTextSpans:
    def __init__(self, page: PdfPage) -> None:
        self._page = page

    def around(self, text_object: Any) -> list[PdfTextObj]:
        """All the objects of this one's span, if it is in one."""
        return self._members[mark] if (mark := _mark(text_object)) else []

    @cached_property
    def _members(self) -> dict[int, list[PdfTextObj]]:
        members = defaultdict(list)
        for text in self._page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT]):
            members[_mark(text.raw)].append(text)
        return members


def form_to_page(member: PdfTextObj) -> PdfMatrix:
    """PDFium places a span's characters in the space of their form XObject, unlike any others."""
    matrix, form = PdfMatrix(), member.container
    while form:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    return matrix


def _mark(text_object: Any) -> int:
    for index in range(pdfium.FPDFPageObj_CountMarks(text_object)):
        mark = pdfium.FPDFPageObj_GetMark(text_object, index)
        if pdfium.FPDFPageObjMark_GetParamValueType(mark, b"ActualText"):
            return address(mark)
    return 0
