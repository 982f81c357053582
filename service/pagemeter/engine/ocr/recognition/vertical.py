"""Restores the small kana and the punctuation of vertical Japanese.

The recognizer reads a column as a line on its side, and drops those. So the column's characters are
also set upright in a row, and what that row adds is merged in.
"""

import math
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Final

import numpy as np

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS, LineImage
from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE

_SMALL: Final = "ぁぃぅぇぉっゃゅょゎァィゥェォッャュョヮヵヶ、。"
# A cut between two characters is sought this far from where the pitch puts it, in pitches.
CUT_RANGE: Final = 0.25
# The sizes of glyphs, in pitches.
FULL_SIZE: Final = 0.85
SMALL_KANA_SIZE_MAX: Final = 0.72
PUNCTUATION_SIZE_MAX: Final = 0.42


def complete_vertical_text(column: Recognition) -> Recognition:
    is_column = column.box.runs_along(math.pi / 2)
    if not is_column or len(CHINESE_OR_JAPANESE.findall(column.text)) < 2:
        return column
    width = column.image.width
    xs = [character.position * width for character in column.characters]
    pitch = min(median(b - a for a, b in pairwise(xs)), 1.25 * LINE_PIXELS)
    cells = list(pairwise(_cuts(column.image, xs[0], pitch)))
    if not cells:
        return column
    row = np.hstack([_upright(column.image.pixels[:, start:stop], pitch) for start, stop in cells])
    characters = list(column.characters)
    for character in column.recognizer.recognize([row])[0]:
        start, stop = cells[min(int(character.position * len(cells)), len(cells) - 1)]
        held = [c for c in characters if start <= c.position * width < stop]
        if _improves(character, "".join(c.text for c in held).strip()):
            characters = [c for c in characters if c not in held]
            characters.append(character._replace(position=(start + stop) / 2 / width))
    return replace(column, characters=sorted(characters, key=lambda c: c.position))


def _improves(upright: Character, sideways: str) -> bool:
    if upright.text not in _SMALL or upright.confidence < Confidence.PLAUSIBLE / 2:
        return False
    # In Unicode, a small kana comes just before its full-size form.
    return sideways == chr(ord(upright.text) + 1) or not CHINESE_OR_JAPANESE.search(sideways)


def _cuts(image: LineImage, first_center: float, pitch: float) -> list[int]:
    """The edges of the characters' cells, each where the least ink crosses the column."""
    ink = image.ink.sum(axis=0)
    reach = max(1, round(CUT_RANGE * pitch))
    cuts = [max(0, round(first_center - pitch / 2))]
    while (expected := round(cuts[-1] + pitch)) < len(ink) - reach:
        near = np.arange(max(expected - reach, cuts[-1] + 1), expected + reach + 1)
        cuts.append(int(near[(ink[near] + abs(near - expected) / pitch).argmin()]))
    return [*cuts, len(ink)] if len(ink) - cuts[-1] > reach else cuts


def _upright(cell: Pixels, pitch: float) -> Pixels:
    """The cell on a square. A small character moves from the top right to where a row has it."""
    cell = np.ascontiguousarray(np.rot90(cell, -1)[:LINE_PIXELS])
    square = np.full((LINE_PIXELS, LINE_PIXELS, 3), np.median(cell), np.uint8)
    rows, columns = np.nonzero(abs(cell[..., 1] - np.median(cell)) > 96)
    if len(rows):
        glyph = cell[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        height, width = glyph.shape[:2]
        top, left = (LINE_PIXELS - height) // 2, (LINE_PIXELS - width) // 2
        if max(height, width) < SMALL_KANA_SIZE_MAX * pitch:
            top += max(0, min(top, round((FULL_SIZE * pitch - height) / 2)))
        if max(height, width) < PUNCTUATION_SIZE_MAX * pitch:
            left //= 3
        square[top : top + height, left : left + width] = glyph
    return square
