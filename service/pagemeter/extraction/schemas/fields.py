"""A caller's schema as a tree, with its references resolved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Printed:
    """A string, a number or a date, whose value is converted from its print."""

    description: str
    alternatives: list[Schema]
    """Each has one `type`. The first that the print satisfies gives the value."""


@dataclass(frozen=True, eq=False)
class Choice:
    """An enum or a boolean, which the model chooses and cites evidence for."""

    description: str
    values: list[str | float | bool]


@dataclass(frozen=True, eq=False)
class Array:
    description: str
    item: "Field"
    is_unique: bool


@dataclass(frozen=True, eq=False)
class Object:
    description: str
    properties: dict[str, "Field"]
    optional: Mapping[str, Callable[[Any], bool]]
    """For each property that is not required, whether a value is valid for it."""
    is_nullable: bool = False


Field: TypeAlias = Printed | Choice | Array | Object


def pointer_to(parent: str, key: str | int) -> str:
    """A JSON Pointer, as in RFC 6901."""
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"
