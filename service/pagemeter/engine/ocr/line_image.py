"""The image of one line of text, as recognizers take it."""

import math
from typing import Final, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels

LINE_PIXELS: Final = 48  # The recognizer's input height.
# Attention costs by the square of the length. This holds some 500 characters; more are squeezed.
LENGTH_PIXELS_MAX: Final = 9600
LENGTH_PIXELS_MIN: Final = 16
# The longest boxes are running text, which is set close. Their margins hold the tails of the
# line above, which read as accents, so only this share of their height is cropped.
RUNNING_TEXT_ASPECT_MIN: Final = 15
RUNNING_TEXT_HEIGHT_SHARE: Final = 0.85


def count_strokes(line: Pixels) -> float:
    """How many strokes a level line through the letters crosses. Rules hardly count."""
    grey = cv2.cvtColor(line[LINE_PIXELS // 4 : -LINE_PIXELS // 4], cv2.COLOR_BGR2GRAY)
    _, ink = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    return float(np.median(np.count_nonzero(np.diff(ink), axis=1))) / 2


def crop_line(pixels: Pixels, box: RotatedBox) -> Pixels:
    """The box's pixels, level and at the recognizer's height, from the full-size image."""
    left, top, right, bottom = (max(0, int(edge)) for edge in box.bounds)
    area = pixels[top : bottom + 2, left : right + 2]
    # Warping only samples, so large print is cropped large and then averaged down.
    zoom = max(1, LINE_PIXELS / box.height)
    share = RUNNING_TEXT_HEIGHT_SHARE if box.aspect >= RUNNING_TEXT_ASPECT_MIN else 1
    width, height = math.ceil(box.length * zoom), round(box.height * share * zoom)
    cos, sin = math.cos(box.angle), math.sin(box.angle)
    turn = np.array([[cos, -sin], [sin, cos]]) / zoom
    shift = (box.x - left - 0.5, box.y - top - 0.5) - turn @ ((width - 1) / 2, (height - 1) / 2)
    level = cv2.warpAffine(
        area,
        np.column_stack([turn, shift]),
        (width, height),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    length = min(max(round(LINE_PIXELS * box.aspect), LENGTH_PIXELS_MIN), LENGTH_PIXELS_MAX)
    line = cv2.resize(level, (length, LINE_PIXELS), interpolation=cv2.INTER_AREA)
    # Faded print reads better at full contrast.
    return cast(Pixels, cv2.normalize(line, line, 0, 255, cv2.NORM_MINMAX))


def ink_mask(line: Pixels) -> NDArray[np.bool_]:
    """Ink is whichever of the dark and the light pixels are fewer."""
    _, light = cv2.threshold(cv2.cvtColor(line, cv2.COLOR_BGR2GRAY), 0, 1, cv2.THRESH_OTSU)
    return np.asarray(light != (light.mean() > 0.5))
