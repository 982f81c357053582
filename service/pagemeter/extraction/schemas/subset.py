"""The subset of JSON Schema that can be extracted. The rest is refused, with its keyword."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Final, NoReturn
from urllib.parse import unquote

import msgspec
from jsonschema import Draft202012Validator, FormatChecker, SchemaError
from jsonschema.exceptions import best_match

from pagemeter.errors import Code, Problem
from pagemeter.extraction.schemas.fields import (
    Array,
    Choice,
    Field,
    Object,
    Printed,
    Schema,
    pointer_to,
)
from pagemeter.extraction.schemas.validation import compile_pattern, validator_for

# Counted with references expanded, since a few of them can describe millions of fields.
FIELDS_MAX: Final = 300
# With the object that holds a choice's evidence, this is within OpenAI's ten levels.
DEPTH_MAX: Final = 8
ENUM_VALUES_MAX: Final = 250

_ANNOTATIONS: Final = {
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    "$comment",
}
_ROOT_KEYWORDS: Final = ("$schema", "$id", "$defs", "definitions")
_KEYWORDS: Final = _ANNOTATIONS | {
    *("type", "enum", "const", "anyOf", "$ref"),
    *("properties", "required", "additionalProperties"),
    *("items", "minItems", "maxItems", "uniqueItems"),
    *("format", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
_FORMATS: Final = ("date", "email")
# Zod writes the second for a value that may be undefined.
_NOTHING: Final[tuple[Schema, ...]] = ({"type": "null"}, {"not": {}})


def load_schema(raw: bytes) -> Schema:
    """The schema that a caller sent, without what only names it or its dialect."""
    try:
        schema = msgspec.json.decode(raw.decode(json.detect_encoding(raw)))
        if not isinstance(schema, dict):
            _refuse("", "the schema must be a JSON object")
        Draft202012Validator.check_schema(schema, format_checker=FormatChecker(()))
    except UnicodeDecodeError:
        _refuse("", "save it as UTF-8")
    except msgspec.DecodeError as error:
        _refuse("", str(error))
    except SchemaError as error:
        place = "".join(pointer_to("", key) for key in error.path)
        message = (best_match(error.context or []) or error).message
        _refuse(place, f"this is not valid JSON Schema: {message[-200:]}")
    except RecursionError:
        _refuse("", "it is nested too deeply")
    return {key: value for key, value in schema.items() if key not in ("$schema", "$id")}


def to_fields(schema: Schema) -> Object:
    root = {key: value for key, value in schema.items() if key not in _ROOT_KEYWORDS}
    field = _Reader(schema).read(root, "", 0, ())
    if not isinstance(field, Object):
        _refuse("", "the root's `type` must be object")
    return replace(field, is_nullable=False)


class _Reader:
    def __init__(self, root: Schema) -> None:
        self._count, self._validator = 0, validator_for(root)
        self._definitions = dict(_subschemas(root, "#"))

    def read(self, schema: Any, place: str, depth: int, references: tuple[str, ...]) -> Field:
        """`references` are those that were followed to reach it."""
        if not isinstance(schema, dict):
            _refuse(place, "give a schema with a `type`")
        if unknown := [key for key in schema if key not in _KEYWORDS]:
            _refuse(place, f"the keyword `{unknown[0][:100]}` is not supported")
        if depth > DEPTH_MAX or len(references) > 2 * DEPTH_MAX:
            _refuse(place, f"a schema may be nested at most {DEPTH_MAX} levels deep")
        if "pattern" in schema:
            _check_pattern(schema["pattern"], place)
        for keyword in schema.keys() & {"$ref", "anyOf"}:
            if others := sorted(schema.keys() - _ANNOTATIONS - {keyword}):
                _refuse(place, f"`{others[0]}` is not supported beside `{keyword}`")
        if "$ref" in schema:
            field = self._follow(unquote(schema["$ref"]), place, depth, references)
        else:
            field = self._read_union(schema, place, depth, references)
        description = schema.get("description") or field.description or schema.get("title", "")
        return replace(field, description=description)

    def _follow(self, target: str, place: str, depth: int, references: tuple[str, ...]) -> Field:
        if target not in self._definitions:
            _refuse(place, "`$ref` must name one of this schema's own, as in #/$defs/Name")
        if target in references:
            _refuse(place, "a recursive `$ref` is not supported")
        return self.read(self._definitions[target], target[1:], depth, (*references, target))

    def _read_union(
        self, schema: Schema, place: str, depth: int, references: tuple[str, ...]
    ) -> Field:
        """`anyOf` or a list of types may join one kind of field with null, or several scalars."""
        if "anyOf" in schema:
            keyword, branches = "anyOf", schema["anyOf"]
            fields = [
                self.read(branch, f"{place}/anyOf/{index}", depth, references)
                for index, branch in enumerate(branches)
                if not _is_nothing(branch)
            ]
        elif "enum" in schema or "const" in schema:
            return self._read_one(schema, place, depth, references)
        else:
            keyword, types = "type", schema.get("type")
            branches = types if isinstance(types, list) else [types]
            fields = [
                self._read_one(schema | {"type": name}, place, depth, references)
                for name in branches
                if name != "null"
            ]
        match fields:
            case [Object() as only] if len(branches) > 1:
                return replace(only, is_nullable=True)
            case [only]:
                return only
        choices = [field for field in fields if isinstance(field, Choice)]
        if choices and len(choices) == len(fields):
            return _read_enum({"enum": [each for one in choices for each in one.values]}, place)
        printed = [field for field in fields if isinstance(field, Printed)]
        if not printed or len(printed) < len(fields):
            _refuse(place, f"`{keyword}` may join only one type with null, or strings and numbers")
        return Printed("", [each for field in printed for each in field.alternatives])

    def _read_one(
        self, schema: Schema, place: str, depth: int, references: tuple[str, ...]
    ) -> Field:
        self._count += 1
        if self._count > FIELDS_MAX + 1:  # The root is no field.
            _refuse(place, f"a schema may have at most {FIELDS_MAX} fields")
        if "enum" in schema or "const" in schema:
            return _read_enum(schema, place)
        match schema["type"]:
            case None:
                _refuse(place, "give a schema with a `type`")
            case "boolean":
                return Choice("", [True, False])
            case "array":
                item = self.read(schema.get("items"), f"{place}/items", depth + 1, references)
                return Array("", item, schema.get("uniqueItems", False))
            case "object":
                return self._read_object(schema, place, depth, references)
        if schema.get("format", "date") not in _FORMATS:
            _refuse(place, f"`format` may be only {' or '.join(_FORMATS)}")
        return Printed("", [schema])

    def _read_object(
        self, schema: Schema, place: str, depth: int, references: tuple[str, ...]
    ) -> Object:
        if schema.get("additionalProperties", False) not in (True, False, {}):
            _refuse(place, "`additionalProperties` may be only true or false")
        if not schema.get("properties"):
            _refuse(place, "an object needs `properties`")
        properties = {
            name: self.read(each, pointer_to(f"{place}/properties", name), depth + 1, references)
            for name, each in schema["properties"].items()
        }
        required = schema.get("required", [])
        if missing := [name for name in required if name not in properties]:
            _refuse(place, f"`required` names {missing[0][:100]!r}, which is not in `properties`")
        optional = {
            name: self._validator.evolve(schema=each).is_valid
            for name, each in schema["properties"].items()
            if name not in required
        }
        return Object("", properties, optional)


def _subschemas(schema: Any, place: str) -> Iterator[tuple[str, Any]]:
    """By pointer. Zod refers to a type that it repeats by the place of its first use."""
    if not isinstance(schema, dict):
        return
    children = {f"{place}/anyOf/{n}": each for n, each in enumerate(schema.get("anyOf", ()))}
    if "items" in schema:
        children[f"{place}/items"] = schema["items"]
    for group in ("$defs", "definitions", "properties"):
        named = schema.get(group, {}).items()
        children |= {pointer_to(f"{place}/{group}", name): each for name, each in named}
    for pointer, child in children.items():
        yield pointer, child
        yield from _subschemas(child, pointer)


def _is_nothing(schema: Any) -> bool:
    keys = schema.keys() - _ANNOTATIONS if isinstance(schema, dict) else ()
    return {key: schema[key] for key in keys} in _NOTHING


def _check_pattern(pattern: str, place: str) -> None:
    try:
        compile_pattern(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        _refuse(place, f"`pattern` cannot be compiled: {str(error)[:100]}")


def _read_enum(schema: Schema, place: str) -> Choice:
    keyword = "const" if "const" in schema else "enum"
    listed = [schema["const"]] if keyword == "const" else schema["enum"]
    if len(listed) > ENUM_VALUES_MAX or any(isinstance(each, list | dict) for each in listed):
        _refuse(place, f"`{keyword}` may have up to {ENUM_VALUES_MAX} strings, numbers or booleans")
    is_valid = validator_for(schema).is_valid
    if not (values := [each for each in listed if each is not None and is_valid(each)]):
        _refuse(place, f"`{keyword}` needs a valid value other than null")
    return Choice("", values)


def _refuse(place: str, reason: str) -> NoReturn:
    where = f"at {place[:300]}, " if place else ""
    raise Problem(Code.INVALID_REQUEST, f"schema: {where}{reason}.") from None
