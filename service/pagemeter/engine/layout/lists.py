"""Finds the items of lists, and how deep each is nested."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Final, NamedTuple

from pagemeter.engine.layout.text_lines import Paragraph, TextLine

# In ems. Markers that are aligned on their right, such as 9 and 10, differ by less.
NESTING_INDENT_MIN: Final = 0.8
HANGING_INDENT_MIN: Final = 0.4
DEPTH_MAX: Final = 5

_BULLET: Final = re.compile(r"[•◦▪▫‣\u2043●○■◆♦►▶➢➤](?= ?\S)")
# These also start lines of running text. A dash before a number is its sign.
_DOUBTFUL: Final = re.compile(
    r"(?:[-\u2013—*·∙](?! [$€£]?\d)|[o✓✔☐☒]|\[\d{1,3}\]|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})\)"
    r"|(?:\d{1,3}|[a-z]|[ivx]{2,4})\.)(?= \S)"
)


class Item(NamedTuple):
    lines: Paragraph
    marker: str | None
    """None for the text before or after a list."""


def marker_of(line: TextLine) -> str | None:
    """What could be the line's bullet or number. It is empty for a bullet that is drawn."""
    if found := _BULLET.match(line.text) or _DOUBTFUL.match(line.text):
        # Word's second-level bullet is an "o" in another font. In Portuguese it is a word.
        is_word = found[0] == "o" and line.tokens[0].word.font == line.tokens[1].word.font
        return None if is_word else found[0]
    return "" if line.has_drawn_bullet else None


def split_items(lines: Paragraph) -> list[Item]:
    """Cuts a paragraph before each item, and where the text returns to the margin after one."""
    right = max(line.box.right for line in lines)
    items = [Item(current := [lines[0]], marker_of(lines[0]))]
    for above, line in pairwise(lines):
        marker, em = marker_of(line), line.font.size
        is_full = above.box.right + line.tokens[0].box.width + em > right
        is_in_list = items[-1].marker is not None
        if marker and is_full and not is_in_list and not _BULLET.match(marker):
            marker = marker if above.text.endswith(":") else None
        hangs = line.box.left - current[0].box.left > HANGING_INDENT_MIN * em
        hangs |= items[-1].marker == "" and line.box.left > current[0].box.left - em / 2
        has_hung = above.box.left - line.box.left > HANGING_INDENT_MIN * em and len(current) > 1
        if marker is not None or (is_in_list and not hangs and (has_hung or not is_full)):
            items.append(Item(current := [], marker))
        current.append(line)
    return items


def find_depths(items: Sequence[Item]) -> list[int]:
    depths, lefts = [], list[float]()
    for item in items:
        left, step = item.lines[0].box.left, NESTING_INDENT_MIN * item.lines[0].font.size
        while lefts and left < lefts[-1] - step:
            lefts.pop()
        if not lefts or left > lefts[-1] + step:
            lefts.append(left)
        depths.append(min(len(lefts) - 1, DEPTH_MAX))
    return depths
