"""Cuts phrases into segments: the amounts, dates and codes, and the stretches of text between."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import accumulate, pairwise
from statistics import median
from typing import Final

from pagemeter.datamodel import tree
from pagemeter.datamodel.geometry import Box
from pagemeter.extraction.invoices.phrases import Phrase, character_width
from pagemeter.extraction.invoices.signs import SIGN
from pagemeter.extraction.printed.dates import DATE

# In characters. A narrower space may group digits. A font of fixed width has none.
GROUPING_GAP_MAX: Final = 0.8
_NARROW_SPACE: Final = "\u202f"


class Shape(IntEnum):
    TEXT = 0
    ACCOUNT = auto()
    DATE = auto()
    TAX_ID = auto()
    TIME = auto()
    PERCENTAGE = auto()
    AMOUNT = auto()
    CODE = auto()
    """Any other word with a digit, such as a plain integer."""


_MINUS: Final = r"[-\u2212\u2013]"
# A dash that follows a label, as in `Total - $5` or `Total:- Rs. 5`, is no minus sign.
_NEGATIVE: Final = rf"(?:(?:^|(?<=: )){_MINUS}\s?|(?<!\S){_MINUS}|\()"
_BEFORE: Final = rf"(?:{_NEGATIVE}?{SIGN}\.?\s?(?:{_MINUS}\s?|\()?)"
_AFTER: Final = rf"(?:\s?{SIGN}(?!\s?{_MINUS}?\d))"
_GROUPED: Final = r"\d{1,3}(?:,\d\d){0,4}(?:[.,'\u2019\u202f]\d{3}){1,5}"
_CENTS: Final = (
    rf"(?:\d{{1,3}}(?:\s\d{{3}}){{1,4}},\d\d|(?:{_GROUPED}|\d{{1,12}})[.,]\d{{1,4}}"
    r"|\d{1,6}\s?[.,]\s?\d\d(?![\w%])|(?<!\w)\.\d\d|\d{1,6}€\d\d)"
)
_WHOLE: Final = rf"(?:{_GROUPED}|\d{{1,12}})"
_END: Final = r"(?!\d|[-.,/]\d)"
_PATTERNS: Final = {
    Shape.ACCOUNT: r"[A-Z]{2}\s?\d\d(?:\s?[A-Z\d]{4}){3,7}(?<![A-Z]{4})(?:\s?\d[A-Z\d]{0,2})?\b",
    Shape.DATE: DATE,
    Shape.TAX_ID: r"\b(?:AT\s?U|BE|CHE-?|DE|DK|ES|FR|GB|IE|IT|LU|NL|PL|PT|SE)\s?[A-Z]?"
    r"(?:[\s.]?\d){7,12}(?:[\s.]?B[\s.]?\d\d|[A-Z]{1,2})?\b",
    Shape.TIME: r"\d\d?:\d\d(?::\d\d)?(?:\s?[AaPp][Mm]\b)?(?![.,]?\d)",
    Shape.PERCENTAGE: r"\(?-?\d{1,3}(?:[.,]\d{1,4})?\s?%\)?",
    Shape.AMOUNT: rf"(?:{_BEFORE}(?:{_CENTS}|{_WHOLE})|{_NEGATIVE}?{_CENTS}){_END}"
    rf"(?:[.,/]?-(?!\w)|\s?CR\b)?{_AFTER}?\)?|{_MINUS}?{_WHOLE}(?:[.,]-)?{_AFTER}",
    # A code starts at its word's first letter, unless that begins a label such as `No.` or `Total`.
    # Several groups of digits, such as a telephone number, are one code.
    Shape.CODE: r"\+?\d{1,5}(?:[-\s]\d{2,5}){2,8}(?![-.,/:]?\w)"
    r"|(?<![^\W\d])(?!(?i:dat[aeu]|fecha))\(?(?:(?<!\S)-)?(?![^\W\d]{1,30}\d{1,9}[.,]\d\d(?!\.?\d))"
    r"(?:[^\W\d]{1,12}[-/_]){0,4}[^\W\d]{0,12}\d(?:[-/_.]?\w){0,60}\)?",
}
_VALUE: Final = re.compile("|".join(f"(?P<{s.name}>{p})" for s, p in _PATTERNS.items()))
_BREAK: Final = re.compile(r"(?<=[:,;])(?!//)|(?=\()|\s[-\u2013\u2014/*]\s|[|·•∙●▪]")
LEGAL_FORM: Final = re.compile(
    r"(?i:\b(?:ltd|limited|ll[cp]|plc|inc|corp(?:oration)?|company|gmbh|ohg|gbr|sarl|sasu?|eurl|srl"
    r"|spa|snc|bvba|vof|pty|pte|pvt|enterprises?|trading)\b|sdn\W{0,2}b|bhd\b|\bs/b\b)"
    r"|\b(?:AG|KG|UG|e\. ?[KV]|S\.? ?[AL]|S\.[rRpPA]\.[lLAS]|[BN]\.? ?V|PT|CV)\b"
)
_WORD_FOLLOWS: Final = re.compile(r"\.?(?= [^\W\d])")
_DIGIT: Final = re.compile(r"\d")
_CONTENT: Final = re.compile(r"[\w$€£₹%#]")


@dataclass(frozen=True, slots=True)
class Segment:
    line: str
    """The text of its whole phrase."""
    phrase: int
    start: int
    end: int
    shape: Shape
    box: Box
    printed_box: tree.PixelBox | None

    @property
    def text(self) -> str:
        return self.line[self.start : self.end]


def find_segments(phrases: Iterable[Phrase]) -> list[Segment]:
    """From the top of the page."""
    segments = [s for index, phrase in enumerate(phrases) for s in _split(phrase, index)]
    return sorted(segments, key=lambda segment: segment.box.y)


def _split(phrase: Phrase, index: int) -> Iterator[Segment]:
    line = " ".join(word.text for word in phrase)
    starts = list(accumulate((len(word.text) + 1 for word in phrase), initial=0))
    height, first = median(word.box.height for word in phrase), 0
    for start, end, shape in _pieces(_with_narrow_spaces(phrase) if _DIGIT.search(line) else line):
        text = line[start:end]
        if not _CONTENT.search(text):
            continue
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        while starts[first + 1] <= start:
            first += 1
        last = first
        while starts[last + 1] < end:
            last += 1
        words = phrase[first : last + 1]
        head, tail = words[0], words[-1]
        left = head.box.left + head.box.width * (start - starts[first]) / len(head.text)
        right = tail.box.left + tail.box.width * (end - starts[last]) / len(tail.text)
        y = (head.box.y + tail.box.y) / 2
        box = Box(left, y - height / 2, max(left, right), y + height / 2)
        yield Segment(line, index, start, end, shape, box, around([w.printed_box for w in words]))


def _with_narrow_spaces(phrase: Phrase) -> str:
    gap_max, parts = GROUPING_GAP_MAX * character_width(phrase), [phrase[0].text]
    for last, word in pairwise(phrase):
        is_narrow = word.box.left - last.box.right < gap_max
        may_group = last.text[-1].isdigit() and word.text[:3].isdigit()
        parts += [_NARROW_SPACE if is_narrow and may_group else " ", word.text]
    return "".join(parts)


def _pieces(line: str) -> Iterator[tuple[int, int, Shape]]:
    start = 0
    for value in _VALUE.finditer(line) if _DIGIT.search(line) else ():
        yield from _text_pieces(line, start, value.start())
        yield *value.span(), Shape[str(value.lastgroup)]
        start = value.end()
    yield from _text_pieces(line, start, len(line))


def _text_pieces(line: str, start: int, end: int) -> Iterator[tuple[int, int, Shape]]:
    for found in _BREAK.finditer(line, start, end):
        yield from _after_name(line, start, found.start())
        start = found.end()
    yield from _after_name(line, start, end)


def _after_name(line: str, start: int, end: int) -> Iterator[tuple[int, int, Shape]]:
    """A label or a title may follow a company's name with only a space between them."""
    # Before another word, `Company` mostly starts a label.
    forms = [f for f in LEGAL_FORM.finditer(line, start, end) if f[0].lower() != "company"]
    has_name = forms and line[start : forms[-1].start()].strip()  # Or it follows: `SARL Dupont`.
    if has_name and (cut := _WORD_FOLLOWS.match(line, forms[-1].end(), end)):
        yield start, cut.end(), Shape.TEXT
        start = cut.end()
    yield start, end, Shape.TEXT


def around(boxes: Sequence[tree.PixelBox | None]) -> tree.PixelBox | None:
    if not (known := [box for box in boxes if box]):
        return None
    left, top, right, bottom = zip(*known, strict=True)
    return min(left), min(top), max(right), max(bottom)
