"""The words of a page's text layer, placed in the pixels of the page as a viewer shows it."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Final, TypeAlias

import pypdfium2.raw as pdfium

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.page import Font, Word
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.scripts import RIGHT_TO_LEFT
from pagemeter.engine.text_layer.actual_text import ActualTextSpans, address
from pagemeter.engine.text_layer.normalize import UNKNOWN, normalize

# Ten times a page of small print. More is a drawing made of letters, and is left to OCR.
CHARACTERS_MAX: Final = 100_000
# A wider gap, in line heights, is between cells or columns. A space is about a quarter.
GAP_HEIGHTS_MAX: Final = 0.7
# PDFium adds a space after a superscript, and inside a span. A true one is wider than this.
SPACE_HEIGHTS_MIN: Final = 0.1

Handle: TypeAlias = int
"""The address of one of PDFium's objects."""

_INVISIBLE_MODES: Final = (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)
_BOLD_NAME: Final = re.compile(rb"(?i)bold|black|heavy|demi|-medi|cmbx|sfbx")
_LINE_END_HYPHEN: Final = (0x02, 0xAD, 0xFFFE)

# The same function, but giving a plain address, which can be compared and hashed.
_object_of: Final = ctypes.cast(
    pdfium.FPDFText_GetTextObject, ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p, ctypes.c_int)
)


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class LayerWord(Word):
    """Characters in one font, with no space or gap between them."""

    font_handle: Handle
    objects: set[Handle]
    """The text objects that draw it."""


@dataclass(slots=True)
class _PartialWord:
    """A word so far. Its edges are in the page's own space."""

    characters: list[str]
    left: float
    bottom: float
    right: float
    top: float
    style: "_Style"
    objects: set[Handle]
    has_space_before: bool
    rtl_centers: list[tuple[float, float]] = field(default_factory=list)
    """The centers of its right-to-left letters."""

    def extend(self, left: float, bottom: float, right: float, top: float) -> None:
        self.left, self.bottom = min(self.left, left), min(self.bottom, bottom)
        self.right, self.top = max(self.right, right), max(self.top, top)


@dataclass(frozen=True, slots=True)
class _Style:
    """What the characters of one text object share."""

    font: Handle
    size: float
    """In the page's own space."""
    direction: float
    objects: set[Handle]
    span_boxes: list[tuple[float, float, float, float]]
    """Of the other glyphs in its /ActualText span."""

    def matches(self, other: "_Style") -> bool:
        return (self.font, self.direction) == (other.font, other.direction)


def as_object(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT)


def as_font(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_FONT)


def extract_words(page: PdfPage) -> list[LayerWord]:
    """In the order in which they are drawn. Text that is set to be invisible is left out."""
    with closing(page.handle.get_textpage()) as text:
        count = text.count_chars()
        partials = (
            list(_group_characters(text.raw, count, ActualTextSpans(page.handle)))
            if count <= CHARACTERS_MAX
            else []
        )
    to_pixels = _PageTransform(page)
    is_bold = {font: _is_bold(font) for font in {partial.style.font for partial in partials}}
    words = [
        LayerWord(
            _text(partial),
            to_pixels(partial),
            font=Font(partial.style.size * to_pixels.scale, is_bold[partial.style.font]),
            has_space_before=partial.has_space_before,
            font_handle=partial.style.font,
            objects=partial.objects,
        )
        for partial in partials
    ]
    return [word for word in words if 0 < word.box.height < math.inf and word.box.length > 0]


def _is_bold(font: Handle) -> bool:
    """By its name, since PDFium derives the weight from a stem width that is often wrong."""
    name = ctypes.create_string_buffer(256)
    pdfium.FPDFFont_GetBaseFontName(as_font(font), name, len(name))
    return bool(_BOLD_NAME.search(name.value))


