"""The words of a page's text layer, placed in the pixels of the page as a viewer shows it."""

import ctypes
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Final, TypeAlias

import pypdfium2.raw as pdfium

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.text_layer.actual_text import Spans, address
from pagemeter.engine.text_layer.normalize import RIGHT_TO_LEFT, UNKNOWN, spell

# Ten times a page of small print. More is a drawing made of letters, and is left to OCR.
CHARACTERS_MAX: Final = 100_000
# A wider gap, in line heights, is between cells or columns. A space is about a quarter.
GAP_HEIGHTS_MAX: Final = 0.7
# PDFium adds a space after a superscript, and inside a span. A true one is wider than this.
SPACE_HEIGHTS_MIN: Final = 0.1

Handle: TypeAlias = int
"""The address of one of PDFium's objects."""

_INVISIBLE_MODES: Final = (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)
_LINE_END_HYPHEN: Final = (0x02, 0xAD, 0xFFFE)

# The same function, but giving a plain address, which can be compared and hashed.
_object_of: Final = ctypes.cast(
    pdfium.FPDFText_GetTextObject, ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p, ctypes.c_int)
)


@dataclass(frozen=True, eq=False, slots=True)
class Word:
    """Characters in one font, with no space or gap between them."""

    text: str
    strip: RotatedBox
    font: Handle
    objects: set[Handle]
    """The text objects that draw it."""
    spaced: bool
    """Whether a space comes before it."""


@dataclass(slots=True)
class _Draft:
    """A word so far. Its edges are in the page's own space."""

    characters: list[str]
    left: float
    bottom: float
    right: float
    top: float
    font: Handle
    direction: float
    objects: set[Handle]
    spaced: bool
    leftward: list[tuple[float, float]] = field(default_factory=list)
    """The centres of its right-to-left letters."""

    def cover(self, left: float, bottom: float, right: float, top: float) -> None:
        self.left, self.bottom = min(self.left, left), min(self.bottom, bottom)
        self.right, self.top = max(self.right, right), max(self.top, top)


@dataclass(frozen=True, slots=True)
class _Style:
    """What the characters of one text object share."""

    font: Handle
    direction: float
    objects: set[Handle]
    span_boxes: list[tuple[float, float, float, float]]
    """Of the other glyphs that spell them."""


def as_object(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT)


def as_font(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_FONT)


def find_words(sheet: PdfPage) -> list[Word]:
    """In the order in which they are drawn. Text that is set to be invisible is left out."""
    with closing(sheet.page.get_textpage()) as text:
        count = text.count_chars()
        drafts = (
            list(_drafts(text.raw, count, Spans(sheet.page))) if count <= CHARACTERS_MAX else []
        )
    to_pixels = _Placement(sheet)
    words = [Word(_spell(d), to_pixels(d), d.font, d.objects, d.spaced) for d in drafts]
    return [word for word in words if 0 < word.strip.height < math.inf and word.strip.length > 0]


