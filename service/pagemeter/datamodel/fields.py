"""Field definitions that several models share."""

from typing import Any

from pydantic import Field, GetPydanticSchema
from pydantic_core import core_schema


def optional(description: str | None = None) -> Any:
    """The default of a field that is left out of the JSON when it is None."""
    return Field(default=None, description=description, exclude_if=_is_none)


def matching(pattern: str, hint: str, max_length: int | None = None) -> GetPydanticSchema:
    """Annotates a `str`. The schema shows the pattern, and a person who breaks it gets the hint."""
    text = core_schema.str_schema(pattern=pattern, max_length=max_length)
    schema = core_schema.custom_error_schema(text, "text_mismatch", custom_error_message=hint)
    return GetPydanticSchema(lambda source, handler: schema.copy())


def _is_none(value: object) -> bool:
    return value is None
