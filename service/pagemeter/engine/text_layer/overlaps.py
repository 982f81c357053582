"""Glyphs that are drawn over one another: overprinting, accents, ligatures and underscores."""

import math
import unicodedata
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Final

from pagemeter.engine.text_layer.glyphs import (
    SPACE_EMS_MIN,
    Edges,
    Glyph,
    Space,
    edges_around,
    turn,
    without,
)
from pagemeter.engine.writing_systems import RIGHT_TO_LEFT

# Fake bold and shadows are offset by less. A double letter is offset by a whole width.
OVERPRINT_EMS_MAX: Final = 0.15
OVERPRINT_WIDTHS_MAX: Final = 0.4
# Further copies are still dropped, but their objects are not remembered.
OVERPRINTS_MAX: Final = 32
# Fewer dots are an ellipsis, not a line to write on.
LEADER_DOTS_MIN: Final = 4

_COMBINING: Final = dict(
    zip(
        "`\xb4^\u02c6~\u02dc\xaf\u02c9\u02d8\u02d9\xa8\u02da\u02dd\u02c7\xb8\u02db",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c"
        "\u0327\u0328",
        strict=True,
    )
)
_DOTTED: Final = {"\u0131": "i", "\u0237": "j"}
_LAM_ALEFS: Final = {"\u0644" + alef for alef in "\u0622\u0623\u0625\u0627"}
_FILLERS: Final = frozenset("_.…")


def drop_overprints(glyphs: list[Glyph]) -> list[Glyph]:
    """Keeps the first of the copies of a glyph in one place."""
    cells: dict[tuple[str, float], dict[tuple[int, int], Glyph]] = defaultdict(dict)
    copies = set()
    for style, run in groupby(glyphs, attrgetter("style")):
        # A cell is twice the tolerance, so a copy is in it or in the nearer of its neighbours.
        size = round(2 * OVERPRINT_EMS_MAX * style.size, 6) or 1
        for glyph in run:
            places, x, y = cells[glyph.text, size], glyph.left / size, glyph.bottom / size
            i, j = round(x), round(y)
            for place in (i, j), (i - 1, j), (i, j - 1), (i - 1, j - 1):
                if place in places and _is_copy(glyph, first := places[place]):
                    if len(first.objects) < OVERPRINTS_MAX:
                        first.objects += glyph.objects
                    copies.add(glyph)
                    break
            else:
                places[math.floor(x), math.floor(y)] = glyph
    return without(glyphs, copies)


def _is_copy(glyph: Glyph, first: Glyph) -> bool:
    # The last letter of `ffi` has the ligature's box, which starts close to the `i` of `di`.
    width = min(first.right - first.left, glyph.right - glyph.left)
    return (
        abs(first.left - glyph.left) < OVERPRINT_WIDTHS_MAX * width
        and abs(first.bottom - glyph.bottom) < OVERPRINT_EMS_MAX * glyph.style.size
        and first.style.direction == glyph.style.direction
        and _place(first) != _place(glyph)
    )


def attach_accents(glyphs: list[Glyph]) -> list[Glyph]:
    """TeX draws an accent as a glyph of its own, which PDFium may move far from its letter."""
    if not (accents := [glyph for glyph in glyphs if glyph.text in _COMBINING]):
        return glyphs
    attached, center = set(), attrgetter("center")
    bases = sorted((g for g in glyphs if g.text.isalpha() and g.text not in _COMBINING), key=center)
    for accent in accents:
        reach = accent.style.size / 4
        low, high = (bisect(bases, accent.center + dx, key=center) for dx in (-reach, reach))
        letters = [
            letter
            for letter in bases[low:high]
            if letter.shares_line_with(accent) and letter.left < accent.center < letter.right
        ]
        if letters:
            letter = min(letters, key=lambda letter: abs(letter.center - accent.center))
            marked = _DOTTED.get(letter.text, letter.text) + _COMBINING[accent.text]
            letter.text = unicodedata.normalize("NFC", marked)
            letter.objects += accent.objects
            attached.add(accent)
    return without(glyphs, attached)


