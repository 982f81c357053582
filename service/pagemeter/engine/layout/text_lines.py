"""The lines of a column with their type, which is what text blocks are found from."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import ILLEGIBLE, Font, Line
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.layout.segments import Row, Segment, Token, bounds, to_line

# A line has a style if this share of its letters do. A heading may hold a symbol or a formula.
STYLE_SHARE_MIN: Final = 0.8
# Sizes that differ by less are the same. A recognized line's box varies with its letters.
SIZE_RATIO_MIN: Final = 1.07
SCANNED_SIZE_RATIO_MIN: Final = 1.35
# In ems. A wider gap is a tab stop, not a space of justified text.
TAB_GAP_MIN: Final = 2.5

_NUMBER_OR_BULLET: Final = re.compile(r"\W?(?:[\dIVX.]{1,8}|\w)?\W?")


@dataclass(frozen=True, eq=False)
class TextLine:
    row: Row
    direction: Direction
    looks_bold: bool = False
    """By its pixels, where there is no font."""
    has_drawn_bullet: bool = False

    @cached_property
    def line(self) -> Line:
        return to_line(self.row, self.direction)

    @cached_property
    def box(self) -> Box:
        return bounds(self.row)

    @cached_property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.row)

    @cached_property
    def tokens(self) -> list[Token]:
        return [token for segment in self.row for token in segment.tokens]

    @cached_property
    def is_scanned(self) -> bool:
        return self.tokens[-1].word.font is None

    @cached_property
    def font(self) -> Font:
        return main_font(self.row, self.looks_bold)

    @cached_property
    def has_tab(self) -> bool:
        """Whether it is a label with a value. The gap after a section's number does not count."""
        cells = self.row[1:] if _NUMBER_OR_BULLET.fullmatch(self.row[0].text) else self.row
        gaps = (b.box.left - a.box.right for a, b in pairwise(cells))
        return any(gap > TAB_GAP_MIN * self.font.size for gap in gaps)

    @property
    def is_illegible(self) -> bool:
        return all(token.word.text == ILLEGIBLE for token in self.tokens)

    def is_larger_than(self, size: float) -> bool:
        return self.font.size > size * self._size_ratio

    def is_smaller_than(self, size: float) -> bool:
        return self.font.size * self._size_ratio < size

    @property
    def _size_ratio(self) -> float:
        return SCANNED_SIZE_RATIO_MIN if self.is_scanned else SIZE_RATIO_MIN


Paragraph = Sequence[TextLine]


def main_font(segments: Iterable[Segment], looks_bold: bool = False) -> Font:
    """The median size, and the styles that nearly all of the text has."""
    lengths = Counter[Font]()
    for segment in segments:
        for word, box, _ in segment.tokens:
            # Digits and signs are often set in another font than the words around them.
            weight = len(word.text) * (10 if word.text[0].isalpha() else 1)
            lengths[word.font or Font(box.height, looks_bold)] += weight
    total, seen, size = lengths.total(), 0, 1.0
    for font in sorted(lengths, key=lambda font: font.size):
        size, seen = font.size, seen + lengths[font]
        if 2 * seen >= total:
            break
    least = STYLE_SHARE_MIN * total
    return Font(
        size,
        is_bold=sum(n for font, n in lengths.items() if font.is_bold) > least,
        is_italic=sum(n for font, n in lengths.items() if font.is_italic) > least,
        is_monospace=sum(n for font, n in lengths.items() if font.is_monospace) > least,
    )
