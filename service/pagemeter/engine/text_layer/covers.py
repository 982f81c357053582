"""Tells the hidden text that was redacted from the rest, such as white on white.

Text is redacted if it lies in an area of one colour, other than the paper's: a box, a highlight or
a table's cell. An area that also shows text is a background, unless it is a black bar with a label.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.bars import BLACK_MAX
from pagemeter.engine.text_layer.glyphs import Glyph, edges_around
from pagemeter.engine.text_layer.transform import PageTransform

# Of 255. A row's shading differs less from the paper, and a box's own pixels from each other.
COLOUR_DIFFERENCE_MIN: Final = 40
# Old OCR text lies under a scan's letters, and only by chance under a flat, dark spot. A box hides
# far fewer glyphs in part than this, for each that it hides whole.
PICTURED_RATIO_MAX: Final = 4

_FLOOD: Final = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 2 << 8


def is_redacted(
    background: Pixels, centers: NDArray[np.intp], shows: NDArray[np.bool_], flat: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """For each glyph. `flat` marks the hidden ones in whose place the page has one colour."""
    if not flat.any():
        return flat
    height, width = background.shape[:2]
    x, y = centers.clip(0, (width - 1, height - 1)).T
    paper = np.median([*background[[0, -1]].reshape(-1, 3), *background[:, 0]], axis=0)
    is_tinted = abs(background[y, x] - paper).max(axis=1) > COLOUR_DIFFERENCE_MIN
    is_unseen = ~shows & (centers[:, 0] == x) & (centers[:, 1] == y)
    is_hidden = is_unseen & flat & is_tinted
    if (is_unseen & ~flat).sum() > PICTURED_RATIO_MAX * is_hidden.sum():
        return np.zeros_like(flat)

    areas, filled = np.zeros((height, width), np.int32), np.zeros((height + 2, width + 2), np.uint8)
    tolerance = (COLOUR_DIFFERENCE_MIN,) * 3
    for index in np.flatnonzero(is_hidden):
        if not areas[y[index], x[index]]:
            seed = int(x[index]), int(y[index])
            rectangle = cv2.floodFill(background, filled, seed, (0,), tolerance, tolerance, _FLOOD)
            left, top, across, down = rectangle[3]
            new = filled[top + 1 : top + down + 1, left + 1 : left + across + 1]
            areas[top : top + down, left : left + across][new == 2] = index + 1
            new[new == 2] = 1
    hides, labels = (np.bincount(areas[y, x], kind)[areas[y, x]] for kind in (is_hidden, shows))
    is_black = background[y, x].max(axis=1) <= BLACK_MAX
    return np.asarray(is_hidden & (labels <= hides * is_black))


def redacted_runs(
    glyphs: Sequence[Glyph], redacted: Sequence[bool], to_pixels: PageTransform
) -> Iterator[RotatedBox]:
    """The box of each stretch of redacted glyphs on one line."""
    for is_chosen, pairs in groupby(zip(glyphs, redacted, strict=True), lambda pair: pair[1]):
        runs: list[list[Glyph]] = []
        for glyph, _ in pairs if is_chosen else ():
            last = runs[-1][-1] if runs else None
            if last and glyph.shares_line_with(last) and glyph.gap_to(last) < glyph.style.size:
                runs[-1].append(glyph)
            else:
                runs.append([glyph])
        for run in runs:
            if any(glyph.text.isalnum() for glyph in run):  # A field may cover its line of dots.
                yield to_pixels(edges_around(run), run[0].style.direction)
