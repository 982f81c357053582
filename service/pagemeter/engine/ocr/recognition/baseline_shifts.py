"""Finds the superscripts and subscripts in a recognized line, so that none joins a number."""

import re
from dataclasses import replace
from itertools import groupby
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.recognition.glyphs import match_glyphs
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS, LineImage
from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.superscripts import to_subscript, to_superscript

# All in heights of the line's capitals. Office programs raise a superscript by 0.45 or more, and
# old-style figures differ from each other by under 0.3.
RAISE_MIN: Final = 0.34
DROP_MIN: Final = 0.1
# A comma, a quotation mark or a degree sign is lower, and an ordinary digit is higher.
SHIFTED_HEIGHTS: Final = 0.42, 0.95
# The baseline is taken from this near, since a long line may curve.
NEIGHBOUR_PIXELS: Final = 5 * LINE_PIXELS
# The paper under a true superscript has less of this faint ink.
FADED_CONTRAST_SHARE: Final = 0.2
FADED_AREA_SHARE: Final = 0.04
_DESCENDERS: Final = "gjpqyJQ"
_SEPARATOR: Final = re.compile(r"\d[.,]")


def mark_baseline_shifts(recognition: Recognition) -> Recognition:
    text = "".join(character.text for character in recognition.characters)
    if len(text) < 2 or not any(map(str.isdecimal, text)):
        return recognition
    characters = recognition.characters
    glyphs = match_glyphs(recognition)
    on_baseline = [
        glyph
        for character, glyph in zip(characters, glyphs, strict=True)
        if glyph and character.text.isalnum() and character.text not in _DESCENDERS
    ]
    if len(on_baseline) < 2:
        return recognition
    capital_height = float(np.quantile([g.height for g in on_baseline], 0.9, method="higher"))
    shifts = [0] * len(characters)
    for index, (character, glyph) in enumerate(zip(characters, glyphs, strict=True)):
        follows_digit = index and characters[index - 1].text.isdecimal()
        # Where blur has joined a digit to its footnote mark, only the mark is raised.
        is_shared = glyph and glyph in glyphs[index + 1 : index + 2] and glyph.width < glyph.height
        if (
            glyph
            and not is_shared
            and (character.text.isdecimal() or (follows_digit and character.text.isalpha()))
        ):
            shift = _shift(glyph, on_baseline, capital_height)
            # A comma that blur has joined to the next digit makes that look lowered.
            is_after_comma = shift < 0 and _SEPARATOR.fullmatch(text[max(0, index - 2) : index])
            if shift and not (is_after_comma or _has_faded(glyph, shift, recognition.image)):
                shifts[index] = shift
    if not any(shifts):
        return recognition
    _extend_over_signs(shifts, recognition, glyphs)
    return replace(recognition, characters=_shifted(recognition, shifts, glyphs))


def _shift(glyph: Box, on_baseline: list[Box], capital_height: float) -> int:
    """1 for a superscript, -1 for a subscript, and otherwise 0."""
    if not SHIFTED_HEIGHTS[0] <= glyph.height / capital_height <= SHIFTED_HEIGHTS[1]:
        return 0
    near = [g for g in on_baseline if abs(g.x - glyph.x) <= NEIGHBOUR_PIXELS and g != glyph]
    if not near:
        return 0
    # Weighted, so that one full-size digit outvotes its exponent's several.
    bottoms, weights = [g.bottom for g in near], [g.height**3 for g in near]
    baseline = np.quantile(bottoms, 0.5, weights=weights, method="inverted_cdf")
    raised = float(baseline - glyph.bottom) / capital_height
    is_below_capitals = baseline - glyph.top < 0.62 * capital_height
    return 1 if raised >= RAISE_MIN else -1 if -raised >= DROP_MIN and is_below_capitals else 0


def _has_faded(glyph: Box, shift: int, image: LineImage) -> bool:
    """Whether this is what remains of a full-size glyph, as on thermal paper."""
    green = image.pixels[..., 1]
    levels = abs(green - np.median(green))
    rest = glyph.moved(0, shift * (0.8 * glyph.height + 3))
    rest = Box.centered(rest.x, rest.y, glyph.width, 0.6 * glyph.height)
    faint = levels[rest.slices] > FADED_CONTRAST_SHARE * levels[glyph.slices].max()
    return bool(faint.sum() > FADED_AREA_SHARE * faint.size)


def _extend_over_signs(shifts: list[int], line: Recognition, glyphs: list[Box | None]) -> None:
    """An exponent's sign, or a comma between footnote marks, is raised with the digit after it."""
    for index in range(len(shifts) - 1):
        glyph, following = glyphs[index : index + 2]
        if shifts[index + 1] == 1 and line.characters[index].text in "-\u2212+," and glyph:
            shifts[index] = int(following is not None and glyph.y <= following.bottom + 2)


def _shifted(line: Recognition, shifts: list[int], glyphs: list[Box | None]) -> list[Character]:
    def is_false_space(index: int) -> bool:
        """The recognizer often takes the paper under a superscript for a space."""
        if not (0 < index < len(shifts) - 1 and shifts[index + 1] and glyphs[index] is None):
            return False
        before, after = glyphs[index - 1], glyphs[index + 1]
        return bool(before and after and after.left - before.right < 0.4 * after.height)

    pairs = enumerate(zip(shifts, line.characters, strict=True))
    kept = [pair for index, pair in pairs if not is_false_space(index)]
    result: list[Character] = []
    for shift, group in groupby(kept, lambda pair: pair[0]):
        run = [character for _, character in group]
        if shift:
            text = (to_superscript if shift > 0 else to_subscript)("".join(c.text for c in run))
            run = [run[min(n, len(run) - 1)]._replace(text=new) for n, new in enumerate(text)]
        result += run
    return result
