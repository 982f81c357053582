"""Reads and prunes a PDF's objects, any of which may be of the wrong type."""

from collections.abc import Container, Iterator
from typing import TypeAlias

from pikepdf import Array, Dictionary, Object, Pdf, Stream

ObjectId: TypeAlias = tuple[int, int]


def entry(value: object, *keys: str | Object) -> Object | None:
    """The value at the end of a path of keys."""
    for key in keys:
        value = value.get(key) if isinstance(value, Dictionary | Stream) else None  # type: ignore[arg-type]
    return value if isinstance(value, Object) else None


def values(dictionary: object) -> list[Object]:
    return [value for _, value in dictionary.items()] if isinstance(dictionary, Dictionary) else []


def keep_only(dictionary: Object, keys: Container[str]) -> None:
    for key in dictionary.keys():  # noqa: SIM118 - this is a copy
        if key not in keys and key in dictionary:  # A null is listed, but cannot be deleted.
            del dictionary[key]


def references(value: object) -> Iterator[Object]:
    """The dictionaries and streams that a value is, or has in its arrays."""
    pending, seen = [value], set[ObjectId]()
    while pending:
        item = pending.pop()
        if isinstance(item, Dictionary | Stream):
            yield item
        elif isinstance(item, Array) and is_first_visit(item, seen):
            pending += item.as_list()


def indirect(pdf: Pdf, value: Object) -> Object:
    """`make_indirect` would give an indirect object a new number."""
    return value if value.is_indirect else pdf.make_indirect(value)


def is_first_visit(value: Object, seen: set[ObjectId]) -> bool:
    """Only an indirect object can be reached twice."""
    if value.is_indirect and value.objgen in seen:
        return False
    seen.add(value.objgen)
    return True
