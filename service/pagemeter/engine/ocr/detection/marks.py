"""Adds what the networks miss: checkboxes and lone dashes."""

from collections.abc import Iterator, Sequence
from typing import Final

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.detection.checkboxes import find_checkboxes
from pagemeter.engine.ocr.detection.dashes import find_dashes
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.recognition.lines import BoxReader, Recognition
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE, is_turned_hebrew

# A checkbox or its tick passes for one of these.
_LIKE_CHECKBOX: Final = "0ODXxVv"


def is_line(recognition: Recognition) -> bool:
    return len(recognition.text) > 1 and recognition.confidence >= Confidence.PLAUSIBLE


def _has_chinese_or_japanese(page: Sequence[Recognition]) -> bool:
    return any(len(CHINESE_OR_JAPANESE.findall(r.text)) > 1 for r in page if is_line(r))


def with_checkboxes(
    ink: Ink, reader: BoxReader, recognitions: list[Recognition]
) -> list[Recognition]:
    """A line that holds a checkbox is cut there, and its pieces are read again."""
    is_chinese_or_japanese = _has_chinese_or_japanese(recognitions)
    for state, box in find_checkboxes(ink, ink.rows):
        touched = [r for r in recognitions if ink.upright(r.box).contains(box.x, box.y)]
        if any(_is_character(box, r, ink, is_chinese_or_japanese) for r in touched):
            continue
        if any(r.language is None and is_turned_hebrew(r.text) for r in touched):
            continue  # Its final mem is a square.
        pieces = [piece for r in touched for piece in _pieces_beside(box, r.box, ink)]
        recognitions = [r for r in recognitions if r not in touched]
        recognitions += [*reader.read(pieces), reader.known(ink.on_page(box), state)]
    return recognitions


def _is_character(frame: Box, line: Recognition, ink: Ink, is_chinese_or_japanese: bool) -> bool:
    """Whether the frame is a square glyph, or a box with an entry, that was read confidently."""
    upright, characters = ink.upright(line.box), line.characters
    reach = max(frame.width, 0.8 * upright.height) / 2  # It may be only a part of a character.
    for index, character in enumerate(characters):
        distance = abs(upright.left + character.position * upright.width - frame.x)
        if distance > reach or character.confidence < Confidence.PLAUSIBLE:
            continue
        if CHINESE_OR_JAPANESE.match(character.text):
            return is_chinese_or_japanese
        nearby = "".join(c.text for c in characters[max(0, index - 1) : index + 2])
        is_in_word = len(nearby.replace(" ", "")) > 1 and character.confidence >= Confidence.CERTAIN
        if character.text.isalnum() and (is_in_word or character.text not in _LIKE_CHECKBOX):
            return True
    return False


def _pieces_beside(box: Box, line: RotatedBox, ink: Ink) -> Iterator[RotatedBox]:
    whole, line = ink.upright(line), line.facing(ink.angle)
    margin = box.width / 8
    for left, right in (whole.left, box.left - margin), (box.right + margin, whole.right):
        if right - left > whole.height / 2:
            yield line.part((left - whole.left) / whole.width, (right - whole.left) / whole.width)


def with_dashes(ink: Ink, reader: BoxReader, recognitions: list[Recognition]) -> list[Recognition]:
    """A dash replaces whatever it was taken for."""
    for text, box in find_dashes(ink, ink.rows):
        touched = [r for r in recognitions if ink.upright(r.box).contains(box.x, box.y)]
        is_alone = all(_is_one_glyph(r, ink) for r in touched)
        if is_alone and not _is_numeral_one(touched, recognitions):
            recognitions = [r for r in recognitions if r not in touched]
            recognitions.append(reader.known(ink.on_page(box), text))
    return recognitions


def _is_one_glyph(recognition: Recognition, ink: Ink) -> bool:
    """With a table's rule beside it, one glyph can be read as two, but not confidently."""
    is_narrow = ink.upright(recognition.box).width < ink.line_height
    return len(recognition.text) <= 1 or (
        is_narrow and recognition.confidence < Confidence.PLAUSIBLE
    )


def _is_numeral_one(touched: Sequence[Recognition], page: Sequence[Recognition]) -> bool:
    is_one = any(r.text == "一" and r.confidence >= Confidence.PLAUSIBLE for r in touched)
    return is_one and _has_chinese_or_japanese(page)
