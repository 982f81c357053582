"""Tells prose, captions and notes from the cells of a table and the labels of a figure."""

import re
from itertools import pairwise
from statistics import fmean
from typing import Final

from pagemeter.engine.layout.segments import Row, bounds

# A number, such as `2`, `S1` or `B-3`, or a whole word of Roman numerals.
_NUMBERING: Final = r"(?:\s*|\s+[A-Z]{1,2}[-.]?)\d|\s+(?:[A-Z][-.])?[IVX]+\b"
_TABLE: Final = r"table|tableau|tabelle|tabla|tab\."
CAPTION: Final = re.compile(rf"(?i:{_TABLE}|exhibit|figure|fig\.|chart|abbildung)(?:{_NUMBERING})")
TABLE_CAPTION: Final = re.compile(rf"(?i:{_TABLE})(?:{_NUMBERING})")
NOTE: Final = re.compile(r"(?i)(?:sources?|notes?|quellen?|fuente|nota)\s?[:.]|[*†‡]+ ?\w+ \w")
# A line of prose has at least this many words.
PROSE_WORDS_MIN: Final = 6
# It fills this much of the table's width, and one run of words is this much of the line.
PROSE_WIDTH_SHARE_MIN: Final = 0.6
PROSE_RUN_SHARE_MIN: Final = 0.8
LOWERCASE_SHARE_MIN: Final = 0.6
# The spaces of justified text are narrower.
GUTTER_EMS_MIN: Final = 1.3


def is_prose(row: Row, width: float) -> bool:
    """Whether the line is one long run of words, as in a paragraph, a caption or a note."""
    words = [t.word.text for segment in row for t in segment.tokens if t.word.text[0].isalpha()]
    whole, longest = bounds(row), max(segment.box.width for segment in row)
    if len(words) < PROSE_WORDS_MIN or whole.width < PROSE_WIDTH_SHARE_MIN * width:
        return False
    # A justified line has wide spaces, but most of its words start with a small letter.
    is_close = all(
        b.box.left - a.box.right < GUTTER_EMS_MIN * a.box.height for a, b in pairwise(row)
    )
    is_lowercase = fmean(word[0].islower() for word in words) > LOWERCASE_SHARE_MIN
    return longest > PROSE_RUN_SHARE_MIN * whole.width or (is_close and is_lowercase)
