"""Confirms that a glyph is the character that it claims, by its likeness to the standard fonts.

This is far cheaper than OCR, and confirms most glyphs. It never refutes one: what it does not know
is left to OCR. A shape is described by the directions of its edges, zone by zone, which change
little from one typeface or weight to another.
"""

import math
import string
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import Final, NamedTuple

import cv2
import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import Pixels
from pagemeter.engine.text_layer.glyphs import Glyph, extract_glyphs, ink_edges
from pagemeter.engine.text_layer.normalize import fold
from pagemeter.engine.text_layer.transform import PageTransform

# A glyph lies this near to a standard glyph of its character, unless its typeface is ornate.
DISTANCE_MAX: Final = 0.4
# Of the distance to any other character. Of 2,341 digits in real documents, 95% are then
# confirmed, and none as another digit or a sign.
DISTANCE_SHARE_MAX: Final = 0.88
# Tells a comma from an apostrophe by how high it stands, in ems.
POSITION_WEIGHT: Final = 0.6
# A glyph is drawn in a square of this side, which is divided into this many zones each way.
SIDE_PIXELS: Final = 24
ZONES: Final = 6
# A narrow glyph is widened, but stays narrower than a wide one.
ASPECT_EXPONENT: Final = 0.3
# The paper's colour is taken from this far around a glyph.
MARGIN_PIXELS: Final = 4
# Of 255, between ink and paper.
CONTRAST_MIN: Final = 20
# Of the glyph's own contrast. Paler pixels are the blur of its edge, or of its neighbour's.
INK_SHARE_MIN: Final = 0.35

_LATIN: Final = (
    string.ascii_letters
    + string.digits
    + string.punctuation
    + "€£¥±\xd7•\u2013—\u2018\u2019“”°†‡·©®«»àáâäçèéêñóôöúüß"
)
_ALPHABETS: Final = {
    **dict.fromkeys(("Helvetica", "Helvetica-Bold", "Helvetica-Oblique"), _LATIN),
    **dict.fromkeys(("Times-Roman", "Times-Bold", "Times-Italic", "Times-BoldItalic"), _LATIN),
    **dict.fromkeys(("Courier", "Courier-Bold"), _LATIN),
    "Symbol": "\u03b1β\u03b3δεζηθλµ\u03bdξπ\u03c1\u03c3τφχψωΓ∆ΘΛΠΣΦΨ≤≥≈≠∞→←↑↓\u2217∈∑∂\u2032√",
}
_ALIKE: Final = {
    sign: signs[0]
    for signs in (
        *("-\u2010\u2011\u2013—\u2212", "'\u2018\u2019\u2032", '"“”', ".•·⋅"),
        *("*\u2217", "~\u223c", "x\xd7", "Σ∑", "Δ∆"),
    )
    for sign in signs
}

Features = NDArray[np.float32]

_ZONE_CENTERS: Final = (np.arange(ZONES)[:, np.newaxis] + 0.5) / ZONES
_PIXEL_CENTERS: Final = (np.arange(SIDE_PIXELS) + 0.5) / SIDE_PIXELS
# Zones overlap, so that an edge that moves a little changes the features a little.
_ZONE_WEIGHTS: Final = np.exp(-1.4 * (ZONES * (_PIXEL_CENTERS - _ZONE_CENTERS)) ** 2, dtype="f")
_ANGLES: Final = np.arange(8) * math.tau / 8
_DIRECTIONS: Final = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)


class _Standards(NamedTuple):
    features: Features
    """A row for each glyph of the standard fonts."""
    squares: Features
    """Each row's squared length."""
    kinds: dict[str, NDArray[np.bool_]]
    """The rows of each kind of character."""


