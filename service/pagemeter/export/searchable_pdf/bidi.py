"""Puts a word of a right-to-left script in the order in which its characters are printed."""

import re
import unicodedata
from typing import Final

# A number or a Latin abbreviation inside such a word still runs from left to right.
_RUN: Final = re.compile(r"[A-Za-z\d]+(?:[.,:/][A-Za-z\d]+)*|.", re.DOTALL)


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and any(unicodedata.bidirectional(c) in ("R", "AL") for c in text)


def visual_order(word: str) -> str:
    return "".join(reversed(_RUN.findall(word))) if has_right_to_left(word) else word
