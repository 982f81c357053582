"""Reads the numbers of headings, of list items and of pages."""

import re
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from pagemeter.datamodel.tree import Passage

_HAN: Final = "一二三四五六七八九十"
_ROMAN: Final = [
    tens + units
    for tens in ("", "x", "xx", "xxx")
    for units in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
]
_DIVISIONS: Final = (
    "part|title|subtitle|book|chapter|article|section|item|note|appendix|annex|schedule|exhibit"
    "|teil|kapitel|abschnitt|artikel|anhang|partie|chapitre|annexe|parte|cap[ií]tulo|art[ií]culo"
)
_DECIMAL: Final = re.compile(r"(?:\d{1,2}|[A-Z](?=\.\d)|[IVX]+(?=\.\d))((?:\.\d{1,2})*)\.?\s")
_NAMED: Final = re.compile(
    rf"(?P<before>(?i:{_DIVISIONS})|§) ?(?P<value>\d+|[IVX]+\b|[A-Z]\b)(?P<lower>(?:\.\d+)*)"
    r"(?P<inserted>[A-Za-z]\b)?"
)
_ENCLOSED: Final = re.compile(
    rf"(?P<before>[第(\[\uff08]?) ?(?P<value>\d{{1,3}}|[{_HAN}百]+|[ivx]+|[IVX]+|[a-zA-Z]) ?"
    r"(?P<after>[章节節条部、\uff09\uff0e]|[.)\]](?=\s|$|[\u3400-\u9fff]))"
)


class Number(NamedTuple):
    scheme: str
    """How it is written, such as "(a)" for "(c)". Peers have the same."""
    value: float
    """Of its last part, from 1. That of "1A" lies between 1 and 2."""
    depth: int = 0
    """2 for "3.1", and 0 unless it is such a decimal number."""
    prefix: str = ""
    """Its other parts."""


def heading_numbers(headings: Sequence[str]) -> list[Number | None]:
    """In order, since "I." is a letter after "H.", and otherwise a Roman numeral."""
    numbers: list[Number | None] = []
    latest: dict[str, float] = {}
    for heading in headings:
        found = readings(heading)
        following = (each for each in found if each.value == latest.get(each.scheme, 0) + 1)
        number = max(following, key=lambda each: each.value, default=found[0] if found else None)
        if number:
            latest[number.scheme] = number.value
        numbers.append(number)
    return numbers


def is_next_marker(earlier: str, later: str) -> bool:
    """Whether they are the same bullet, or consecutive numbers."""
    if not (numbers := _enclosed(earlier)):
        return earlier == later
    return any(n._replace(value=n.value + 1) in _enclosed(later) for n in numbers)


def is_first_marker(marker: str) -> bool:
    return all(number.value == 1 for number in _enclosed(marker)[:1])


def open_markers(passages: Iterable[Passage], earlier: Sequence[str] = ()) -> list[str]:
    """The marker of the last item at each depth."""
    markers = list(earlier)
    for passage in passages:
        if passage.marker is not None:
            markers[passage.indent :] = [passage.marker]
    return markers


def roman_value(text: str) -> int:
    """0 unless it is a numeral below 40."""
    return _ROMAN.index(text.lower()) if text.lower() in _ROMAN else 0


def readings(heading: str) -> list[Number]:
    if found := _DECIMAL.match(heading):
        prefix, _, last = found[0].strip().rstrip(".").rpartition(".")
        depth = found[1].count(".") + 1
        return [Number(".".join("1" * depth), int(last), depth, prefix)]
    if found := _NAMED.match(heading):
        name = found["before"].casefold() + ".1" * found["lower"].count(".")
        last = found["lower"].rpartition(".")[2] or found["value"]
        fraction = ord(found["inserted"] or "\0") / 128
        return [Number(name, value + fraction) for _, value in _values(last)]
    return _enclosed(heading)


def _enclosed(text: str) -> list[Number]:
    if not (found := _ENCLOSED.match(text)):
        return []
    before, after = found["before"].replace("\uff08", "("), found["after"].replace("\uff09", ")")
    return [Number(before + first + after, value) for first, value in _values(found["value"])]


def _values(text: str) -> list[tuple[str, int]]:
    """Each way to read it: the first number that is so written, and its value."""
    if text.isdecimal():
        return [("1", int(text[-4:]))]
    if text[0] in f"{_HAN}百":
        tens, ten, units = text.rpartition("十")
        value = _HAN.find(units) + 1 if units else 0
        if ten:  # With no digit before it, `find` gives 0, which is one ten.
            value += 10 * (_HAN.find(tens[-1:]) + 1)
        return [("一", value)]
    roman, letter = ("i", "a") if text.islower() else ("I", "A")
    values = [(roman, value)] if (value := roman_value(text)) else []
    return values + ([(letter, ord(text) - ord(letter) + 1)] if len(text) == 1 else [])
