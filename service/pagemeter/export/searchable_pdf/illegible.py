"""Keeps the words of an old OCR layer where our own reading is illegible.

Another program, or a person, may have read the handwriting that we could not.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox, rotate
from pagemeter.datamodel.page import ILLEGIBLE, Word
from pagemeter.export.searchable_pdf.existing_text import Character


def old_words_on_illegible(
    characters: Sequence[Character], words: Sequence[Word]
) -> dict[Word, list[Word]]:
    """The old words that take the place of each illegible one among `words`.

    An old layer only roughly fits the print, so an old word belongs to the nearest new one,
    provided that the two are on one line.
    """
    if not any(word.text == ILLEGIBLE for word in words):
        return {}
    left, top, right, bottom = np.array([word.box.bounds for word in words]).T
    kept = defaultdict(list)
    for old in _split_words(characters):
        box = Box.around(character.box for character in old)
        dx, dy = box.x - np.clip(box.x, left, right), box.y - np.clip(box.y, top, bottom)
        nearest = words[int(np.hypot(dx, dy).argmin())]
        if nearest.text == ILLEGIBLE and (place := _on_line(box, nearest.box)):
            kept[nearest].append(Word(_text(old), place))
    return kept


def _split_words(characters: Sequence[Character]) -> list[list[Character]]:
    words: list[list[Character]] = []
    for character in characters:
        if character.starts_word or not words:
            words.append([])
        words[-1].append(character)
    return words


def _text(characters: Sequence[Character]) -> str:
    """PDFium gives a character beyond sixteen bits as two surrogates."""
    text = "".join(character.text for character in characters)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _on_line(box: Box, line: RotatedBox) -> RotatedBox | None:
    """The box, moved onto the line so that its words share a baseline. None if it is far off."""
    old = box.as_rotated().facing(line.angle)
    offset = line.center(line.angle)[1] - old.center(line.angle)[1]
    if abs(offset) > line.height + old.height:
        return None
    dx, dy = rotate(0, offset, line.angle)
    return replace(line, x=old.x + dx, y=old.y + dy, length=old.length)
