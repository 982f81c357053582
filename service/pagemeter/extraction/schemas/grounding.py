"""Keeps of a model's answer only what the page shows, with the place where it does."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

from pagemeter.datamodel.extraction import Citation
from pagemeter.extraction.printed import Conventions
from pagemeter.extraction.schemas.conversion import Converter
from pagemeter.extraction.schemas.fields import Array, Choice, Field, Object, Printed
from pagemeter.extraction.schemas.search import Extent, PrintedText

Scalar: TypeAlias = str | float | bool | None


class Found(NamedTuple):
    value: Scalar
    """None if its print could not be converted."""
    citations: list[Citation]


Grounded: TypeAlias = "Found | list[Grounded] | dict[str, Grounded] | None"
"""It has the shape of its field. What was not found is left out, or is None."""


class _Place(NamedTuple):
    row: int
    extent: Extent
    value: Scalar


class Grounder:
    """A print may be on the page many times. The values of one object are cited close together."""

    def __init__(self, text: PrintedText, conventions: Conventions) -> None:
        self._text, self._converter = text, Converter(text.text, conventions)
        self._find = cache(self._find_uncached)
        self._cited = defaultdict[Field, set[Extent]](set)
        self._taken: set[Extent] = set()
        self._is_new: list[bool] = []
        """For each citation, whether it is its field's first of that print."""
        self._row = 0
        """That of the object before, since a list is in the page's order."""

    def ground(self, field: Field, answer: object) -> Grounded:
        """An answer of the wrong shape is not found."""
        match field:
            case Object():
                return self._ground_object(field, answer if isinstance(answer, dict) else {})
            case Array():
                return list(self._ground_items(field, answer if isinstance(answer, list) else []))
        places = self._places(field, answer)
        return self._cite(field, self._anchor([(field, places)])) if places else None

    def _ground_items(self, field: Array, answers: list[object]) -> Iterator[Grounded]:
        """A model may loop. An item needs a print of its own, and a repeated one needs them all."""
        seen = set()
        for answer in answers:
            before = len(self._is_new)
            item, key = self.ground(field.item, answer), repr(answer)
            if has_value(item) and (all if key in seen else any)(self._is_new[before:]):
                yield item
            seen.add(key)

    def _ground_object(self, field: Object, answer: dict[str, object]) -> Grounded:
        leaves = {
            name: (each, places)
            for name, each in field.properties.items()
            if (places := self._places(each, answer.get(name)))
        }
        row = self._anchor(list(leaves.values())).row if leaves else self._row
        found: dict[str, Grounded] = {}
        for name, (each, places) in leaves.items():
            found[name] = self._cite(each, self._nearest(each, places, row))
        for name, each in field.properties.items():
            if isinstance(each, Array | Object):
                self._row = row
                found[name] = self.ground(each, answer.get(name))
        self._row = row
        return found

    def _anchor(self, leaves: list[tuple[Field, list[_Place]]]) -> _Place:
        """The next place of the value that is printed least often."""
        unused = [
            [place for place in places if place.extent not in self._cited[field]]
            for field, places in leaves
        ]
        rarest = min(filter(None, unused), key=len, default=leaves[0][1])
        anchor = next((place for place in rarest if place.row >= self._row), rarest[0])
        self._row = anchor.row
        return anchor

    def _nearest(self, field: Field, places: list[_Place], row: int) -> _Place:
        """In one row, a unit price and an equal amount each take their own print."""
        cited = self._cited[field]
        return min(
            places, key=lambda at: (abs(at.row - row), at.extent in cited, at.extent in self._taken)
        )

    def _cite(self, field: Field, place: _Place) -> Found:
        self._is_new.append(place.extent not in self._cited[field])
        self._cited[field].add(place.extent)
        self._taken.add(place.extent)
        return Found(place.value, self._text.cite(place.extent))

    def _places(self, field: Field, answer: object) -> list[_Place]:
        match field, answer:
            case Printed(), str(printed):
                return self._find(field, printed)
            case Choice(values=values), {"evidence": str(evidence), "value": value}:
                chosen = [each for each in values if _spelling(each) == _spelling(value)]
                places = self._find(field, evidence) if chosen else []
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
    match grounded:
        case Found():
            return grounded.value is not None
        case dict():
            return any(map(has_value, grounded.values()))
    return bool(grounded)


def _spelling(value: object) -> str:
    """An answer's numbers are strings, and in Python True would equal 1."""
    return value if isinstance(value, str) else json.dumps(value)