def join_arabic_ligatures(glyphs: list[Glyph]) -> list[Glyph]:
    """PDFium reverses a ligature's letters with the line, if the font maps it to several.

    Lam always comes before alef, which shows the fonts where that has happened.
    """
    letters = (glyph for glyph in glyphs if RIGHT_TO_LEFT.match(glyph.text))
    ligatures = [parts for _, same in groupby(letters, _place) if len(parts := list(same)) > 1]
    texts = ["".join(part.text for part in parts) for parts in ligatures]
    reversed_fonts = {
        parts[0].style.font
        for parts, text in zip(ligatures, texts, strict=True)
        if text[::-1] in _LAM_ALEFS
    }
    for (first, *_), text in zip(ligatures, texts, strict=True):
        is_reversed = first.style.font in reversed_fonts and text not in _LAM_ALEFS
        first.text = text[::-1] if is_reversed else text
    joined = {part for parts in ligatures for part in parts[1:]}
    return [glyph for glyph in glyphs if glyph not in joined]


def drop_filled_blanks(glyphs: list[Glyph], fields: Sequence[Edges]) -> list[Glyph]:
    """Underscores or dots with text or a field's value on them are a rule. An empty blank stays."""
    dropped: set[Glyph] = set()
    by_direction = defaultdict(list)
    for blank in _blanks(glyphs):
        by_direction[blank[0].style.direction].append(blank)
    for direction, blanks in by_direction.items():
        # Each is the height of a baseline, and the stretch of it that is written on.
        written = [
            (glyph.style.baseline, glyph.center, glyph.center)
            for glyph in glyphs
            if glyph.style.direction == direction and glyph.text.isalnum()
        ]
        for left, bottom, right, top in (turn(field, direction) for field in fields):
            margin = (right - left) / 4
            written.append((bottom + (top - bottom) / 4, left + margin, right - margin))
        written.sort()
        for blank in blanks:
            left, _, right, _ = edges_around(blank)
            baseline, size = blank[0].style.baseline, blank[0].style.size
            low, high = (bisect(written, (baseline + ems * size,)) for ems in (-0.35, 0.65))
            if any(left < end and start < right for _, start, end in written[low:high]):
                dropped.update(blank)
    return without(glyphs, dropped)


def interleave_lines(glyphs: list[Glyph]) -> list[Glyph]:
    """LibreOffice draws a line font by font, leaving gaps for the glyphs of the others."""
    lines = groupby(glyphs, attrgetter("style.line"))
    return [glyph for _, line in lines for glyph in _from_the_left(list(line))]


def _from_the_left(line: list[Glyph]) -> list[Glyph]:
    if not any(glyph.right < last.left for last, glyph in pairwise(line)):
        return line
    ordered = sorted(line, key=attrgetter("center"))
    collides = any(glyph.center < last.right for last, glyph in pairwise(ordered))
    if collides or any(g.style.span_boxes or RIGHT_TO_LEFT.match(g.text) for g in line):
        return line
    ordered[0].space = line[0].space
    drawn_in_turn = set(pairwise(line))
    for last, glyph in pairwise(ordered):
        if (last, glyph) not in drawn_in_turn:
            touches = glyph.gap_to(last) < SPACE_EMS_MIN * glyph.style.size
            glyph.space = Space.NONE if touches else Space.WRITTEN
    return ordered


def _blanks(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    runs: list[list[Glyph]] = []
    for glyph in glyphs:
        if glyph.text in _FILLERS:
            last = runs[-1][-1] if runs else None
            if last and _continues(last, glyph):
                runs[-1].append(glyph)
            else:
                runs.append([glyph])
    return (run for run in runs if run[0].text == "_" or len(run) >= LEADER_DOTS_MIN)


def _continues(last: Glyph, glyph: Glyph) -> bool:
    is_near = glyph.gap_to(last) < glyph.style.size / 5
    return is_near and last.text == glyph.text and glyph.shares_line_with(last)


def _place(glyph: Glyph) -> tuple[object, float, float]:
    """The letters of a ligature have the same one."""
    return glyph.style, glyph.left, glyph.right
