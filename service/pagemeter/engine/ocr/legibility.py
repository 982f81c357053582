"""Tell a page whose text was not read from one that has none.

The detector finds lines in any script. Given one that it does not know, the recogniser is unsure,
or is sure of the few letters that look Latin and skips the rest.
"""

import re
from collections.abc import Sequence
from typing import Final

from pagemeter.engine.ocr.recognition import Recognition

# Most of what the detector finds in photos and drawings is stubbier, or has fewer strokes.
PRINT_ASPECT_MIN: Final = 2
PRINT_STROKES_PER_HEIGHT_MIN: Final = 1.5
# Each engine's scale is its own. Poor scans of a script that it knows stay above these.
CONFIDENCE_MIN: Final = 0.85
TESSERACT_CONFIDENCE_MIN: Final = 0.6
# A Latin letter has about two strokes, and a Chinese character about four.
STROKES_PER_CHARACTER_MAX: Final = 7
# A stamp, a signature or a formula does not make a page illegible. A paragraph in five does.
UNREAD_SHARE_MAX: Final = 0.2
# The rest is short and scarce, so it takes one long word or a few short ones to show text.
LONG_WORD_STROKES_MIN: Final = 12
LONG_WORD_ASPECT_MIN: Final = 6  # Arabic has few strokes for its length.
SHORT_WORDS_MIN: Final = 3

# The bundled models know some letters of Greek and Vietnamese, and confidently drop the others.
# Greek shows as two whole words, unlike a formula; Vietnamese, by spellings all its own.
_GREEK_WORD: Final = r"\b(?:(?=[^\W\d]{5})\w*[\u0391-\u03c9]|[\u03b1-\u03c9]{3})"
_HALF_KNOWN: Final = re.compile(rf"{_GREEK_WORD}.*{_GREEK_WORD}|[ƠơƯư]|\bđ")


def unread_length(readings: Sequence[Recognition], *, bundled: bool) -> float:
    """0 for a legible page. Every strip has a reading, however poor; `bundled`: by the models."""
    read = [reading for reading in readings if _is_read(reading, bundled)]
    unread = [r for r in readings if _is_print(r) and not _is_read(r, bundled)]
    if len(unread) < SHORT_WORDS_MIN and not any(map(_is_long, unread)):
        return 0
    return _length(unread) if _length(unread) > UNREAD_SHARE_MAX * _length(read + unread) else 0


def _length(readings: Sequence[Recognition]) -> float:
    """In line heights, so that a headline weighs no more than its letters."""
    return sum(reading.strip.aspect for reading in readings)


def _is_read(reading: Recognition, bundled: bool) -> bool:
    if not _is_whole(reading):
        return False
    if not bundled:
        return reading.confidence >= TESSERACT_CONFIDENCE_MIN
    return reading.confidence >= CONFIDENCE_MIN and not _HALF_KNOWN.search(reading.text)


def _is_whole(reading: Recognition) -> bool:
    return reading.strokes <= STROKES_PER_CHARACTER_MAX * len(reading.text)


def _is_long(reading: Recognition) -> bool:
    return reading.strokes >= LONG_WORD_STROKES_MIN or reading.strip.aspect >= LONG_WORD_ASPECT_MIN


def _is_print(reading: Recognition) -> bool:
    if len(reading.text) > 2 and len(set(reading.text) - {" "}) == 1 and _is_whole(reading):
        return False  # A row of like shapes, such as rings or boxes.
    aspect = reading.strip.aspect
    return aspect >= PRINT_ASPECT_MIN and reading.strokes >= PRINT_STROKES_PER_HEIGHT_MIN * aspect
