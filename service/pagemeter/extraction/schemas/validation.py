"""Validates values against a caller's schema."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Final

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.protocols import Validator
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry

from pagemeter.extraction.schemas.fields import Schema


@lru_cache(maxsize=32)
def compile_pattern(pattern: str) -> Callable[[str], object]:
    """Rust's engine takes linear time, and knows JavaScript's `\\p{L}` and named groups.

    It has no lookaround. Such a pattern goes to `re`, which only the limit on CPU time bounds.
    """
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except SchemaError:
        return re.compile(pattern).search


def _check_pattern(
    _validator: Validator, pattern: str, value: object, _schema: Schema
) -> Iterator[ValidationError]:
    if isinstance(value, str) and not compile_pattern(pattern)(value):
        yield ValidationError("it does not match the pattern")


_Validator: Final[type[Validator]] = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {"pattern": _check_pattern}
)


def validator_for(schema: Schema) -> Validator:
    """Its registry is empty, since the default one fetches a remote `$ref`."""
    checker = Draft202012Validator.FORMAT_CHECKER
    return _Validator(schema, registry=Registry(), format_checker=checker)
