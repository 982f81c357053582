"""Finds superscripts and subscripts, by their size and their shift from the text beside them."""

from itertools import groupby
from operator import attrgetter
from typing import Final

from pagemeter.engine.text_layer.glyphs import SPACE_EMS_MIN, Glyph, Space

# Writers set them at 58% to 83% of the text's size.
SIZE_SHARE_MAX: Final = 0.9
# Beside type over twice its size, only the cents of a price are raised. Letters follow a drop cap.
SIZE_SHARE_MIN: Final = 0.5
# In ems of the text. Smaller type that is centred on the line is raised by less.
RISE_EMS_MIN: Final = 0.2
RISE_EMS_MAX: Final = 0.75
# LibreOffice lowers a subscript by 0.08.
DROP_EMS_MIN: Final = 0.05
DROP_EMS_MAX: Final = 0.5
# A footnote's number may stand a space away. The A of the LaTeX logo overlaps by more.
GAP_EMS_MAX: Final = 0.4
OVERLAP_EMS_MAX: Final = 0.25
# A list of citations is shorter. More is a line of smaller type.
GLYPHS_MAX: Final = 24


def mark_levels(glyphs: list[Glyph]) -> list[Glyph]:
    pieces = [list(piece) for _, piece in groupby(glyphs, attrgetter("style.setting"))]
    base: Glyph | None = None
    edge = 0.0  # Where the base and its scripts so far end.
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        first, last = piece[0], piece[-1]
        level = 0
        if base:
            # A subscript may stand under a superscript, and so start back at the base.
            gap = first.left - min(max(first.left, base.right), edge)
            level = _level(piece, base, gap)
        if base and level:
            _close_up(first, gap, base)
            edge = max(edge, last.right)
        elif following and _leads(piece, following[0]):
            level, base = 1, None
        else:
            base, edge = last, last.right
        if level:
            for glyph in piece:
                glyph.level = level
            if following and abs(following[0].middle - last.middle) < following[0].style.size:
                _close_up(following[0], following[0].gap_to(last), following[0])
    return glyphs


def _leads(piece: list[Glyph], base: Glyph) -> bool:
    """Whether this is a footnote's own number, or an isotope's, before the text."""
    is_smaller = piece[0].style.size <= SIZE_SHARE_MAX * base.style.size
    is_number = all(glyph.text.isdigit() for glyph in piece)
    return is_smaller and is_number and _level(piece, base, base.left - piece[-1].right) == 1


def _level(piece: list[Glyph], base: Glyph, gap: float) -> int:
    style, em = piece[0].style, base.style.size
    if len(piece) > GLYPHS_MAX or style.direction != base.style.direction or style.is_vertical:
        return 0
    share, rise = style.size / em, (style.baseline - base.style.baseline) / em
    if not -OVERLAP_EMS_MAX < gap / em < GAP_EMS_MAX:
        return 0
    # The piece may go on to another cell of the row, which no script does.
    if piece[-1].right - piece[0].left > len(piece) * style.size * 1.5:
        return 0
    touches = gap / em < SPACE_EMS_MIN
    is_raised = RISE_EMS_MIN <= rise <= RISE_EMS_MAX
    if SIZE_SHARE_MIN <= share <= SIZE_SHARE_MAX:
        return 1 if is_raised else -1 if touches and DROP_EMS_MIN <= -rise <= DROP_EMS_MAX else 0
    is_number = all(glyph.text.isdigit() for glyph in piece)
    return int(is_number and is_raised and touches and share < 1 / SIZE_SHARE_MAX)


def _close_up(glyph: Glyph, gap: float, base: Glyph) -> None:
    """PDFium infers a space or a line break from the step to another baseline."""
    if glyph.space is not Space.WRITTEN:
        glyph.space = Space.NONE if gap < SPACE_EMS_MIN * base.style.size else Space.INFERRED
