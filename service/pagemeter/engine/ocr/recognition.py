"""Read one run of text. Lines go singly, since batches spend most on padding."""

import math
from dataclasses import dataclass
from typing import Final, cast

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Pixels, RotatedBox
from pagemeter.engine.ocr import models

LINE_PIXELS: Final = 48  # The model's input height.
# Attention costs by the square of the length. This holds some 500 characters; more are squeezed.
LENGTH_PIXELS_MAX: Final = 9600
LENGTH_PIXELS_MIN: Final = 16
# The longest strips are running text, which is set close. Their margins hold the tails of the
# line above, which read as accents, so only this share of their height is cut out.
RUNNING_TEXT_ASPECT_MIN: Final = 15
RUNNING_TEXT_HEIGHT_SHARE: Final = 0.85


@dataclass(frozen=True)
class Recognition:
    strip: RotatedBox
    text: str
    confidence: float
    strokes: float
    """How much print the strip holds, whatever was read."""


def read_strip(pixels: Pixels, strip: RotatedBox) -> Recognition:
    line = cut_out(pixels, strip)
    chances = models.recognize(line)
    # Greedy CTC decoding: the likeliest symbol at each step, less repeats and blanks.
    symbols = chances.argmax(axis=1)
    steps = np.flatnonzero((symbols != 0) & (np.diff(symbols, prepend=0) != 0))
    text = " ".join("".join(models.alphabet()[symbol] for symbol in symbols[steps]).split())
    confidence = float(chances[steps, symbols[steps]].mean()) if text else 0
    return Recognition(strip, text, confidence, count_strokes(line))


def count_strokes(line: Pixels) -> float:
    """How many strokes a level cut through the letters meets. Rules and leaders hardly count."""
    grey = cv2.cvtColor(line[LINE_PIXELS // 4 : -LINE_PIXELS // 4], cv2.COLOR_BGR2GRAY)
    _, ink = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    return float(np.median(np.count_nonzero(np.diff(ink), axis=1))) / 2


def cut_out(pixels: Pixels, strip: RotatedBox) -> Pixels:
    """The strip, level and at the model's height, from the picture at its full size."""
    left, top, right, bottom = (max(0, int(edge)) for edge in strip.bounds())
    area = pixels[top : bottom + 2, left : right + 2]
    # Warping only samples, so large print is cut out large and then averaged down.
    zoom = max(1, LINE_PIXELS / strip.height)
    share = RUNNING_TEXT_HEIGHT_SHARE if strip.aspect >= RUNNING_TEXT_ASPECT_MIN else 1
    width, height = math.ceil(strip.length * zoom), round(strip.height * share * zoom)
    cos, sin = math.cos(strip.angle), math.sin(strip.angle)
    turn = np.array([[cos, -sin], [sin, cos]]) / zoom
    shift = (strip.x - left - 0.5, strip.y - top - 0.5) - turn @ ((width - 1) / 2, (height - 1) / 2)
    level = cv2.warpAffine(
        area,
        np.column_stack([turn, shift]),
        (width, height),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    length = min(max(round(LINE_PIXELS * strip.aspect), LENGTH_PIXELS_MIN), LENGTH_PIXELS_MAX)
    line = cv2.resize(level, (length, LINE_PIXELS), interpolation=cv2.INTER_AREA)
    # Faded print reads better at full contrast.
    return cast(Pixels, cv2.normalize(line, line, 0, 255, cv2.NORM_MINMAX))
