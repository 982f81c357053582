"""Finds our sure words in a model's answer. What lies between them is its reading of the rest."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final, NamedTuple

import regex

from pagemeter.datamodel.tree import Word
from pagemeter.pipeline.reread.regions import Row, is_sure, length_of

_UNSPACED: Final = r"\p{Han}\p{Hiragana}\p{Katakana}"
_SPACED: Final = rf"[\w--[{_UNSPACED}]]"
# Within neither a word nor a number, such as 150,000.
_BOUNDARY: Final = rf"(?!(?<={_SPACED}){_SPACED}|(?<=\d)[.,]\d|(?<=\d[.,])\d)"
_BREAK: Final = regex.compile(rf"\s+|(?<=[{_UNSPACED}])(?=[{_UNSPACED}])")
_LOOK_ALIKES: Final = ("'\u2018\u2019", '"\u201c\u201d\u201e', "-\u2010\u2011\u2013\u2014\u2212")
# A line break this near to where a line should end, as a share of its length, is that line's.
LINE_END_TOLERANCE: Final = 0.5


class Fill(NamedTuple):
    words: Row
    """Neighbours on one line, of which we are not sure."""
    text: str
    """What the model read in their place."""


def align(rows: Sequence[Row], answer: str) -> list[Fill] | None:
    """None if the answer changes, drops or adds to our sure words, case and punctuation aside."""
    placed = [(number, word) for number, row in enumerate(rows) for word in row]
    runs = [list(run) for _, run in groupby(placed, lambda pair: is_sure(pair[1]))]
    fills, cursor, pending = list[Fill](), 0, list[Row]()
    for run in runs:
        if not is_sure(run[0][1]):
            pending = [[word for _, word in row] for _, row in groupby(run, lambda pair: pair[0])]
            continue
        words = [word for _, word in run]
        if not (found := _find(words, answer, cursor, run is runs[0], run is runs[-1])):
            return None
        fills += _divide(answer[cursor : found.start()], pending)
        cursor, pending = found.end(), []
    return [*fills, *_divide(answer[cursor:], pending)]


def _find(
    words: Sequence[Word], answer: str, cursor: int, is_first: bool, is_last: bool
) -> regex.Match[str] | None:
    source = _pattern("".join(word.text for word in words), is_edge=is_first or is_last)
    source = r"\W*?" * is_first + source + r"(?=\W*+\Z)" * is_last
    pattern = regex.compile(source, regex.V1 | regex.IGNORECASE, cache_pattern=False)
    if is_first:
        return pattern.match(answer)
    # The gap before these words probably holds something, even if that is the same word.
    inside_gap = len(answer) - len(answer[cursor:].lstrip()) + 1
    return pattern.search(answer, inside_gap) or pattern.search(answer, cursor)


def _pattern(text: str, is_edge: bool) -> str:
    """The punctuation at its ends is matched if it is there, so that no gap repeats it."""
    parts = regex.fullmatch(r"(\W*)(.*?)(\W*)", text, regex.DOTALL)
    assert parts
    before, core, after = parts.groups()
    if not core and not is_edge:
        return r"\s*".join(map(_any_form, text))
    letters = r"\W*+".join(map(regex.escape, regex.findall(r"\w", core)))
    return "".join(
        [
            *(rf"(?:{_any_form(mark)}\s*)?" for mark in before),
            _BOUNDARY + letters + _BOUNDARY,
            *(rf"(?:\s*{_any_form(mark)})?" for mark in after),
        ]
    )


def _any_form(mark: str) -> str:
    forms = next((forms for forms in _LOOK_ALIKES if mark in forms), mark)
    return f"(?:{'|'.join(map(regex.escape, forms))})"


def _divide(text: str, rows: Sequence[Row]) -> Iterator[Fill]:
    """At the answer's line breaks if it kept them, and otherwise by the lengths of the rows."""
    lines = [line for line in text.splitlines() if line.strip()]
    for index, row in enumerate(rows):
        if len(lines) == len(rows):
            part = lines[index]
        else:
            text = text.strip()
            end = _line_end(text, length_of(row) / (sum(map(length_of, rows[index:])) or 1))
            part, text = (text, "") if row is rows[-1] else (text[:end], text[end:])
        yield Fill(row, " ".join(part.split()))


def _line_end(text: str, share: float) -> int:
    target = share * len(text)
    breaks = list(_BREAK.finditer(text))
    near = [
        found
        for found in breaks
        if "\n" in found[0] and abs(found.start() - target) <= LINE_END_TOLERANCE * target
    ]
    ends = [found.start() for found in near or breaks] + [len(text)] * (not near)
    return min(ends, key=lambda end: abs(end - target))
