"""The characters of a page's text layer, as PDFium gives them.

Edges are in the page's own space, turned so that the baseline runs to the right. The y axis is up.
"""

import ctypes
import math
import re
from collections.abc import Iterable, Iterator
from ctypes import c_double
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from operator import attrgetter
from typing import Any, Final, NamedTuple, TypeAlias

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from pagemeter.datamodel.geometry import rotate
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.text_layer.actual_text import ActualTextSpans, form_to_page
from pagemeter.engine.text_layer.handles import Handle, address, as_font, as_object
from pagemeter.engine.text_layer.normalize import UNKNOWN
from pagemeter.errors import Code, Problem

# A hundred pages of small print on one sheet. It bounds a worker's memory.
CHARACTERS_MAX: Final = 1_000_000
# A word space is wider, even in a tightly set line. Kerning is narrower.
SPACE_EMS_MIN: Final = 0.15

Edges: TypeAlias = tuple[float, float, float, float]
"""Left, bottom, right and top."""

ASCENT_EMS: Final = 0.7
DESCENT_EMS: Final = 0.1

_INVISIBLE_MODES: Final = (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)
_WHITESPACE: Final = " \r\n\t\xa0"
_SOFT_HYPHEN: Final = "\xad"
_LINE_END_HYPHENS: Final = f"\x02{_SOFT_HYPHEN}\ufffe"
# What could be part of a number: digits, their neighbours, and a character that stands alone.
_NUMERIC: Final = re.compile(r"\S?\s?[0-9]+(?:[^\s0-9](?![0-9]))?|(?<!\S)[^\saAI](?!\S)")

_edges_of: Final = attrgetter("left", "bottom", "right", "top")
# The same function, but giving a plain address, which can be compared and hashed.
_object_of: Final = ctypes.cast(
    pdfium.FPDFText_GetTextObject, ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p, ctypes.c_int)
)


class Space(Enum):
    NONE = auto()
    INFERRED = auto()
    """From a gap. It may be letter spacing, or the step to a superscript."""
    LINE_BREAK = auto()
    WRITTEN = auto()


class Ink(NamedTuple):
    """The bounds of a glyph's outline, in thousandths of an em from its origin."""

    left: int
    bottom: int
    right: int
    top: int


@dataclass(frozen=True, eq=False)
class Style:
    """What the characters of one text object share."""

    font: Handle
    font_name: str
    size: float
    direction: float
    baseline: float
    objects: tuple[Handle, ...]
    span_boxes: list[Edges]
    """Of the other glyphs in its /ActualText span."""
    is_in_span: bool = False
    """PDFium spreads a span's characters evenly, so their boxes are only estimates."""
    to_page: PdfMatrix | None = None
    """For the boxes that PDFium gives its characters, if those are in another space."""
    is_vertical: bool = False
    """Whether its glyphs stand upright in a column that runs in `direction`."""

    def on_page(self, edges: Edges) -> Edges:
        return self.to_page.on_rect(*edges) if self.to_page else edges

    @cached_property
    def line(self) -> tuple[float, float]:
        """The same for all the text on one baseline."""
        return self.direction, round(self.baseline, 1)

    @cached_property
    def setting(self) -> tuple[float, float, float]:
        """The same for all the text of one size on one baseline."""
        return *self.line, round(self.size, 1)


