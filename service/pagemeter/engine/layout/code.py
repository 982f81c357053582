"""Finds program code, and keeps its indentation."""

import re
from statistics import median
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Font, Passage
from pagemeter.engine.layout.text_lines import Paragraph, main_font

# Where the font says nothing, this many lines and this share of them must look like code.
SYNTAX_LINES_MIN: Final = 3
SYNTAX_SHARE_MIN: Final = 0.5
INDENT_SPACES_MAX: Final = 80
# In ems between the middles of two lines. A typeface's own pitch is about 1.2.
BLANK_LINE_PITCH_MIN: Final = 1.9

_SYNTAX: Final = re.compile(
    r"[{}]$|[)\]\"];$|\w\(.{0,80}\):?$|^[\w.]+ [-+:]?= \S|^(?:import|def|return) "
)


def is_code(lines: Paragraph, body: Font) -> bool:
    """A typewritten page or a receipt is monospaced throughout, and a scan names no font."""
    is_monospace = main_font(segment for line in lines for segment in line.row).is_monospace
    if is_monospace and not body.is_monospace:
        is_address = re.match(r"https?://|www\.|\S+@", lines[0].text) and len(lines) <= 2
        return not is_address
    if not (is_monospace or lines[0].is_scanned):
        return False
    count = sum(bool(_SYNTAX.search(line.text)) for line in lines)
    return count >= max(SYNTAX_LINES_MIN, SYNTAX_SHARE_MIN * len(lines))


def code_passages(lines: Paragraph) -> list[Passage]:
    left = Box.around(line.box for line in lines).left
    advance = median(s.box.width / len(s.text) for line in lines for s in line.row) or 1
    passages = []
    for above, line in zip([lines[0], *lines], lines, strict=False):
        if line.box.y - above.box.y > BLANK_LINE_PITCH_MIN * line.font.size:
            passages.append(Passage([]))
        spaces = round((line.box.left - left) / advance)
        passages.append(Passage([line.line], min(spaces, INDENT_SPACES_MAX)))
    return passages
