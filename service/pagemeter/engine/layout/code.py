"""Finds program code, and keeps its indentation."""

import re
from itertools import pairwise
from statistics import median
from typing import Final

from pagemeter.datamodel.page import Font, Passage
from pagemeter.engine.layout.segments import Row, Segment, Token, bounds, to_line, without
from pagemeter.engine.layout.text_lines import SIZE_RATIO_MIN, Paragraph, main_font

# Where the font says nothing, this many lines and this share of them must look like code.
SYNTAX_LINES_MIN: Final = 3
SYNTAX_SHARE_MIN: Final = 0.5
INDENT_SPACES_MAX: Final = 80
# These last lines of a listing show how it is numbered, even if one of them wraps.
RECENT_LINES: Final = 8
# In ems between the middles of two lines. A typeface's own pitch is about 1.2.
BLANK_LINE_PITCH_MIN: Final = 1.9

_LINE_NUMBER: Final = re.compile(r"[0-9]{1,5}")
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


def continues_listing(code: Paragraph, lines: Paragraph) -> bool:
    """Whether these are its next numbered lines, too short to look like code by themselves."""
    numbers = set(_line_numbers([*code[-RECENT_LINES:], *lines]))
    return all(line.tokens[0] in numbers for line in lines) and all(
        token.word.font and token.word.font.is_monospace
        for line in lines
        for token in line.tokens[1:]
    )


def code_passages(lines: Paragraph) -> list[Passage]:
    """Without a listing's line numbers."""
    rows = _without_line_numbers(lines)
    segments = [segment for row in rows for segment in row]
    left = bounds(segments).left
    advance = median(segment.box.width / len(segment.text) for segment in segments) or 1
    passages = []
    for above, line, row in zip([lines[0], *lines], lines, rows, strict=False):
        if line.box.y - above.box.y > BLANK_LINE_PITCH_MIN * line.font.size:
            passages.append(Passage([]))
        if row:
            spaces = min(round((bounds(row).left - left) / advance), INDENT_SPACES_MAX)
            passages.append(Passage([to_line(row, line.direction)], spaces))
        else:
            passages.append(Passage([]))
    return passages


def _without_line_numbers(lines: Paragraph) -> list[Row]:
    """Years and quantities stand beside monospaced text too, so it must have a program's syntax."""
    numbers = [Segment([number]) for number in _line_numbers(lines)]
    rows = [without(line.row, numbers) for line in lines]
    has_syntax = any(_SYNTAX.search(" ".join(segment.text for segment in row)) for row in rows)
    return rows if len(numbers) > 1 and has_syntax else [line.row for line in lines]


def _line_numbers(lines: Paragraph) -> list[Token]:
    """Numbers that count up in a margin of their own, in other type than the code's."""
    size = main_font(segment for line in lines for segment in line.row).size
    numbers = [line.tokens[0] for line in lines if _may_be_line_number(line.tokens[0], size)]
    marked = set(numbers)
    code = [token for line in lines for token in line.tokens if token not in marked]
    if not (numbers and code):
        return []
    margin = min(token.box.left for token in code)
    counts_up = all(int(b.word.text) == int(a.word.text) + 1 for a, b in pairwise(numbers))
    return numbers if counts_up and all(number.box.right < margin for number in numbers) else []


def _may_be_line_number(token: Token, code_size: float) -> bool:
    font = token.word.font
    if not (font and _LINE_NUMBER.fullmatch(token.word.text)):
        return False
    return not font.is_monospace or font.size * SIZE_RATIO_MIN < code_size
