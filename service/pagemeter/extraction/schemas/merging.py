"""Joins the values that the parts of a document gave, and validates the whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pagemeter.datamodel.extraction import Citation, Extracted, holds_value
from pagemeter.extraction.schemas.fields import Array, Field, Object, Schema, pointer_to
from pagemeter.extraction.schemas.grounding import (
    Found,
    Grounded,
    GroundedAnswer,
    has_value,
    values_of,
)
from pagemeter.extraction.schemas.subset import to_fields
from pagemeter.extraction.schemas.validation import validator_for


def merge(schema: Schema, parts: Sequence[GroundedAnswer], pages: list[int]) -> Extracted:
    """Lists are joined in order. Any other value is that of the first part that has one."""
    root, merger = to_fields(schema), _Merger({})
    values = merger.merge(root, [part.values for part in parts], "")
    checks = {"matches_schema": validator_for(schema).is_valid(without_missing(root, values))}
    if len(parts) > 1:
        checks["parts_agree"] = merger.parts_agree
    if any(part.has_lost_items for part in parts):
        checks["lists_are_whole"] = False
    return Extracted(pages, values, merger.citations, checks)


@dataclass
class _Merger:
    citations: dict[str, list[Citation]]
    parts_agree: bool = True

    def merge(self, field: Field, parts: Sequence[Grounded], pointer: str) -> Any:
        match field:
            case Object():
                if field.is_nullable and not any(map(has_value, parts)):
                    return None
                objects = [part for part in parts if isinstance(part, dict)]
                return {
                    name: self.merge(
                        each, [o.get(name) for o in objects], pointer_to(pointer, name)
                    )
                    for name, each in field.properties.items()
                }
            case Array():
                return [
                    self.merge(field.item, [item], pointer_to(pointer, index))
                    for index, item in enumerate(self._join(field, parts))
                ]
        found = [part for part in parts if isinstance(part, Found)]
        if not (found := [each for each in found if has_value(each)] or found):
            return None
        self.parts_agree &= all(each.value == found[0].value for each in found)
        self.citations[pointer] = found[0].citations
        return found[0].value

    def _join(self, field: Array, parts: Sequence[Grounded]) -> Iterator[Grounded]:
        """Equal items of two parts may be one thing that is named twice."""
        first_parts: dict[str, int] = {}
        for index, part in enumerate(parts):
            for item in part if isinstance(part, list) else ():
                key = repr(values_of(item))
                if not (field.is_unique and key in first_parts):
                    self.parts_agree &= first_parts.setdefault(key, index) == index
                    yield item


def without_missing(field: Field, value: Any) -> Any:
    """An optional property that was not found is left out, unless its schema allows it to stay."""
    if isinstance(field, Array):
        return [without_missing(field.item, item) for item in value]
    if not isinstance(field, Object) or value is None:
        return value
    kept = {name: without_missing(each, value[name]) for name, each in field.properties.items()}
    for name, is_valid in field.optional.items():
        if not (holds_value(kept[name]) or is_valid(kept[name])):
            del kept[name]
    return kept
