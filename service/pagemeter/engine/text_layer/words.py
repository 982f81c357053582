"""The words of a page's text layer, placed in the pixels of the page as a viewer shows it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final, NamedTuple

import pypdfium2.raw as pdfium

from pagemeter.datamodel.page import Font, Word
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.superscripts import to_subscript, to_superscript
from pagemeter.engine.text_layer.glyphs import (
    Glyph,
    Ink,
    Space,
    edges_around,
)
from pagemeter.engine.text_layer.handles import Handle, as_font
from pagemeter.engine.text_layer.normalize import normalize
from pagemeter.engine.text_layer.symbols import BOXES
from pagemeter.engine.text_layer.transform import PageTransform
from pagemeter.engine.writing_systems import RIGHT_TO_LEFT

# A wider gap, in line heights, is between cells or columns. A space is about a quarter.
GAP_HEIGHTS_MAX: Final = 0.7
# PDFium adds a space before punctuation in another font, and inside a span. A true one is wider.
SPACE_HEIGHTS_MIN: Final = 0.1
# Justification can shrink a narrow font's space to this. No pair of letters is kerned so far apart,
# unless the first one overhangs.
SHRUNK_SPACE_EMS_MIN: Final = 0.12
KERNING_EMS_MAX: Final = 0.05
_ENDS_WITHOUT_OVERHANG: Final = frozenset("abcdeghiklmnopqrstuvwxyz")
# Much smaller digits, such as the cents of a price, are another number.
DIGIT_SIZE_SHARE_MIN: Final = 0.75

# By name, since PDFium derives the weight from a stem width that is often wrong.
_BOLD_NAME: Final = re.compile(
    r"(?i)bold|black|heavy|demi|-medi|cmbx|sfbx|cmb10|cmssbx|\.BI?$|libertine?[TO]B|-bd"
)
_ITALIC_NAME: Final = re.compile(r"(?i)ital|obli|-it$|cmti|cmsl|cmbxti|sfti|\.B?I$")
_MONOSPACE_NAME: Final = re.compile(
    r"(?i)mono(?!type)|courier|consol|menlo|monaco|typewriter|nimbusmon|(?:cm|sf|tx)(?:sl|i)?tt"
    r"|(?:source|fira|cascadia).?code"
)


class Claim(NamedTuple):
    """That one glyph of a font is a character. Its ink tells it from others mapped to the same."""

    font: Handle
    character: str
    ink: Ink


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class LayerWord(Word):
    """Characters in one font and at one level, with no space or gap between them."""

    glyphs: Sequence[Glyph]
    objects: set[Handle]
    """The text objects that draw it."""
    claims: Sequence[tuple[int, Claim]]
    """Of the glyphs that could be part of a number, each with its index in the text."""

    @property
    def font_handle(self) -> Handle:
        return self.glyphs[0].style.font

    @property
    def level(self) -> int:
        return self.glyphs[0].level

    @property
    def is_vertical(self) -> bool:
        return self.glyphs[0].style.is_vertical

    @property
    def has_embedded_font(self) -> bool:
        return bool(pdfium.FPDFFont_GetIsEmbedded(as_font(self.font_handle)))


def group_words(glyphs: list[Glyph], page: PdfPage) -> list[LayerWord]:
    """In the order in which they are drawn."""
    to_pixels = PageTransform(page)
    words = (_to_word(group, to_pixels) for group in _group(glyphs))
    return [word for word in words if word.box.height > 0 and word.box.length > 0]


def _group(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    word: list[Glyph] = []
    left = right = 0.0
    for glyph in glyphs:
        if word:
            last = word[-1]
            gap = max(glyph.left - right, left - glyph.right)
            gap = max(gap, glyph.bottom - word[0].top, word[0].bottom - glyph.top)
            gap /= max(glyph.right - glyph.left, glyph.top - glyph.bottom) or 1
            if glyph.style.direction != last.style.direction:
                gap = math.inf
            if glyph.space is Space.INFERRED:
                if gap < SPACE_HEIGHTS_MIN and (last.style.span_boxes or glyph.text in ".,;:)"):
                    glyph.space = Space.NONE
            elif glyph.space is Space.LINE_BREAK and _touch(last, glyph):
                glyph.space = Space.NONE
            elif glyph.space is Space.NONE and _are_apart(last, glyph, gap):
                glyph.space = Space.INFERRED
            # An exponent is converted whole, though TeX takes its point from another font.
            is_same_font = glyph.style.font == last.style.font
            is_alike = glyph.level == last.level and (is_same_font or glyph.level != 0)
            if glyph.space is not Space.NONE or not is_alike or glyph.is_struck != last.is_struck:
                yield word
                word = []
        if not word:
            left, right = glyph.left, glyph.right
        word.append(glyph)
        left, right = min(left, glyph.left), max(right, glyph.right)
        for span_left, _, span_right, _ in glyph.style.span_boxes:
            left, right = min(left, span_left), max(right, span_right)
    if word:
        yield word


def _touch(last: Glyph, glyph: Glyph) -> bool:
    """PDFium can break a line inside a word, where one text object ends and the next begins."""
    is_alike = last.style.font == glyph.style.font and last.shares_line_with(glyph)
    is_close = abs(glyph.left - last.right) < KERNING_EMS_MAX * glyph.style.size
    return is_alike and is_close and (last.text + glyph.text).isalpha()


def _are_apart(last: Glyph, glyph: Glyph, gap: float) -> bool:
    """Whether PDFium has missed a space. `gap` is in line heights."""
    if gap >= GAP_HEIGHTS_MAX or last.text in BOXES or glyph.text in BOXES:
        return True
    if last.style is not glyph.style and (last.text + glyph.text).isdigit() and not glyph.level:
        small, large = sorted((last.style.size, glyph.style.size))
        if not last.level and small < DIGIT_SIZE_SHARE_MIN * large:
            return True
    is_after_letter = last.text in _ENDS_WITHOUT_OVERHANG and last.style is glyph.style
    is_spaced = glyph.left - last.right >= SHRUNK_SPACE_EMS_MIN * glyph.style.size
    if is_after_letter and is_spaced and glyph.text.isalpha():
        return True
    # Where the writing turns round, it puts the space at the wrong end of the word.
    return gap >= SPACE_HEIGHTS_MIN and _runs_left(last) != _runs_left(glyph)


def _runs_left(glyph: Glyph) -> bool:
    return glyph.text >= "\u0590" and bool(RIGHT_TO_LEFT.match(glyph.text))


def _to_word(glyphs: list[Glyph], to_pixels: PageTransform) -> LayerWord:
    first, edges = glyphs[0], edges_around(glyphs)
    style, text = first.style, _text(glyphs)
    if spans := [box for style in {glyph.style for glyph in glyphs} for box in style.span_boxes]:
        lefts, bottoms, rights, tops = zip(edges, *spans, strict=True)
        edges = min(lefts), min(bottoms), max(rights), max(tops)
    claims = [
        (index, Claim(style.font, glyph.text, glyph.ink))
        for index, glyph in enumerate(glyphs)
        if glyph.ink and text[index : index + 1] == glyph.text
    ]
    if first.level:
        text, claims = (to_superscript if first.level > 0 else to_subscript)(text), []
    return LayerWord(
        text,
        to_pixels(edges, style.direction),
        font=_font(style.font_name, style.size * to_pixels.scale),
        has_space_before=first.space is not Space.NONE,
        is_struck=first.is_struck,
        glyphs=glyphs,
        objects={handle for glyph in glyphs for handle in glyph.objects},
        claims=claims,
    )


@lru_cache(256)
def _font(name: str, size: float) -> Font:
    styles = (_BOLD_NAME, _ITALIC_NAME, _MONOSPACE_NAME)
    return Font(size, *(bool(style.search(name)) for style in styles))


def _text(glyphs: list[Glyph]) -> str:
    """PDFium sometimes reverses a word of Arabic twice. Its letters' positions show that."""
    places = [glyph.center for glyph in glyphs if _runs_left(glyph)]
    is_reversed = bool(places) and places[0] < places[-1]
    # A ligature's own letters are already in order.
    return normalize([g.text[::-1] if is_reversed else g.text for g in glyphs], is_reversed)
