"""Fits each word to its print, and sets those of a skewed line level.

Poppler breaks a word wherever its baseline has risen by half a point, and search then misses it.
It also breaks a line that has risen by half its height, and may then copy the parts out of order.
"""

import math
from dataclasses import replace
from typing import Final

from pagemeter.datamodel.geometry import RotatedBox, rotate

# At a steeper angle, the ends of a level word would leave its print.
SKEW_RADIANS_MAX: Final = math.radians(12)
# How far a word may move towards the middle of its line, in heights. It still covers its print.
SHIFT_MAX: Final = 0.2
# OCR's boxes have a margin. Text as high as that makes Poppler read across a narrow gutter.
HEIGHT_SHARE: Final = 0.85


def leveled(word: RotatedBox, line: RotatedBox) -> RotatedBox:
    word = replace(word, height=HEIGHT_SHARE * word.height)
    axis = round(word.angle / (math.pi / 2)) * math.pi / 2
    if abs(word.angle - axis) > SKEW_RADIANS_MAX:
        return word
    offset, limit = line.center(axis)[1] - word.center(axis)[1], SHIFT_MAX * word.height
    dx, dy = rotate(0, max(-limit, min(offset, limit)), axis)
    return replace(word, x=word.x + dx, y=word.y + dy, angle=axis)
