"""Letter spacing, which PDFium takes for a space after each letter."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_low
from typing import Final

from pagemeter.engine.text_layer.glyphs import SPACE_EMS_MIN, Glyph, Space

# Ordinary letters are closer, and the cells of a table are further apart.
TRACKING_EMS_MIN: Final = 0.04
TRACKING_EMS_MAX: Final = 0.8
# The word space of letter-spaced text is narrower.
GAP_EMS_MAX: Final = 2
# A pair such as `To` is set closer by less.
KERNING_EMS_MAX: Final = 0.15
TOUCHING_EMS_MAX: Final = 0.02
# TeX shrinks a word space no further, so closer glyphs are of one word, whatever they are.
WORD_SPACE_EMS_MIN: Final = 0.21
# Letters centred in cells, such as a calendar's days, leave gaps that differ by more.
UNEVEN_EMS_MIN: Final = 0.04
GLYPHS_MIN: Final = 3

# Evenly spaced digits may be separate numbers, and `a + b` is a formula. These are neither.
_WORD_OR_AMOUNT: Final = re.compile(r"[^\W\d_]{2}[\w.:-].|.[^\W\d_]{3}|\d[.,/:-]\d\d|[$€£#]\d\d")


def close_letter_spacing(glyphs: list[Glyph]) -> list[Glyph]:
    doubtful, known = [], set()
    for start, stop in _spaced_stretches(glyphs):
        run = glyphs[start:stop]
        gaps = [_gap(a, b) for a, b in pairwise(run) if b.space is not Space.WRITTEN]
        if len(gaps) < GLYPHS_MIN - 1 or (tracking := median_low(gaps)) > TRACKING_EMS_MAX:
            continue
        setting = run[1].style.font, round(tracking, 2)
        text = run[0].text + "".join(
            b.text if _is_inside_word(a, b, tracking) else f" {b.text}" for a, b in pairwise(run)
        )
        if _joins_whole_words(glyphs, start, stop, tracking):
            continue
        is_even = 2 * sum(abs(gap - tracking) < UNEVEN_EMS_MIN for gap in gaps) > len(gaps)
        if is_even and (tracking < WORD_SPACE_EMS_MIN or _WORD_OR_AMOUNT.search(text)):
            known.add(setting)
        doubtful.append((run, tracking, setting))
    # A bare number is letter-spaced if words on the page are set in the same way.
    for run, tracking, setting in doubtful:
        if setting in known:
            for last, glyph in pairwise(run):
                if _is_inside_word(last, glyph, tracking):
                    glyph.space = Space.NONE
                last.right += min(tracking, _gap(last, glyph)) * last.style.size
    return glyphs


def _spaced_stretches(glyphs: list[Glyph]) -> Iterator[tuple[int, int]]:
    """The stretches in which no glyph touches the next."""
    start = 0
    for index, (last, glyph) in enumerate(pairwise(glyphs), 1):
        is_spaced = TRACKING_EMS_MIN < _gap(last, glyph) < GAP_EMS_MAX
        if is_spaced and last.style.font == glyph.style.font and last.shares_line_with(glyph):
            continue
        # The letters of a ligature share one box.
        if last.left == glyph.left and last.style is glyph.style:
            continue
        if index - start >= GLYPHS_MIN:
            yield start, index
        start = index
    if len(glyphs) - start >= GLYPHS_MIN:
        yield start, len(glyphs)


def _joins_whole_words(glyphs: list[Glyph], start: int, stop: int, tracking: float) -> bool:
    """In `is a b or`, the stretch begins and ends with letters of ordinary words."""

    def tightening(index: int) -> float:
        """How much closer than the stretch's letters this glyph is to the one before."""
        if not 0 < index < len(glyphs) or glyphs[index].space is not Space.NONE:
            return 0
        return tracking - _gap(glyphs[index - 1], glyphs[index])

    def is_attached(index: int, outwards: int) -> bool:
        # A narrow word space is no wider than kerning, but kerning closes one pair, not two.
        touch = min(tightening(index), tightening(index + outwards)) > tracking - TOUCHING_EMS_MAX
        return touch or tightening(index) > KERNING_EMS_MAX

    def is_word_gap(index: int) -> bool:
        return not _is_inside_word(glyphs[index - 1], glyphs[index], tracking)

    return (is_attached(start, -1) and not is_word_gap(start + 1)) or (
        is_attached(stop, 1) and not is_word_gap(stop - 1)
    )


def _is_inside_word(last: Glyph, glyph: Glyph, tracking: float) -> bool:
    return glyph.space is not Space.WRITTEN and _gap(last, glyph) < tracking + SPACE_EMS_MIN


def _gap(last: Glyph, glyph: Glyph) -> float:
    return (glyph.left - last.right) / last.style.size
