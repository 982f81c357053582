import datetime
import json
from decimal import Decimal
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from pagemeter.errors import Problem
from pagemeter.extraction.schemas import prompts
from pagemeter.extraction.schemas.subset import DEPTH_MAX, FIELDS_MAX, load_schema, to_fields
from pagemeter.pipeline.extract.tasks import accept_schema
from tests.support.extraction import list_of, record


def accept(schema):
    raw = schema if isinstance(schema, bytes) else json.dumps(schema).encode()
    return accept_schema(raw, 32_000)


def nested(depth):
    return record(a=nested(depth - 1) if depth > 1 else "string")


def doubling(levels):
    """A few references that describe 2 ** levels fields."""
    steps = {
        f"d{n}": record(**dict.fromkeys("abcdefgh", {"$ref": f"#/$defs/d{n + 1}"}))  # noqa: RUF024
        for n in range(levels)
    }
    return record(a={"$ref": "#/$defs/d0"}) | {"$defs": steps | {f"d{levels}": {"type": "string"}}}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (b"", "truncated"),
        (b'{"type": "object",}', "trailing comma"),
        (b'{"title": "\xe9"}', "UTF-8"),
        (b'{"minimum": NaN}', "malformed"),
        (b'{"items":' * 5000 + b"{}" + b"}" * 5000, "too deeply"),
        ([], "must be a JSON object"),
        ({"type": "string"}, "root's `type`"),
        ({"type": "object"}, "needs `properties`"),
        (record(a="text"), "at /properties/a/type, this is not valid.* one of .*'string'"),
        (record(a={}), "at /properties/a, give a schema with a `type`"),
        (record(a=True), "with a `type`"),
        (record(a="array"), "at /properties/a/items, "),
        (record(a="null"), "`type` may join"),
        (record("b", a="string"), "`required` names 'b'"),
        (record(a={"allOf": [{"type": "string"}]}), "keyword `allOf`"),
        (record(a={"anyOf": [{"type": "string"}, {"type": "null", "not": {}}]}), "keyword `not`"),
        (record(a=record(b={"$ref": "#/properties/a"})), "recursive"),
        (record(a={"type": "string", "$id": "a"}), r"keyword `\$id`"),
        (record(a={"type": "string", "format": "date-time"}), "`format`"),
        (record(a={"type": "string", "pattern": "("}), "at /properties/a, `pattern`"),
        (record(a={"type": "string", "pattern": "a{99999999999999999999}"}), "`pattern`"),
        (record(a="string") | {"additionalProperties": record()}, "`additionalProperties`"),
        (record(a={"anyOf": [record(b="string"), {"type": "string"}]}), "`anyOf` may join"),
        (record(a={"anyOf": [{"type": "string"}], "maxLength": 1}), "beside `anyOf`"),
        (record(a={"enum": [[1]]}), "`enum` may have"),
        (record(a={"enum": [None]}), "`enum` needs"),
        (record(a={"$ref": "other.json#/$defs/a"}), r"`\$ref` must name"),
        (record(a={"$ref": "#"}), r"`\$ref` must name"),
        (record(a={"$ref": "#/$defs/a"}) | {"$defs": {"a": {"$ref": "#/$defs/a"}}}, "recursive"),
        (nested(DEPTH_MAX + 1), "at most 8 levels"),
        (doubling(7), f"at most {FIELDS_MAX} fields"),
        (record(a={"type": "string", "description": "1" * 20_000}), "has room for 10,666"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_outside_the_subset_is_refused_by_name(schema, message):
    with pytest.raises(Problem, match=f"^schema: .*{message}") as refused:
        accept(schema)
    assert refused.value.status == 400


def test_the_limits_themselves_are_accepted():
    wide = record(**{f"field_{n}": {"type": ["string", "null"]} for n in range(FIELDS_MAX)})
    assert [json.loads(accept(each)) for each in (wide, nested(DEPTH_MAX))] == [
        wide,
        nested(DEPTH_MAX),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_schema_is_the_same_however_it_is_saved(encoding):
    schema = record(größe="number")
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    saved = json.dumps(dialect | schema, indent=4, ensure_ascii=False).replace("\n", "\r\n")
    assert accept(saved.encode(encoding)) == accept(schema)


def test_what_zod_writes_for_a_reused_loose_or_optional_type_is_accepted():
    optional = {"anyOf": [{"not": {}}, {"type": "string"}]}
    party = record(names=list_of(optional)) | {"additionalProperties": {}}
    root = to_fields(json.loads(accept(record(a=party, b={"$ref": "#/properties/a"}))))
    assert prompts.instructions(root).count("- names (list of text)") == 2


class Party(BaseModel):
    name: str


class Lease(BaseModel):
    """A lease of premises."""

    tenant: Party | None = None
    guarantors: list[Party]
    rent: Decimal = Field(description="For one month.")
    starts: datetime.date
    use: Literal["office", "shop"]
    renews: bool | None = None


def test_a_pydantic_model_is_asked_for_as_print():
    root = to_fields(load_schema(json.dumps(Lease.model_json_schema()).encode()))
    asked = prompts.instructions(root)
    assert "A lease of premises." in asked
    assert "- rent (number) For one month." in asked
    assert '- use (choice from ["office", "shop"])' in asked
    shape = Draft202012Validator(prompts.answer_schema(root))
    answer = {
        "tenant": {"name": None},
        "guarantors": [],
        "rent": "1.200,00 €",
        "starts": "1 May 2026",
        "use": {"evidence": "as a shop", "value": "shop"},
        "renews": {"evidence": None, "value": None},
    }
    assert shape.is_valid(answer)
    assert not shape.is_valid(answer | {"rent": 1200})