def _drafts(text: Any, count: int, spans: Spans) -> Iterator[_Draft]:
    styles: dict[Handle, _Style | None] = {0: None}
    box, word, last_style = pdfium.FS_RECTF(), None, None
    spaced, guessed = True, False
    for index in range(count):
        code = pdfium.FPDFText_GetUnicode(text, index)
        if code in (0x20, 0x0D, 0x0A, 0x09, 0xA0) and not _is_unmapped(text, index, code):
            guessed = not spaced and code == 0x20 and pdfium.FPDFText_IsGenerated(text, index)
            spaced = True
            continue
        if (owner := _object_of(text, index)) not in styles:
            styles[owner] = _style(text, index, owner, spans)
        if (style := styles[owner]) is None:
            continue
        ends_line = code in _LINE_END_HYPHEN and pdfium.FPDFText_IsHyphen(text, index)
        character = "-" if ends_line or code == 0xAD else chr(code) if code <= 0x10FFFF else UNKNOWN
        pdfium.FPDFText_GetLooseCharBox(text, index, box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        gap = math.inf  # In line heights.
        if word:
            gap = max(left - word.right, word.left - right, bottom - word.top, word.bottom - top)
            gap /= max(right - left, top - bottom) or 1
        if guessed and gap < SPACE_HEIGHTS_MIN and last_style:
            spaced = not (last_style.span_boxes or character in ".,;:)")
        apart = spaced or gap >= GAP_HEIGHTS_MAX
        if word is None or apart or (word.font, word.direction) != (style.font, style.direction):
            if word:
                yield word
            word = _Draft([], left, bottom, right, top, style.font, style.direction, set(), spaced)
        word.characters.append(character)
        word.cover(left, bottom, right, top)
        if owner not in word.objects:
            word.objects |= style.objects
            for span_box in style.span_boxes:
                word.cover(*span_box)
        if code >= 0x590 and RIGHT_TO_LEFT.match(character):
            word.leftward.append(((left + right) / 2, (bottom + top) / 2))
        # PDFium joins the next line on to a hyphen, with no break.
        spaced, guessed, last_style = ends_line, False, style
    if word:
        yield word


def _is_unmapped(text: Any, index: int, code: int) -> bool:
    """A subset font numbers its glyphs from 1, so some of its letters pass for tabs and breaks."""
    return code != 0x20 and pdfium.FPDFText_HasUnicodeMapError(text, index) == 1


def _style(text: Any, index: int, owner: Handle, spans: Spans) -> _Style | None:
    """None for an object that is invisible."""
    if pdfium.FPDFTextObj_GetTextRenderMode(as_object(owner)) in _INVISIBLE_MODES:
        return None
    font = address(pdfium.FPDFTextObj_GetFont(as_object(owner)))
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(text, index, matrix)
    sign = math.copysign(1, pdfium.FPDFText_GetFontSize(text, index))
    direction = math.atan2(sign * matrix.b, sign * matrix.a)
    if not (font and math.isfinite(direction)):
        return None
    others = [other for other in spans.around(as_object(owner)) if address(other.raw) != owner]
    # The bounds of an object inside a form are in the form's space.
    boxes = [other.get_bounds() for other in others if other.level == 0]
    return _Style(font, direction, {owner, *(address(other.raw) for other in others)}, boxes)


def _spell(draft: _Draft) -> str:
    """PDFium sometimes turns a word of Arabic round twice. Its letters' places show that."""
    cos, sin = math.cos(draft.direction), math.sin(draft.direction)
    places = [x * cos + y * sin for x, y in draft.leftward]
    return spell(draft.characters, is_backwards=bool(places) and places[0] < places[-1])


class _Placement:
    """From the page's own space to pixels, through its crop box and its rotation."""

    def __init__(self, sheet: PdfPage) -> None:
        left, bottom, right, top = sheet.page.get_bbox()
        self._centre = complex(left + right, bottom + top) / 2
        self._middle = complex(sheet.width, sheet.height) / 2
        self._turn = math.radians(sheet.page.get_rotation())
        self._zoom = max(sheet.width, sheet.height) / max(sheet.page.get_size())
        self._twist = self._zoom * complex(math.cos(self._turn), math.sin(self._turn))

    def __call__(self, draft: _Draft) -> RotatedBox:
        centre = complex(draft.left + draft.right, draft.bottom + draft.top) / 2
        at = (centre - self._centre).conjugate() * self._twist + self._middle
        length, height = _unturned(draft)
        angle = math.remainder(self._turn - draft.direction, math.tau)
        return RotatedBox(at.real, at.imag, length * self._zoom, height * self._zoom, angle)


def _unturned(draft: _Draft) -> tuple[float, float]:
    """The length and height of a word, from the level box around it."""
    wide, tall = draft.right - draft.left, draft.top - draft.bottom
    cos, sin = abs(math.cos(draft.direction)), abs(math.sin(draft.direction))
    if abs(spread := cos * cos - sin * sin) > 0.5:
        return (wide * cos - tall * sin) / spread, (tall * cos - wide * sin) / spread
    # Near a diagonal the box hides the shape, so we take letters to be half as wide as tall.
    aspect = len(draft.characters) / 2
    height = (wide + tall) / (cos + sin) / (aspect + 1)
    return aspect * height, height
