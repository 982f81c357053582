"""Keeps of a model's answer only what the page shows, with the place where it does."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Final, NamedTuple, TypeAlias

from pagemeter.datamodel.extraction import Citation, holds_value
from pagemeter.extraction.printed import Conventions, parse_date
from pagemeter.extraction.schemas.conversion import Converter
from pagemeter.extraction.schemas.fields import Array, Choice, Field, Object, Printed
from pagemeter.extraction.schemas.search import Extent, PrintedText

# An item's own print lies within this many rows. Past them, it shares that of an earlier item.
ITEM_ROWS_MAX: Final = 8

_NAME_WORD: Final = re.compile(r"[^\W\d_][^\W\d_A-Z]{2,}")

Scalar: TypeAlias = str | float | bool | None


class Found(NamedTuple):
    value: Scalar
    """None if its print could not be converted."""
    citations: list[Citation]


Grounded: TypeAlias = "Found | list[Grounded] | dict[str, Grounded] | None"
"""It has the shape of its field. What was not found is left out, or is None."""


class GroundedAnswer(NamedTuple):
    values: Grounded
    has_lost_items: bool
    """Whether the model listed an item that is not on the page."""


class _Place(NamedTuple):
    row: int
    extent: Extent
    value: Scalar


class _Use(NamedTuple):
    field: Field
    place: _Place
    is_new: bool
    """Whether it is its field's first of that place."""


class Grounder:
    """A print may be on the page many times. The values of one object are cited close together."""

    def __init__(self, text: PrintedText, conventions: Conventions) -> None:
        self._text, self._converter = text, Converter(text.text, conventions)
        self._find = cache(self._find_uncached)
        self._uses: list[_Use] = []
        self._cited: set[tuple[Field, _Place]] = set()
        self._taken = Counter[Extent]()
        self._row = 0
        """That of the object before, since a list is in the page's order."""
        self._has_lost_items = False

    def ground(self, root: Object, answer: object) -> GroundedAnswer:
        return GroundedAnswer(self._ground(root, answer, is_item=False), self._has_lost_items)

    def _ground(self, field: Field, answer: object, *, is_item: bool) -> Grounded:
        """An answer of the wrong shape is not found."""
        match field:
            case Object():
                given = answer if isinstance(answer, dict) else {}
                return self._ground_object(field, given, is_item=is_item)
            case Array():
                return list(self._ground_items(field, answer if isinstance(answer, list) else []))
        if not (places := self._places(field, answer)):
            return None
        return self._cite(field, self._anchor([(field, places)]))

    def _ground_items(self, field: Array, answers: list[object]) -> Iterator[Grounded]:
        """A model may loop. An item needs a print of its own, and a repeated one needs them all."""
        seen = set()
        for answer in answers:
            before, row = len(self._uses), self._row
            item, key = self._ground(field.item, answer, is_item=True), repr(answer)
            uses = self._uses[before:]
            needed = [use for use in uses if key in seen and not _may_be_shared(use)]
            if any(use.is_new for use in uses) and all(use.is_new for use in needed):
                yield item
            else:
                self._has_lost_items |= not uses and holds_value(answer)
                self._release(before)
                self._row = row
            seen.add(key)

    def _ground_object(
        self, field: Object, answer: dict[str, object], *, is_item: bool
    ) -> Grounded:
        leaves = {
            name: (each, places)
            for name, each in field.properties.items()
            if (places := self._places(each, answer.get(name)))
        }
        if not is_item:  # An item's labels are in its table's header, and its row says more.
            leaves = {n: (each, self._likeliest(n, places)) for n, (each, places) in leaves.items()}
        row = self._anchor(list(leaves.values())).row if leaves else self._row
        found: dict[str, Grounded] = {}
        for name, (each, places) in leaves.items():
            found[name] = self._cite(each, self._nearest(each, places, row))
        for name, each in field.properties.items():
            if isinstance(each, Array | Object):
                self._row = row
                found[name] = self._ground(each, answer.get(name), is_item=is_item)
        self._row = row
        return found

    def _likeliest(self, name: str, places: list[_Place]) -> list[_Place]:
        """Those that are no part of a date or a code, and follow most words of the field's name."""
        words = {word.casefold() for word in _NAME_WORD.findall(name)}
        scores = [
            (self._text.stands_alone(at.extent), len(words & self._text.words_before(at.extent)))
            for at in places
        ]
        best = max(scores)
        return [place for place, score in zip(places, scores, strict=True) if score == best]

    def _anchor(self, leaves: list[tuple[Field, list[_Place]]]) -> _Place:
        """The next place of the value that is printed least often."""
        unused = [
            [place for place in places if (field, place) not in self._cited]
            for field, places in leaves
        ]
        rarest = min(filter(None, unused), key=len, default=leaves[0][1])
        anchor = next((place for place in rarest if place.row >= self._row), rarest[0])
        self._row = anchor.row
        return anchor

    def _nearest(self, field: Field, places: list[_Place], row: int) -> _Place:
        """In one row, a unit price and an equal amount each take their own print."""

        def cost(at: _Place) -> tuple[int, bool]:
            distance = abs(at.row - row) + ITEM_ROWS_MAX * ((field, at) in self._cited)
            return distance, self._taken[at.extent] > 0

        return min(places, key=cost)

    def _cite(self, field: Field, place: _Place) -> Found:
        self._uses.append(_Use(field, place, (field, place) not in self._cited))
        self._cited.add((field, place))
        self._taken[place.extent] += 1
        return Found(place.value, self._text.cite(place.extent))

    def _release(self, start: int) -> None:
        """The prints of an item that was dropped may be those of a later one."""
        for field, place, is_new in self._uses[start:]:
            self._taken[place.extent] -= 1
            if is_new:
                self._cited.remove((field, place))
        del self._uses[start:]

    def _places(self, field: Field, answer: object) -> list[_Place]:
        match field, answer:
            case Printed(), str(printed):
                return self._find(field, printed)
            case Choice(values=values), {"evidence": str(evidence), "value": value}:
                chosen = [each for each in values if _spelling(each) == _spelling(value)]
                is_evidence = evidence.strip(" .,:;")
                places = self._find(field, evidence) if chosen and is_evidence else []
                return [place._replace(value=chosen[0]) for place in places]
        return []

    def _find_uncached(self, field: Field, answer: str) -> list[_Place]:
        places = [_Place(self._text.row_of(at), at, None) for at in self._text.find(answer)]
        if not isinstance(field, Printed):
            return places
        convert = self._converter.convert
        places = [place._replace(value=convert(field, place.extent, answer)) for place in places]
        return [place for place in places if place.value is not None] or places


def has_value(grounded: Grounded) -> bool:
    return holds_value(values_of(grounded))


def values_of(grounded: Grounded) -> object:
    """Without their citations."""
    match grounded:
        case Found():
            return grounded.value
        case dict():
            return {name: values_of(each) for name, each in grounded.items()}
        case list():
            return list(map(values_of, grounded))
    return None


def _may_be_shared(use: _Use) -> bool:
    """A date, or the evidence of a choice, is often printed once for several items."""
    value = use.place.value
    return isinstance(use.field, Choice) or (
        isinstance(value, str) and parse_date(value, "DMY") is not None
    )


def _spelling(value: object) -> str:
    """An answer's numbers are strings, and in Python True would equal 1."""
    return value if isinstance(value, str) else json.dumps(value)
