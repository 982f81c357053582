"""The image of one line of text, as recognizers take it, and what its ink shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import Box
from pagemeter.documents.raster import Pixels

LINE_PIXELS: Final = 48  # The recognizer's input height.
# The top and bottom of a line's image hold underlines and parts of the neighbouring lines.
MIDDLE_ROWS: Final = slice(LINE_PIXELS // 5, -LINE_PIXELS // 6)
GLYPH_PIXELS_MIN: Final = 6

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class LineImage:
    pixels: Pixels
    borders: Sequence[int] = ()
    """The columns at which a cell's border was erased."""

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    def columns(self, start: int, stop: int) -> Self:
        return type(self)(self.pixels[:, max(0, start) : stop])

    @cached_property
    def ink(self) -> Mask:
        """Ink is whichever of the dark and the light pixels are fewer."""
        light = _binarize(self.pixels)
        return np.asarray(light != (2 * cv2.countNonZero(light) > light.size))

    @cached_property
    def inked_columns(self) -> Mask:
        return np.asarray(self.ink[MIDDLE_ROWS].any(axis=0))

    @cached_property
    def strokes(self) -> float:
        """How many strokes a level line through the letters crosses. Rules hardly count."""
        light = _binarize(self.pixels[len(self.pixels) // 4 : -len(self.pixels) // 4])
        return float(np.median(np.count_nonzero(np.diff(light), axis=1))) / 2

    @cached_property
    def glyphs(self) -> list[Box]:
        """From the left. Components above one another, as in `i` or `%`, are one glyph."""
        _, stats = label_components(self.ink)
        glyphs: list[Box] = []
        for left, top, width, height, area in sorted(stats[1:].tolist()):
            box = Box(left, top, left + width, top + height)
            is_from_next_line = box.bottom < LINE_PIXELS / 5 or box.top > LINE_PIXELS * 5 / 6
            if area < GLYPH_PIXELS_MIN or is_from_next_line or _is_rule(box, area):
                continue
            if glyphs and glyphs[-1].right - left > min(width, glyphs[-1].width) / 2:
                glyphs[-1] = Box.around([glyphs[-1], box])
            else:
                glyphs.append(box)
        return glyphs


def label_components(ink: Mask) -> tuple[cv2.typing.MatLike, cv2.typing.MatLike]:
    """Each pixel's label, and each label's left, top, width, height and area. The paper is 0."""
    # With statistics, this algorithm takes half the time of the default one.
    found = cv2.connectedComponentsWithStatsWithAlgorithm(
        ink.view(np.uint8), 8, cv2.CV_32S, cv2.CCL_GRANA
    )
    return found[1], found[2]


def _binarize(pixels: Pixels) -> cv2.typing.MatLike:
    return cv2.threshold(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), 0, 1, cv2.THRESH_OTSU)[1]


def _is_rule(box: Box, area: int) -> bool:
    """A cell's border or an underline, which is long and reaches the image's edge or is hollow."""
    long = max(box.width, box.height)
    if box.top > 0 and box.bottom < LINE_PIXELS:
        return long > 1.5 * LINE_PIXELS and area < 4 * long
    return box.height >= LINE_PIXELS - 2 or (long > LINE_PIXELS / 2 and area < 2.5 * long)