@dataclass(slots=True, eq=False)
class Glyph:
    text: str
    index: int
    """Among the characters of PDFium's text page."""
    left: float
    bottom: float
    right: float
    top: float
    style: Style
    space: Space
    """What separates it from the glyph before."""
    objects: tuple[Handle, ...]
    ink: Ink | None = None
    """Measured only where it could be part of a number."""
    level: int = 0
    """1 in a superscript, and -1 in a subscript."""
    is_struck: bool = False

    @property
    def center(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return (self.bottom + self.top) / 2

    def gap_to(self, other: "Glyph") -> float:
        """Along the baseline, either way. It is negative where they overlap."""
        return max(other.left - self.right, self.left - other.right)

    def shares_line_with(self, other: "Glyph") -> bool:
        ours, theirs = self.style, other.style
        is_level = abs(ours.baseline - theirs.baseline) < ours.size / 2
        return is_level and ours.direction == theirs.direction


def extract_glyphs(page: PdfPage) -> list[Glyph]:
    """In the order in which they are drawn. Text that is set to be invisible is left out."""
    text = page.text
    check_length(count := text.count_chars())
    return list(_read(text.raw, count, _Styles(text.raw, ActualTextSpans(page.handle))))


def check_length(characters: int) -> None:
    if characters > CHARACTERS_MAX:
        detail = f"A page has over {CHARACTERS_MAX:,} characters. Split it into smaller pages."
        raise Problem(Code.DOCUMENT_TOO_LARGE, detail)


def without(glyphs: list[Glyph], dropped: set[Glyph]) -> list[Glyph]:
    """PDFium inferred spaces around the dropped glyphs, so those are inferred again."""
    if not dropped:
        return glyphs
    kept: list[Glyph] = []
    follows_dropped = False
    for glyph in glyphs:
        if glyph in dropped:
            follows_dropped = True
            continue
        if follows_dropped and kept:
            if not glyph.shares_line_with(kept[-1]):
                glyph.space = Space.LINE_BREAK
            elif glyph.gap_to(kept[-1]) < SPACE_EMS_MIN * glyph.style.size:
                glyph.space = Space.NONE
            elif glyph.space is Space.NONE:
                glyph.space = Space.INFERRED
        kept.append(glyph)
        follows_dropped = False
    return kept


def edges_around(glyphs: Iterable[Glyph]) -> Edges:
    lefts, bottoms, rights, tops = zip(*map(_edges_of, glyphs), strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def turn(edges: Edges, direction: float) -> Edges:
    """The edges of something that runs in `direction`, from the level box around it."""
    if not direction:
        return edges
    left, bottom, right, top = edges
    wide, tall = right - left, top - bottom
    cos, sin = abs(math.cos(direction)), abs(math.sin(direction))
    if abs(spread := cos * cos - sin * sin) > 0.5:
        length, height = (wide * cos - tall * sin) / spread, (tall * cos - wide * sin) / spread
    else:
        # Near a diagonal the box hides the shape, so we take a letter to be half as wide as tall.
        length = (wide + tall) / (cos + sin) / 3
        height = 2 * length
    x, y = rotate((left + right) / 2, (bottom + top) / 2, -direction)
    return x - length / 2, y - height / 2, x + length / 2, y + height / 2


class _Styles:
    def __init__(self, text: Any, spans: ActualTextSpans) -> None:
        self._text, self._spans = text, spans
        self._known: dict[Handle, Style | None] = {0: None}
        self._name = cache(_font_name)

    def at(self, index: int) -> Style | None:
        """None for a character that is invisible."""
        if (owner := _object_of(self._text, index)) not in self._known:
            self._known[owner] = self._read(index, owner)
        return self._known[owner]

    def _read(self, index: int, owner: Handle) -> Style | None:
        text_object = as_object(owner)
        if pdfium.FPDFTextObj_GetTextRenderMode(text_object) in _INVISIBLE_MODES:
            return None
        font = address(pdfium.FPDFTextObj_GetFont(text_object))
        matrix = pdfium.FS_MATRIX()
        pdfium.FPDFText_GetMatrix(self._text, index, matrix)
        nominal = pdfium.FPDFText_GetFontSize(self._text, index)
        sign, size = math.copysign(1, nominal), abs(nominal) * math.hypot(matrix.c, matrix.d)
        direction = round(math.atan2(sign * matrix.b, sign * matrix.a), 6)
        span = {address(member.raw): member for member in self._spans.around(text_object)}
        own = span.pop(owner, None)
        to_page = form_to_page(own) if own and own.level else None
        x, y = _origin(self._text, index, 0)
        x, y = to_page.on_point(x, y) if to_page else (x, y)
        baseline = rotate(x, y, -direction)[1]
        if not (font and size and math.isfinite(direction + size + baseline)):
            return None
        bounds = (form_to_page(other).on_rect(*other.get_bounds()) for other in span.values())
        boxes, objects = [turn(edges, direction) for edges in bounds], (owner, *span)
        name, is_in_span = self._name(font), own is not None
        return Style(font, name, size, direction, baseline, objects, boxes, is_in_span, to_page)


def _read(text: Any, count: int, styles: _Styles) -> Iterator[Glyph]:
    codes = [pdfium.FPDFText_GetUnicode(text, index) for index in range(count)]
    characters = "".join(chr(code) if code <= 0x10FFFF else UNKNOWN for code in codes)
    numeric = {index for found in _NUMERIC.finditer(characters) for index in range(*found.span())}
    box, space = pdfium.FS_RECTF(), Space.LINE_BREAK
    for index, character in enumerate(characters):
        if character in _WHITESPACE and not _is_unmapped(text, index, character):
            if pdfium.FPDFText_IsGenerated(text, index):
                if space is Space.NONE:
                    space = Space.INFERRED if character == " " else Space.LINE_BREAK
                continue
            # Some fonts map their minus to a space.
            style = styles.at(index) if index in numeric else None
            if not (style and is_dash(_ink(text, index, style))):
                space = Space.WRITTEN
                continue
        if (style := styles.at(index)) is None:
            continue
        pdfium.FPDFText_GetLooseCharBox(text, index, box)
        edges = style.on_page(_edges_of(box))
        if not math.isfinite(sum(edges)):
            continue
        left, bottom, right, top = _with_line_height(turn(edges, style.direction), style)
        ends_line = character in _LINE_END_HYPHENS and pdfium.FPDFText_IsHyphen(text, index)
        if ends_line or character == _SOFT_HYPHEN:
            character = "-"
        ink = _ink(text, index, style) if index in numeric else None
        yield Glyph(character, index, left, bottom, right, top, style, space, style.objects, ink)
        # PDFium joins the next line on to a hyphen, with no break.
        space = Space.WRITTEN if ends_line else Space.NONE


def _with_line_height(edges: Edges, style: Style) -> Edges:
    """A Type 3 font has no ascent or descent, so its dash has a box as thin as its ink."""
    left, bottom, right, top = edges
    if 3 * (top - bottom) < right - left and style.size < 5 * (right - left):
        bottom = min(bottom, style.baseline - DESCENT_EMS * style.size)
        top = max(top, style.baseline + ASCENT_EMS * style.size)
    return left, bottom, right, top


def is_dash(ink: Ink | None) -> bool:
    """A thin bar above the baseline. An equals sign is thicker, and a macron is higher."""
    if ink is None:
        return False
    width, height = ink.right - ink.left, ink.top - ink.bottom
    return 0 < 4 * height <= width and height < ink.bottom < 0.9 * width


def ink_edges(text: Any, index: int, style: Style) -> Edges | None:
    """The bounds of a glyph's outline. None where PDFium's level box does not show them."""
    if (
        style.span_boxes
        or style.to_page
        or style.is_vertical
        or abs(math.sin(2 * style.direction)) > 0.01
    ):
        return None
    left, right, bottom, top = c_double(), c_double(), c_double(), c_double()
    pdfium.FPDFText_GetCharBox(text, index, left, right, bottom, top)
    edges = turn((left.value, bottom.value, right.value, top.value), style.direction)
    return edges if math.isfinite(sum(edges)) else None


def _ink(text: Any, index: int, style: Style) -> Ink | None:
    if not (edges := ink_edges(text, index, style)):
        return None
    left, bottom, right, top = edges
    (x, y), scale = _origin(text, index, style.direction), 1000 / style.size
    units = (left - x) * scale, (bottom - y) * scale, (right - x) * scale, (top - y) * scale
    return Ink(*map(round, units)) if math.isfinite(sum(units)) else None


def _origin(text: Any, index: int, direction: float) -> tuple[float, float]:
    x, y = c_double(), c_double()
    pdfium.FPDFText_GetCharOrigin(text, index, x, y)
    return rotate(x.value, y.value, -direction)


def _is_unmapped(text: Any, index: int, character: str) -> bool:
    """A subset font numbers its glyphs from 1, so some of its letters pass for tabs and breaks."""
    return character != " " and pdfium.FPDFText_HasUnicodeMapError(text, index) == 1


def _font_name(font: Handle) -> str:
    name = ctypes.create_string_buffer(256)
    pdfium.FPDFFont_GetBaseFontName(as_font(font), name, len(name))
    return name.value.decode("latin-1")
