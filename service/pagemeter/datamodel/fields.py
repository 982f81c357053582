"""Field definitions that several models share."""

from typing import Any

from pydantic import Field


def optional(description: str | None = None) -> Any:
    """The default of a field that is left out of the JSON when it is None."""
    return Field(default=None, description=description, exclude_if=_is_none)


def _is_none(value: object) -> bool:
    return value is None
