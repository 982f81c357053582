"""Writes a recognized line's superscripts and subscripts, so that none joins a number."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from statistics import median
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.superscripts import to_subscript, to_superscript

# In heights of the digits before it. A broken digit is short too, but reaches no higher.
RAISED_TOP_MIN: Final = 0.12
RAISED_BOTTOM_MIN: Final = 0.33


def raise_footnote_marks(line: Recognition) -> Recognition:
    """A mark that the small recognizer overlooked would become the last digit of its amount."""
    characters = list(line.characters)
    text = "".join(character.text[0] for character in characters)
    for found in re.finditer(r"\d\d[)%]?\d(?!\S)", text):
        end, glyphs = found.end(), line.image.glyphs
        before, last = characters[end - 2 : end]
        x = last.position * line.image.width
        index = min(range(len(glyphs)), key=lambda n: abs(glyphs[n].x - x), default=0)
        if _is_raised(index, glyphs):
            # Where the two readings differ, the mark's level may also go to the digit before it.
            has_two = glyphs[index].width > glyphs[index].height or _is_raised(index - 1, glyphs)
            characters[end - 2] = before._replace(level=before.level * has_two)
            characters[end - 1] = last._replace(level=1)
    return replace(line, characters=characters)


def _is_raised(index: int, glyphs: Sequence[Box]) -> bool:
    if index < 2:
        return False
    before, mark = glyphs[max(0, index - 5) : index], glyphs[index]
    # Those of the usual height, and so no point and no bracket.
    height = median(glyph.height for glyph in before)
    digits = sorted(before, key=lambda glyph: abs(glyph.height - height))[:2]
    is_higher = min(digit.top for digit in digits) - mark.top >= RAISED_TOP_MIN * height
    is_lifted = min(digit.bottom for digit in digits) - mark.bottom >= RAISED_BOTTOM_MIN * height
    return is_higher and is_lifted


def write_baseline_shifts(line: Recognition) -> Recognition:
    characters: list[Character] = []
    for level, group in groupby(line.characters, lambda character: character.level):
        run = list(group)
        if level:
            text = (to_superscript if level > 0 else to_subscript)("".join(c.text for c in run))
            run = [run[min(n, len(run) - 1)]._replace(text=new) for n, new in enumerate(text)]
        characters += run
    return replace(line, characters=characters)
