"""The text that a PDF's page already has, where OCR has read words."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import closing
from difflib import SequenceMatcher
from typing import Any, Final, NamedTuple

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray
from pypdfium2 import PdfMatrix

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.text_layer import handles
from pagemeter.engine.text_layer.annotations import open_annotation
from pagemeter.engine.text_layer.normalize import fold
from pagemeter.export.searchable_pdf.overlay import Matrix

# Half of the reading resolution is enough to see whether text is visible.
DOWNSCALE: Final = 2
# OCR misreads a letter or two of a word. A font with a broken encoding gets almost none right.
SAME_WORD_SIMILARITY_MIN: Final = 0.6

# These draw print of their own. Others, such as a highlight, lie over the page's.
_PRINTING_ANNOTATIONS: Final = (
    pdfium.FPDF_ANNOT_WIDGET,
    pdfium.FPDF_ANNOT_FREETEXT,
    pdfium.FPDF_ANNOT_STAMP,
)


class Character(NamedTuple):
    text: str
    box: Box
    source: int
    """Its text object's place in the order of painting."""
    starts_word: bool


class _TextObject(NamedTuple):
    handle: Any
    box: Box
    is_tagged: bool


class ExistingText:
    """An old OCR layer is text that is marked invisible, or that leaves no ink under new words.

    It is replaced, unless it is tagged: a screen reader gets a tagged page's text from its tags.
    """

    def __init__(self, page: PdfPage, new_words: Sequence[Box]) -> None:
        self.to_user_space = pixels_to_user_space(page)
        to_pixels = _inverse(self.to_user_space)
        count, get = pdfium.FPDFPage_CountObjects, pdfium.FPDFPage_GetObject
        children = [get(page.handle, index) for index in range(count(page.handle))]
        objects = list(_text_objects(children, to_pixels, is_in_tag=False))
        self.object_count = len(objects)
        self.annotations = [box for kind, box in annotations(page) if kind in _PRINTING_ANNOTATIONS]
        hidden = set(_hidden(page, objects, new_words))
        self.replaced = frozenset(index for index in hidden if not objects[index].is_tagged)
        characters = list(_characters(page, objects, to_pixels)) if objects else []
        self.replaced_characters = [each for each in characters if each.source in self.replaced]
        kept = [each for each in characters if each.source not in self.replaced]
        self._texts = [each.text for each in kept]
        self._centers = np.array([(each.box.x, each.box.y) for each in kept]).reshape(-1, 2)
        self._is_hidden = np.array([each.source in hidden for each in kept], bool)

    def spells(self, word: str, box: RotatedBox) -> bool:
        """Whether text that stays on the page gives this word here. A number must be exact."""
        dx, dy = (self._centers - (box.x, box.y)).T
        cos, sin = np.cos(box.angle), np.sin(box.angle)
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        on_line = abs(across) <= box.height / 2

        def text_at(places: NDArray[np.bool_]) -> str:
            found = np.flatnonzero(places)
            return "".join(self._texts[index] for index in found[along[found].argsort()])

        # An old layer is in another font than the print, so its words drift along the line.
        old_line = text_at(on_line & self._is_hidden)
        if word.casefold() in old_line.casefold():
            return True
        if not (there := text_at(on_line & ~self._is_hidden & (abs(along) <= box.length / 2))):
            return False
        if not any(character.isalpha() for character in word):
            return _digits(word) == _digits(there)
        similarity = SequenceMatcher(None, fold(there), fold(word), autojunk=False).ratio()
        return similarity >= SAME_WORD_SIMILARITY_MIN


def _characters(
    page: PdfPage, objects: Sequence[_TextObject], to_pixels: PdfMatrix
) -> Iterator[Character]:
    places = {handles.address(each.handle): index for index, each in enumerate(objects)}
    with closing(page.handle.get_textpage()) as text:
        starts_word = True
        for index in range(text.count_chars()):
            character = chr(min(pdfium.FPDFText_GetUnicode(text, index), 0x10FFFF))
            source = places.get(handles.address(pdfium.FPDFText_GetTextObject(text, index)))
            if source is not None and not character.isspace():
                box = Box(*to_pixels.on_rect(*text.get_charbox(index)))
                yield Character(character, box, source, starts_word)
            starts_word = source is None or character.isspace()


def annotations(page: PdfPage) -> Iterator[tuple[int, Box]]:
    """The subtype of each, and its box in pixels."""
    to_pixels = _inverse(pixels_to_user_space(page))
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.handle)):
        with open_annotation(page, index) as annotation:
            subtype = pdfium.FPDFAnnot_GetSubtype(annotation)
            pdfium.FPDFAnnot_GetRect(annotation, rect := pdfium.FS_RECTF())
        yield subtype, Box(*to_pixels.on_rect(rect.left, rect.bottom, rect.right, rect.top))


def _digits(text: str) -> list[str]:
    return [character for character in text if character.isdecimal()]


def pixels_to_user_space(page: PdfPage) -> Matrix:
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


def _text_objects(
    objects: Sequence[Any], to_pixels: PdfMatrix, is_in_tag: bool
) -> Iterator[_TextObject]:
    """In the order of painting, each with its box in pixels."""
    for each in objects:
        kind = pdfium.FPDFPageObj_GetType(each)
        is_tagged = is_in_tag or pdfium.FPDFPageObj_GetMarkedContentID(each) >= 0
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            edges = [ctypes.c_float() for _ in range(4)]
            pdfium.FPDFPageObj_GetBounds(each, *edges)
            box = Box(*to_pixels.on_rect(*(edge.value for edge in edges)))
            yield _TextObject(each, box, is_tagged)
        elif kind == pdfium.FPDF_PAGEOBJ_FORM:
            pdfium.FPDFPageObj_GetMatrix(each, matrix := pdfium.FS_MATRIX())
            count = pdfium.FPDFFormObj_CountObjects(each)
            children = [pdfium.FPDFFormObj_GetObject(each, index) for index in range(count)]
            inner = PdfMatrix.from_raw(matrix).multiply(to_pixels)
            yield from _text_objects(children, inner, is_tagged)


def _hidden(
    page: PdfPage, objects: Sequence[_TextObject], new_words: Sequence[Box]
) -> Iterator[int]:
    left, top, right, bottom = np.array(new_words).T
    suspects = {}
    for index, (text, box, _) in enumerate(objects):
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
    with handles.hidden(map(handles.address, texts)):
        changed: NDArray[np.bool_] = whole != render()
    return changed