def _group_characters(text: Any, count: int, spans: ActualTextSpans) -> Iterator[_PartialWord]:
    styles: dict[Handle, _Style | None] = {0: None}
    box, word, last_style = pdfium.FS_RECTF(), None, None
    has_space_before, is_generated = True, False
    for index in range(count):
        code = pdfium.FPDFText_GetUnicode(text, index)
        if code in (0x20, 0x0D, 0x0A, 0x09, 0xA0) and not _is_unmapped(text, index, code):
            is_generated = (
                not has_space_before and code == 0x20 and pdfium.FPDFText_IsGenerated(text, index)
            )
            has_space_before = True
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
        if is_generated and gap < SPACE_HEIGHTS_MIN and last_style:
            has_space_before = not (last_style.span_boxes or character in ".,;:)")
        apart = has_space_before or gap >= GAP_HEIGHTS_MAX
        if word is None or apart or not word.style.matches(style):
            if word:
                yield word
            word = _PartialWord([], left, bottom, right, top, style, set(), has_space_before)
        word.characters.append(character)
        word.extend(left, bottom, right, top)
        if owner not in word.objects:
            word.objects |= style.objects
            for span_box in style.span_boxes:
                word.extend(*span_box)
        if code >= 0x590 and RIGHT_TO_LEFT.match(character):
            word.rtl_centers.append(((left + right) / 2, (bottom + top) / 2))
        # PDFium joins the next line on to a hyphen, with no break.
        has_space_before, is_generated, last_style = ends_line, False, style
    if word:
        yield word


def _is_unmapped(text: Any, index: int, code: int) -> bool:
    """A subset font numbers its glyphs from 1, so some of its letters pass for tabs and breaks."""
    return code != 0x20 and pdfium.FPDFText_HasUnicodeMapError(text, index) == 1


def _style(text: Any, index: int, owner: Handle, spans: ActualTextSpans) -> _Style | None:
    """None for an object that is invisible."""
    if pdfium.FPDFTextObj_GetTextRenderMode(as_object(owner)) in _INVISIBLE_MODES:
        return None
    font = address(pdfium.FPDFTextObj_GetFont(as_object(owner)))
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(text, index, matrix)
    nominal_size = pdfium.FPDFText_GetFontSize(text, index)
    sign, size = math.copysign(1, nominal_size), abs(nominal_size) * math.hypot(matrix.c, matrix.d)
    direction = math.atan2(sign * matrix.b, sign * matrix.a)
    if not (font and math.isfinite(direction)):
        return None
    others = [other for other in spans.around(as_object(owner)) if address(other.raw) != owner]
    # The bounds of an object inside a form are in the form's space.
    boxes = [other.get_bounds() for other in others if other.level == 0]
    return _Style(font, size, direction, {owner, *(address(other.raw) for other in others)}, boxes)


def _text(partial: _PartialWord) -> str:
    """PDFium sometimes reverses a word of Arabic twice. Its letters' positions show that."""
    cos, sin = math.cos(partial.style.direction), math.sin(partial.style.direction)
    places = [x * cos + y * sin for x, y in partial.rtl_centers]
    return normalize(partial.characters, is_reversed=bool(places) and places[0] < places[-1])


class _PageTransform:
    """From the page's own space to pixels, through its crop box and its rotation."""

    def __init__(self, page: PdfPage) -> None:
        left, bottom, right, top = page.handle.get_bbox()
        self._center = complex(left + right, bottom + top) / 2
        self._middle = complex(page.width, page.height) / 2
        self._rotation = math.radians(page.handle.get_rotation())
        self.scale = max(page.width, page.height) / max(page.handle.get_size())
        self._factor = self.scale * complex(math.cos(self._rotation), math.sin(self._rotation))

    def __call__(self, partial: _PartialWord) -> RotatedBox:
        center = complex(partial.left + partial.right, partial.bottom + partial.top) / 2
        at = (center - self._center).conjugate() * self._factor + self._middle
        length, height = _unrotated_size(partial)
        angle = math.remainder(self._rotation - partial.style.direction, math.tau)
        return RotatedBox(at.real, at.imag, length * self.scale, height * self.scale, angle)


def _unrotated_size(partial: _PartialWord) -> tuple[float, float]:
    """The length and height of a word, from the level box around it."""
    wide, tall = partial.right - partial.left, partial.top - partial.bottom
    cos, sin = abs(math.cos(partial.style.direction)), abs(math.sin(partial.style.direction))
    if abs(spread := cos * cos - sin * sin) > 0.5:
        return (wide * cos - tall * sin) / spread, (tall * cos - wide * sin) / spread
    # Near a diagonal the box hides the shape, so we take letters to be half as wide as tall.
    aspect = len(partial.characters) / 2
    height = (wide + tall) / (cos + sin) / (aspect + 1)
    return aspect * height, height
