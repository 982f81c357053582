"""Adds what the networks miss on a page: checkboxes, lone dashes, and undetected print."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Final

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.checkboxes import find_checkboxes
from pagemeter.engine.ocr.dashes import find_dashes
from pagemeter.engine.ocr.ink import Ink
from pagemeter.engine.ocr.missed_text import LINE_ASPECT_MIN, find_missed_text
from pagemeter.engine.ocr.orientation import CONFIDENCE_SURE, runs_along
from pagemeter.engine.ocr.recognition import BoxReader, Character, Recognition
from pagemeter.engine.scripts import CHINESE_OR_JAPANESE

# A sideways table has at least this many lines. A note up the margin has no cells to complete.
SIDEWAYS_LINES_MIN: Final = 3
# A speck or a stray stroke passes for one of these characters, but less confidently.
LONE_GLYPH_CONFIDENCE_MIN: Final = 0.9
_LONE_GLYPHS: Final = re.compile(r"[-+(]?[\d$€£%+A-Za-z][\d.,%A-Za-z]*\)?")
# No checkbox is read as one of these. The square is a bold letter, or a box with an entry.
_UNLIKE_CHECKBOX: Final = re.compile(r"(?i)[2-9a-ce-np-uwyz]")


def add_missed_ink(
    pixels: Pixels, reader: BoxReader, recognitions: list[Recognition], page_angle: float
) -> list[Recognition]:
    for quarters in (1, 3, 0):
        angle = page_angle + quarters * math.pi / 2
        lines = [r.box for r in recognitions if _is_line(r) and runs_along(r.box, angle)]
        if quarters == 0 or len(lines) >= SIDEWAYS_LINES_MIN:
            ink = Ink(pixels, angle, lines)
            rows = [ink.upright(line) for line in lines]
            recognitions = _with_checkboxes(ink, rows, reader, recognitions)
            recognitions = _with_dashes(ink, rows, reader, recognitions)
            recognitions += _missed_text(ink, rows, reader, recognitions)
    return recognitions


def _is_line(recognition: Recognition) -> bool:
    return len(recognition.text) > 1 and recognition.confidence >= CONFIDENCE_SURE


def _with_checkboxes(
    ink: Ink, rows: Sequence[Box], reader: BoxReader, recognitions: list[Recognition]
) -> list[Recognition]:
    """A line that holds a checkbox is cut there, and its pieces are read again."""
    is_chinese_or_japanese = sum(len(CHINESE_OR_JAPANESE.findall(r.text)) > 2 for r in recognitions)
    for state, box in find_checkboxes(ink, rows):
        touched = [r for r in recognitions if ink.upright(r.box).contains(box.x, box.y)]
        inside = "".join(c.text for r in touched for c in _characters_in(box, r, ink))
        # Many Chinese characters are square frames.
        if _UNLIKE_CHECKBOX.search(inside) or (
            is_chinese_or_japanese and CHINESE_OR_JAPANESE.search(inside)
        ):
            continue
        pieces = [piece for r in touched for piece in _pieces_beside(box, r.box, ink)]
        recognitions = [r for r in recognitions if r not in touched]
        recognitions += [*reader.read(pieces), reader.known(ink.on_page(box), state)]
    return recognitions


def _characters_in(box: Box, recognition: Recognition, ink: Ink) -> list[Character]:
    line = ink.upright(recognition.box)
    reach = max(box.width, 0.8 * line.height) / 2  # The frame may be only a part of a character.
    return [
        character
        for character in recognition.characters
        if abs(line.left + character.position * line.width - box.x) <= reach
        and character.confidence >= CONFIDENCE_SURE
    ]


def _pieces_beside(box: Box, line: RotatedBox, ink: Ink) -> Iterator[RotatedBox]:
    whole, line = ink.upright(line), line.facing(ink.angle)
    margin = box.width / 8
    for left, right in (whole.left, box.left - margin), (box.right + margin, whole.right):
        if right - left > whole.height / 2:
            yield line.part((left - whole.left) / whole.width, (right - whole.left) / whole.width)


def _with_dashes(
    ink: Ink, rows: Sequence[Box], reader: BoxReader, recognitions: list[Recognition]
) -> list[Recognition]:
    """A dash replaces whatever single character it was taken for."""
    for text, box in find_dashes(ink, rows):
        touched = [r for r in recognitions if ink.upright(r.box).contains(box.x, box.y)]
        if all(len(r.text) <= 1 for r in touched) and not _is_numeral_one(touched, recognitions):
            recognitions = [r for r in recognitions if r not in touched]
            recognitions.append(reader.known(ink.on_page(box), text))
    return recognitions


def _is_numeral_one(touched: Sequence[Recognition], page: Sequence[Recognition]) -> bool:
    is_one = any(r.text == "一" and r.confidence >= CONFIDENCE_SURE for r in touched)
    return is_one and any(_is_line(r) and CHINESE_OR_JAPANESE.search(r.text) for r in page)


def _missed_text(
    ink: Ink, rows: Sequence[Box], reader: BoxReader, recognitions: Sequence[Recognition]
) -> list[Recognition]:
    """A whole line is kept however it reads, since print that is not read must become a gap."""
    covered = [ink.upright(r.box) for r in recognitions]
    found = reader.read([ink.on_page(box) for box in find_missed_text(ink, rows, covered)])
    return [
        r
        for r in found
        if r.box.aspect >= LINE_ASPECT_MIN
        or (r.confidence >= LONE_GLYPH_CONFIDENCE_MIN and _LONE_GLYPHS.fullmatch(r.text))
    ]
