"""Tells a heading by its size, weight, capitals and numbering. `export.outline` gives its level."""

import re
from dataclasses import replace
from typing import Final

from pagemeter.datamodel.page import Font
from pagemeter.engine.layout.text_lines import Paragraph, TextLine

LINES_MAX: Final = 3
CHARACTERS_MAX: Final = 160
# Type this much larger than the body's is a heading, whatever its weight.
LARGE_RATIO_MIN: Final = 1.15
SCANNED_LARGE_RATIO_MIN: Final = 1.35
# Less is a symbol, an initial or a formula.
LETTERS_MIN: Final = 3
LETTER_SHARE_MIN: Final = 0.55
# A longer line that ends in a full stop is a sentence.
STOPPED_WORDS_MAX: Final = 6
# Capitals or a number alone mark only a line that is this short.
PLAIN_WORDS_MAX: Final = 10
# In ems. Text that is further below does not belong to the line.
TEXT_DISTANCE_MAX: Final = 4

SECTION_NUMBER: Final = re.compile(
    r"(?:\d{1,2}(?:\.\d{1,2})*\.?|[IVX]{1,5}\.|[A-Z](?:\.\d{1,2})*\.|[A-Z](?:\.\d{1,2})+) (?=\w)"
)
_SUBSECTION: Final = re.compile(r"\w{1,2}\.\d")
_NEVER: Final = re.compile(r"@|://|www\.|=|\.{4}|(?:\. ){4}|\d[.,]\d\d$|[,;]$")
_UNSPACED_WORD: Final = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2}")


def is_heading(lines: Paragraph, below: Paragraph | None, body: Font) -> bool:
    """`below` is the next paragraph of the column."""
    first, text = lines[0], " ".join(line.text for line in lines)
    if len(lines) > LINES_MAX or len(text) > CHARACTERS_MAX or any(line.has_tab for line in lines):
        return False
    number = SECTION_NUMBER.match(text)
    words = text[number.end() :] if number else text
    if not _reads_as_heading(words) or first.is_illegible:
        return False
    is_large = first.font.size >= body.size * (
        SCANNED_LARGE_RATIO_MIN if first.is_scanned else LARGE_RATIO_MIN
    )
    if is_large:
        return True
    is_label = bool(re.search(r": \S", words)) and not number and any(map(str.isdecimal, words))
    if words[0].islower() or is_label:
        return False
    if all(line.font.is_bold for line in lines) and not body.is_bold:
        return (
            bool(number)
            or words.isupper()
            or not first.is_smaller_than(body.size)
            or _leads(lines, below)
        )
    if len(words.split()) > PLAIN_WORDS_MAX or not (_leads(lines, below) or number):
        return False
    if words.isupper():
        return not (below and below[0].text.isupper() and not number)
    is_set_off = first.font.is_italic or first.is_larger_than(body.size)
    is_subsection = bool(_SUBSECTION.match(text)) and len(lines) == 1 and _leads(lines, below)
    return bool(number) and (is_set_off or is_subsection) and not words.endswith((".", ":"))


def _reads_as_heading(text: str) -> bool:
    letters = sum(map(str.isalpha, text))
    return (
        (letters >= LETTERS_MIN or bool(_UNSPACED_WORD.search(text)))
        and letters >= LETTER_SHARE_MIN * len(text.replace(" ", ""))
        and not _NEVER.search(text)
        and not (text.endswith((".", "。")) and len(text.split()) > STOPPED_WORDS_MAX)
    )


def heading_font(line: TextLine) -> Font:
    """Small capitals have the size of their initials."""
    initial = line.tokens[0].word.font
    return replace(line.font, size=initial.size) if initial and line.text.isupper() else line.font


def _leads(lines: Paragraph, below: Paragraph | None) -> bool:
    """Whether running text follows, as it does not under a label or a receipt's line."""
    if not below or below[0].has_tab:
        return False
    is_near = below[0].box.top - lines[-1].box.bottom < TEXT_DISTANCE_MAX * lines[-1].font.size
    return is_near and sum(len(line.text) for line in below[:3]) > 60
