"""The text that a PDF's page already has, where OCR has read words."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import closing
from difflib import SequenceMatcher
from typing import Any, Final

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray
from pypdfium2 import PdfMatrix

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.text_layer.normalize import fold
from pagemeter.export.searchable_pdf.overlay import Matrix

# Telling whether text leaves ink takes half the resolution that reading it does.
DOWNSCALE: Final = 2
# OCR misreads a letter or two of a word. A font with a broken encoding gets almost none right.
SAME_WORD_SIMILARITY_MIN: Final = 0.6


class ExistingText:
    """An old OCR layer is text that is marked invisible, or that leaves no ink under new words."""

    def __init__(self, page: PdfPage, new_words: Sequence[Box]) -> None:
        self.to_user_space = _pixels_to_user_space(page)
        self._to_pixels = _inverse(self.to_user_space)
        count, get = pdfium.FPDFPage_CountObjects, pdfium.FPDFPage_GetObject
        children = [get(page.handle, index) for index in range(count(page.handle))]
        objects = list(_text_objects(children, self._to_pixels))
        self.object_count = len(objects)
        self.replaced = frozenset(_hidden(page, objects, new_words))
        kept = {_address(text) for n, (text, _) in enumerate(objects) if n not in self.replaced}
        characters = list(self._characters(page, kept)) if kept else []
        self._texts = [character for character, _ in characters]
        self._centers = np.array([center for _, center in characters]).reshape(-1, 2)

    def spells(self, word: str, box: RotatedBox) -> bool:
        """Whether text that stays on the page gives this word here. A number must be exact."""
        dx, dy = (self._centers - (box.x, box.y)).T
        cos, sin = np.cos(box.angle), np.sin(box.angle)
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        inside = np.flatnonzero((abs(along) <= box.length / 2) & (abs(across) <= box.height / 2))
        if not inside.size:
            return False
        there = "".join(self._texts[index] for index in inside[along[inside].argsort()])
        if not any(character.isalpha() for character in word):
            return _digits(word) == _digits(there)
        similarity = SequenceMatcher(None, fold(there), fold(word), autojunk=False).ratio()
        return similarity >= SAME_WORD_SIMILARITY_MIN

    def _characters(
        self, page: PdfPage, objects: set[int | None]
    ) -> Iterator[tuple[str, tuple[float, float]]]:
        with closing(page.handle.get_textpage()) as text:
            for index in range(text.count_chars()):
                character = chr(min(pdfium.FPDFText_GetUnicode(text, index), 0x10FFFF))
                source = _address(pdfium.FPDFText_GetTextObject(text, index))
                if source in objects and not character.isspace():
                    left, bottom, right, top = text.get_charbox(index)
                    center = self._to_pixels.on_point((left + right) / 2, (bottom + top) / 2)
                    yield character, center


def _digits(text: str) -> list[str]:
    return [character for character in text if character.isdecimal()]


def _pixels_to_user_space(page: PdfPage) -> Matrix:
    """PDFium's own mapping, and so true for any rotation and crop box."""

    def point(column: int, row: int) -> NDArray[np.float64]:
        x, y = ctypes.c_double(), ctypes.c_double()
        pdfium.FPDF_DeviceToPage(page.handle, 0, 0, page.width, page.height, 0, column, row, x, y)
        return np.array([x.value, y.value])

    e, f = origin = point(0, 0)
    a, b = (point(page.width, 0) - origin) / page.width
    c, d = (point(0, page.height) - origin) / page.height
    return a, b, c, d, e, f


def _inverse(matrix: Matrix) -> PdfMatrix:
    square = np.column_stack([np.reshape(matrix, (3, 2)), (0, 0, 1)])
    return PdfMatrix(*np.linalg.inv(square)[:, :2].ravel().tolist())


def _text_objects(objects: Sequence[Any], to_pixels: PdfMatrix) -> Iterator[tuple[Any, Box]]:
    """In the order of painting, each with its box in pixels."""
    for each in objects:
        kind = pdfium.FPDFPageObj_GetType(each)
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            edges = [ctypes.c_float() for _ in range(4)]
            pdfium.FPDFPageObj_GetBounds(each, *edges)
            yield each, Box(*to_pixels.on_rect(*(edge.value for edge in edges)))
        elif kind == pdfium.FPDF_PAGEOBJ_FORM:
            pdfium.FPDFPageObj_GetMatrix(each, matrix := pdfium.FS_MATRIX())
            count = pdfium.FPDFFormObj_CountObjects(each)
            children = [pdfium.FPDFFormObj_GetObject(each, index) for index in range(count)]
            yield from _text_objects(children, PdfMatrix.from_raw(matrix).multiply(to_pixels))


def _hidden(
    page: PdfPage, objects: Sequence[tuple[Any, Box]], new_words: Sequence[Box]
) -> Iterator[int]:
    left, top, right, bottom = np.array(new_words).T
    suspects = {}
    for index, (text, box) in enumerate(objects):
        mode = pdfium.FPDFTextObj_GetTextRenderMode(text)
        if mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE:
            yield index
        elif mode < pdfium.FPDF_TEXTRENDERMODE_INVISIBLE and np.any(  # Later modes also clip.
            (left < box.right) & (box.left < right) & (top < box.bottom) & (box.top < bottom)
        ):
            suspects[index] = text, box
    if suspects:
        ink = _ink(page, [text for text, _ in suspects.values()])
        for index, (_, box) in suspects.items():
            if not ink[box.scaled(1 / DOWNSCALE).padded(1, 1).slices].any():
                yield index


def _ink(page: PdfPage, texts: Sequence[Any]) -> NDArray[np.bool_]:
    """The pixels that these objects change. An annotation hides nothing: it can be moved."""

    def render() -> Any:
        scale = page.width / page.handle.get_width() / DOWNSCALE
        with closing(page.handle.render(scale, draw_annots=False, may_draw_forms=False)) as bitmap:
            return bitmap.to_numpy()

    whole = render()
    for text in texts:
        pdfium.FPDFPageObj_SetIsActive(text, False)
    changed: NDArray[np.bool_] = whole != render()
    for text in texts:
        pdfium.FPDFPageObj_SetIsActive(text, True)
    return changed


def _address(handle: Any) -> int | None:
    return ctypes.cast(handle, ctypes.c_void_p).value
