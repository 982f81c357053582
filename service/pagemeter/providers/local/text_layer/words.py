"""The words of a page's text layer, placed in the pixels of the page as a viewer shows it."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

import pypdfium2.raw as pdfium

from pagemeter.providers.local.geometry import Strip
from pagemeter.providers.local.pdf import Sheet

# Ten times a page of small print. More is a drawing made of letters, and is left to OCR.
CHARACTERS_MAX: Final = 100_000
# A wider gap, in line heights, is between cells or columns. A space is about a quarter.
GAP_HEIGHTS_MAX: Final = 0.7

Handle: TypeAlias = int
"""The address of one of PDFium's objects."""

UNKNOWN: Final = "\ufffd"
# Control characters and private codes are what a font gives for a glyph that it cannot name.
_NAMELESS: Final = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff\U000f0000-\U0010ffff]")
# Office programs draw their bullets from symbol fonts, whose codes are all private.
_BULLET: Final = re.compile("[\uf020-\uf0ff]")
_LIGATURE: Final = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")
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
    strip: Strip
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


def as_object(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT)


def as_font(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_FONT)


def find_words(sheet: Sheet) -> list[Word]:
    """In the order in which they are drawn. Text that is set to be invisible is left out."""
    with closing(sheet.page.get_textpage()) as text:
        count = text.count_chars()
        drafts = list(_drafts(text.raw, count)) if count <= CHARACTERS_MAX else []
    to_pixels = _Placement(sheet)
    words = [Word(_spell(d), to_pixels(d), d.font, d.objects, d.spaced) for d in drafts]
    return [word for word in words if 0 < word.strip.height < math.inf and word.strip.length > 0]


def _drafts(text: Any, count: int) -> Iterator[_Draft]:
    styles: dict[Handle, tuple[Handle, float] | None] = {0: None}
    box, word, spaced = pdfium.FS_RECTF(), None, True
    for index in range(count):
        code = pdfium.FPDFText_GetUnicode(text, index)
        if code in (0x20, 0x0D, 0x0A, 0x09, 0xA0) and not _is_unmapped(text, index, code):
            spaced = True
            continue
        if (owner := _object_of(text, index)) not in styles:
            styles[owner] = _style(text, index, owner)
        if (style := styles[owner]) is None:
            continue
        if code in _LINE_END_HYPHEN and (code == 0xAD or pdfium.FPDFText_IsHyphen(text, index)):
            code = ord("-")
        character = chr(code) if code <= 0x10FFFF else UNKNOWN
        pdfium.FPDFText_GetLooseCharBox(text, index, box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        if word and not spaced and style == (word.font, word.direction):
            gap = max(left - word.right, word.left - right, bottom - word.top, word.bottom - top)
            if gap < GAP_HEIGHTS_MAX * max(right - left, top - bottom):
                word.characters.append(character)
                word.objects.add(owner)
                word.left, word.bottom = min(word.left, left), min(word.bottom, bottom)
                word.right, word.top = max(word.right, right), max(word.top, top)
                if character != "-" or not pdfium.FPDFText_IsHyphen(text, index):
                    continue
                yield word  # PDFium joins the next line on, with no break.
                word, spaced = None, True
                continue
        if word:
            yield word
        word = _Draft([character], left, bottom, right, top, *style, {owner}, spaced)
        spaced = False
    if word:
        yield word


def _is_unmapped(text: Any, index: int, code: int) -> bool:
    """A subset font numbers its glyphs from 1, so some of its letters pass for tabs and breaks."""
    return code != 0x20 and pdfium.FPDFText_HasUnicodeMapError(text, index) == 1


def _style(text: Any, index: int, owner: Handle) -> tuple[Handle, float] | None:
    """A text object's font and direction, or None if it is invisible."""
    if pdfium.FPDFTextObj_GetTextRenderMode(as_object(owner)) in _INVISIBLE_MODES:
        return None
    font = ctypes.cast(pdfium.FPDFTextObj_GetFont(as_object(owner)), ctypes.c_void_p).value
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(text, index, matrix)
    sign = math.copysign(1, pdfium.FPDFText_GetFontSize(text, index))
    direction = math.atan2(sign * matrix.b, sign * matrix.a)
    return (font, direction) if font and math.isfinite(direction) else None


def _spell(draft: _Draft) -> str:
    text = "".join(draft.characters)
    if text.isascii() and text.isprintable():
        return text
    if _BULLET.fullmatch(text):
        return "•"
    # PDFium gives a character beyond the first plane as two surrogates.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", _NAMELESS.sub(UNKNOWN, text))


class _Placement:
    """From the page's own space to pixels, through its crop box and its rotation."""

    def __init__(self, sheet: Sheet) -> None:
        left, bottom, right, top = sheet.page.get_bbox()
        self._centre = complex(left + right, bottom + top) / 2
        self._middle = complex(sheet.width, sheet.height) / 2
        self._turn = math.radians(sheet.page.get_rotation())
        self._zoom = max(sheet.width, sheet.height) / max(sheet.page.get_size())
        self._twist = self._zoom * complex(math.cos(self._turn), math.sin(self._turn))

    def __call__(self, draft: _Draft) -> Strip:
        centre = complex(draft.left + draft.right, draft.bottom + draft.top) / 2
        at = (centre - self._centre).conjugate() * self._twist + self._middle
        length, height = _unturned(draft)
        angle = math.remainder(self._turn - draft.direction, math.tau)
        return Strip(at.real, at.imag, length * self._zoom, height * self._zoom, angle)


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
