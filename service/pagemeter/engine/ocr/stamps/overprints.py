"""Reads a doubtful line again without the coloured ink that crosses it, such as a seal's."""

from collections.abc import Sequence
from typing import Final, cast

import cv2
import numpy as np

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.lines import BoxReader, Recognition, Recognizer
from pagemeter.engine.ocr.stamps.layer import CHROMA_MIN

# Of a line's pixels. Less colour spoils no character.
COLOURED_SHARE_MIN: Final = 0.02
# A stroke may pass for this many characters. More is an entry in coloured ink, which must stay.
LOST_CHARACTERS_MAX: Final = 2


def read_without_colour(
    pixels: Pixels, lines: Sequence[Recognition], recognizer: Recognizer
) -> list[Recognition]:
    crossed = [line for line in lines if _is_doubtful(line) and _has_colour(line.image.pixels)]
    if not crossed:
        return list(lines)
    blue, green, red = cv2.split(pixels)
    palest = cast(Pixels, cv2.cvtColor(cv2.max(blue, cv2.max(green, red)), cv2.COLOR_GRAY2BGR))
    again = BoxReader(palest, recognizer).read([line.box for line in crossed])
    better = {old: new for old, new in zip(crossed, again, strict=True) if _is_better(new, old)}
    return [better.get(line, line) for line in lines]


def _is_doubtful(line: Recognition) -> bool:
    return min((c.confidence for c in line.characters), default=0) < Confidence.LIKELY


def _has_colour(line: Pixels) -> bool:
    chroma = np.ptp(line[::3, ::3], axis=2)
    return bool(np.mean(chroma > np.median(chroma) + CHROMA_MIN) >= COLOURED_SHARE_MIN)


def _is_better(new: Recognition, old: Recognition) -> bool:
    sure = sum(character.confidence >= Confidence.SURE for character in old.characters)
    is_whole = len(new.characters) >= max(sure, len(old.characters) - LOST_CHARACTERS_MAX)
    return is_whole and new.confidence > old.confidence
