"""Restores the spaces that a line's ink shows, and that its reading lacks."""

from bisect import bisect
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Final

from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE

# In heights of the line's capitals. Even two narrow letters of a typewriter are closer together.
SPACE_WIDTH_MIN: Final = 0.6
# Spaced letters are as far apart, but evenly. A space is this many times their usual gap.
SPACE_GAPS_MIN: Final = 2.5
# Digits that are this far apart stand in cells of their own, however evenly.
CELL_GAP_MIN: Final = 1


def restore_spaces(line: Recognition) -> Recognition:
    """The recognizer can miss a space, and so join two words or two numbers."""
    glyphs = line.image.glyphs
    if line.language or len(glyphs) < 2:
        return line
    height = sorted(glyph.height for glyph in glyphs)[len(glyphs) * 3 // 4]
    usual = median(after.left - before.right for before, after in pairwise(glyphs))
    characters = list(line.characters)
    spaces = [c.position * line.image.width for c in characters if c.text == " "]
    for before, after in pairwise(glyphs):
        # A letter that touches a rule is no glyph, so the gap must be seen to be blank.
        gap, between = after.left - before.right, slice(int(before.right), int(after.left))
        has_border = any(before.x < x < after.x for x in line.image.borders)
        is_wide = gap >= SPACE_WIDTH_MIN * height and not line.image.inked_columns[between].any()
        if not (has_border or is_wide):
            continue
        if any(before.left <= x <= after.right for x in spaces):  # Positions are coarse.
            continue
        position = (before.right + after.left) / 2 / line.image.width
        index = bisect(characters, position, key=lambda character: character.position)
        pair = "".join(character.text for character in characters[max(0, index - 1) : index + 1])
        is_cell = has_border or (pair.isdecimal() and gap >= CELL_GAP_MIN * height)
        is_joined = len(pair) == 2 and pair.isalnum() and not CHINESE_OR_JAPANESE.search(pair)
        if is_joined and (is_cell or gap >= SPACE_GAPS_MIN * usual):
            characters.insert(index, Character(" ", position, 1))
    return replace(line, characters=characters)
