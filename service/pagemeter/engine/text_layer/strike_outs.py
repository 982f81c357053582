"""Finds the glyphs with a line through them, be it drawn, an annotation or a part of a picture."""

from collections.abc import Sequence
from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import Pixels
from pagemeter.engine.masks import Mask
from pagemeter.engine.text_layer.glyphs import Glyph
from pagemeter.engine.text_layer.transform import PageTransform
from pagemeter.engine.text_layer.visibility import count_within, to_boxes

# In ems over the baseline. A stroke crosses the first band. A picture, or the shadow of the same
# letters, also has lines in the others.
STROKE_BAND: Final = 0.16, 0.5
CLEAR_BANDS: Final = (0.0, 0.07), (0.66, 0.74)
# Shares of a glyph's width, at each of which the stroke must show.
CROSSINGS: Final = 0.25, 0.5, 0.75
# At 100 dpi, a marker pen's stroke is narrower than this, and a highlight is wider.
STROKE_PIXELS_MAX: Final = 7
# Of 255. A hairline has more at this resolution.
CONTRAST_MIN: Final = 40


def mark_struck(glyphs: Sequence[Glyph], page: PdfPage, background: Pixels) -> None:
    """`background` is the page without its text."""
    grey = cv2.cvtColor(background, cv2.COLOR_BGR2GRAY)
    kernel = np.ones((STROKE_PIXELS_MAX,) * 2, np.uint8)
    lines = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, kernel) >= CONTRAST_MIN
    if not (glyphs and lines.any()):
        return
    integral: Mask = cv2.integral(lines.view(np.uint8))
    rows = [(g.left, g.right, g.style.baseline, g.style.size, g.style.direction) for g in glyphs]
    left, right, baseline, size, direction = np.array(rows).T
    to_pixels = PageTransform(page)

    def has_line(share: float, band: tuple[float, float]) -> NDArray[np.bool_]:
        x = left + share * (right - left)
        edges = np.column_stack([x, baseline + band[0] * size, x, baseline + band[1] * size])
        return count_within(integral, *to_boxes(to_pixels.bounds(edges, direction)).T) > 0

    is_struck = np.all([has_line(share, STROKE_BAND) for share in CROSSINGS], axis=0)
    is_struck &= abs(np.sin(2 * direction)) < 0.01  # Any level rule crosses oblique text.
    if is_struck.any():
        others = [has_line(share, band) for share in CROSSINGS for band in CLEAR_BANDS]
        for index in np.flatnonzero(is_struck & ~np.any(others, axis=0)).tolist():
            glyphs[index].is_struck = True