class ShapeMatcher:
    """Looks at the glyphs of one page, as they are drawn there."""

    def __init__(self, page: PdfPage) -> None:
        self._page, self._to_pixels = page, PageTransform(page)

    def confirms(self, glyph: Glyph) -> bool:
        standards = _standard_glyphs()
        claimed = standards.kinds.get(_kind(glyph.text))
        if claimed is None or (features := self.describe(glyph)) is None:
            return False
        squared_distances = standards.squares - 2 * (standards.features @ features)
        squared_distances += features @ features
        own, other = squared_distances[claimed].min(), squared_distances[~claimed].min()
        return bool(own < min(DISTANCE_MAX**2, DISTANCE_SHARE_MAX**2 * other))

    def describe(self, glyph: Glyph) -> Features | None:
        """None where the glyph cannot be made out."""
        style = glyph.style
        if not (edges := ink_edges(self._page.text.raw, glyph.index, style)):
            return None
        box = self._to_pixels(edges, style.direction)
        margin = MARGIN_PIXELS + 0.5  # PDFium rounds a glyph's place to whole pixels.
        if (ink := _ink(self._page.crop(box.bounds.padded(margin, margin)))) is None:
            return None
        upright = np.rot90(ink, round(box.angle / (math.pi / 2)))
        heights = [POSITION_WEIGHT * (y - style.baseline) / style.size for y in edges[1::2]]
        return np.concatenate([_edge_directions(_in_square(upright)), heights], dtype=np.float32)


def _kind(character: str) -> str:
    """The same for characters that look alike."""
    character = _ALIKE.get(character, character)
    return fold(character) or character


def _ink(pixels: Pixels) -> Features | None:
    """The glyph inside the margin, cut close, from 0 for paper to 1."""
    if min(pixels.shape[:2]) <= 2 * MARGIN_PIXELS:
        return None
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    border = np.sort(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    inside = slice(MARGIN_PIXELS, -MARGIN_PIXELS)
    contrast = abs(grey[inside, inside] - np.float32(border[len(border) // 2]))
    if (peak := contrast.max()) < CONTRAST_MIN:
        return None
    x, y, width, height = cv2.boundingRect((contrast > INK_SHARE_MIN * peak).view(np.uint8))
    return np.asarray(contrast[y : y + height, x : x + width] / peak)


def _in_square(ink: Features) -> Features:
    longest = max(ink.shape)
    height, width = (round((SIDE_PIXELS - 4) * (n / longest) ** ASPECT_EXPONENT) for n in ink.shape)
    method = cv2.INTER_AREA if longest > SIDE_PIXELS else cv2.INTER_LINEAR
    top, left = (SIDE_PIXELS - height) // 2, (SIDE_PIXELS - width) // 2
    square = np.zeros((SIDE_PIXELS, SIDE_PIXELS), np.float32)
    square[top : top + height, left : left + width] = cv2.resize(
        ink, (width, height), interpolation=method
    )
    return square


def _edge_directions(square: Features) -> Features:
    """How much of the outline faces each of eight ways in each zone, as a unit vector."""
    gradient = np.array([cv2.Sobel(square, cv2.CV_32F, x, 1 - x).ravel() for x in (1, 0)])
    # An edge counts for the two directions that lie within 45 degrees of its own.
    facing = np.maximum(_DIRECTIONS @ gradient - math.sqrt(0.5) * np.hypot(*gradient), 0)
    zones = _ZONE_WEIGHTS @ facing.reshape(-1, *square.shape) @ _ZONE_WEIGHTS.T
    return np.asarray(np.sqrt(zones.ravel() / zones.sum()))


@cache
def _standard_glyphs() -> _Standards:
    kinds, described = zip(*_describe_standard_fonts(), strict=True)
    features, names = np.array(described), np.array(kinds)
    return _Standards(features, (features**2).sum(axis=1), {k: names == k for k in set(kinds)})


def _describe_standard_fonts() -> Iterator[tuple[str, Features]]:
    """PDFium carries these fonts. Each is set in one line of 12-point type."""
    with closing(pdfium.PdfDocument.new()) as pdf:
        for name, alphabet in _ALPHABETS.items():
            line = pdfium.raw.FPDFPageObj_NewTextObj(pdf, name.encode(), 12)
            codes = [*map(ord, " ".join(alphabet)), 0]
            pdfium.raw.FPDFText_SetText(line, (pdfium.raw.FPDF_WCHAR * len(codes))(*codes))
            pdfium.raw.FPDFPageObj_Transform(line, 1, 0, 0, 1, 9, 9)
            page = PdfPage(pdf.new_page(18 * (len(alphabet) + 1), 27), None)
            pdfium.raw.FPDFPage_InsertObject(page.handle, line)
            matcher = ShapeMatcher(page)
            for glyph in extract_glyphs(page):
                if (features := matcher.describe(glyph)) is not None:
                    yield _kind(glyph.text), features
