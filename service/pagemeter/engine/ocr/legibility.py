"""Tells a page whose text was not read from one that has none.

The detector finds lines in any script. Given one that it does not know, the recognizer is unsure,
or is sure of the few letters that look Latin and skips the rest.
"""

from collections.abc import Sequence
from typing import Final

from pagemeter.engine.ocr.recognition import Recognition

# Most of what the detector finds in photos and drawings is shorter, or has fewer strokes.
PRINT_ASPECT_MIN: Final = 2
PRINT_STROKES_PER_HEIGHT_MIN: Final = 1.5
# A Latin letter has about two strokes, and a Chinese character about four.
STROKES_PER_CHARACTER_MAX: Final = 7
# A stamp, a signature or a formula does not make a page illegible. A paragraph in five does.
UNREAD_SHARE_MAX: Final = 0.2
# False detections are short and few, so it takes one long word or a few short ones to show text.
LONG_WORD_STROKES_MIN: Final = 12
LONG_WORD_ASPECT_MIN: Final = 6  # Arabic has few strokes for its length.
SHORT_WORDS_MIN: Final = 3


def unread_length(recognitions: Sequence[Recognition]) -> float:
    """0 for a legible page. Pass every detected box's recognition, however poor."""
    read = [recognition for recognition in recognitions if _is_read(recognition)]
    unread = [r for r in recognitions if _is_print(r) and not _is_read(r)]
    if len(unread) < SHORT_WORDS_MIN and not any(map(_is_long, unread)):
        return 0
    return _length(unread) if _length(unread) > UNREAD_SHARE_MAX * _length(read + unread) else 0


def _length(recognitions: Sequence[Recognition]) -> float:
    """In line heights, so that a headline weighs no more than its letters."""
    return sum(recognition.box.aspect for recognition in recognitions)


def _is_read(recognition: Recognition) -> bool:
    return _is_complete(recognition) and recognition.is_reliable


def _is_complete(recognition: Recognition) -> bool:
    return recognition.strokes <= STROKES_PER_CHARACTER_MAX * len(recognition.text)


def _is_long(recognition: Recognition) -> bool:
    return (
        recognition.strokes >= LONG_WORD_STROKES_MIN
        or recognition.box.aspect >= LONG_WORD_ASPECT_MIN
    )


def _is_print(recognition: Recognition) -> bool:
    if (
        len(recognition.text) > 2
        and len(set(recognition.text) - {" "}) == 1
        and _is_complete(recognition)
    ):
        return False  # A row of like shapes, such as rings or boxes.
    aspect = recognition.box.aspect
    return (
        aspect >= PRINT_ASPECT_MIN and recognition.strokes >= PRINT_STROKES_PER_HEIGHT_MIN * aspect
    )
