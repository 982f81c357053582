"""Glyphs whose font or outline says more than their Unicode mapping does."""

import re
from bisect import bisect
from functools import lru_cache
from typing import Final

import pypdfium2.raw as pdfium

from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.superscripts import to_superscript
from pagemeter.engine.text_layer.glyphs import Edges, Glyph, Ink, is_dash
from pagemeter.engine.text_layer.handles import Handle, address

CHECKED: Final = "☒"
UNCHECKED: Final = "☐"
BOXES: Final = frozenset((CHECKED, UNCHECKED))
MARKS: Final = frozenset("✓✔✕✖✗✘●■★")
"""What forms draw in a checked box."""


def _table(boxes: str, checked_boxes: str, others: dict[str, str]) -> dict[str, str]:
    """A symbol font's codes come as they are, or moved to the private use area."""
    codes = dict.fromkeys(boxes, UNCHECKED) | dict.fromkeys(checked_boxes, CHECKED) | others
    return codes | {chr(0xF000 + ord(code)): codes[code] for code in codes if ord(code) < 0x100}


_SYMBOL_FONTS: Final = {
    "dingbats|zadb": _table("opqr❏❐❑❒", "", dict(zip("345678lnH", "✓✔✕✖✗✘●■★", strict=True))),
    "wingdings.?2": _table("*\xa3", "QRST☑", {"O": "✗", "P": "✓"}),
    "wingdings(?!.?3)": _table("opqr\xa8❑❒□◻", "x\xfd\xfe☑⌧", {"\xfb": "✗", "\xfc": "✓"}),
}
_BARRED: Final = {"C": "€", "Y": "¥"}
# Latin letters, digits and signs that are never a flat bar, and codes that stand for nothing.
_NEVER_A_DASH: Final = re.compile(r"(?![-_~=\xac\xaf])[\x00-\u024f\ue000-\uf8ff\ufffd]")


def name_symbols(glyphs: list[Glyph]) -> list[Glyph]:
    for glyph in glyphs:
        if table := _symbols_of(glyph.style.font_name):
            if glyph.text in table:
                glyph.text, glyph.ink = table[glyph.text], None
        elif ink := glyph.ink:
            if is_dash(ink) and _NEVER_A_DASH.match(glyph.text):
                # The math fonts of many journals map their minus to `2`.
                glyph.text, glyph.ink = "-", None
            elif glyph.text.isdigit() and _is_superior(ink):
                # A font's own superior figures are often mapped to plain digits.
                glyph.text, glyph.ink = to_superscript(glyph.text), None
    return glyphs


def join_currency_bars(glyphs: list[Glyph], page: PdfPage) -> list[Glyph]:
    """In a font with no euro sign, TeX draws a `C` and two rules across it."""
    letters = [g for g in glyphs if g.ink and g.text in _BARRED and not g.style.direction]
    if not letters:
        return glyphs
    paths = page.handle.get_objects([pdfium.FPDF_PAGEOBJ_PATH], max_depth=1)
    bars = sorted(((path.get_bounds(), address(path.raw)) for path in paths), key=_bottom)
    for letter in letters:
        em, baseline = letter.style.size, letter.style.baseline
        low, high = (bisect(bars, baseline + ems * em, key=_bottom) for ems in (0.1, 0.55))
        across = [
            handle
            for (left, bottom, right, top), handle in bars[low:high]
            if left < letter.center < right and 2 * (top - bottom) < right - left < em
        ]
        if len(across) == 2:
            letter.text, letter.ink = _BARRED[letter.text], None
            letter.objects += tuple(across)
    return glyphs


def _bottom(bar: tuple[Edges, Handle]) -> float:
    return bar[0][1]


def _is_superior(ink: Ink) -> bool:
    """Shaped like a digit, but over half its height above the baseline."""
    return ink.right - ink.left < ink.top - ink.bottom < 2 * ink.bottom


@lru_cache(256)
def _symbols_of(font_name: str) -> dict[str, str]:
    tables = (t for name, t in _SYMBOL_FONTS.items() if re.search(name, font_name, re.IGNORECASE))
    return next(tables, {})
