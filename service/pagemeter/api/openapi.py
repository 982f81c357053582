"""The OpenAPI document, written from the endpoints and the models that they validate with."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any, Final

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from pagemeter.api.problems import PROBLEM_JSON, MistralError, ProblemBody, speaks_mistral
from pagemeter.api.routing import BYTES, DOCUMENT, FORM, JSON, Endpoint

Schema = dict[str, Any]

_BINARY: Final = {"type": "string", "format": "binary"}


def describe(endpoints: Sequence[Endpoint]) -> Schema:
    sent: list[type[BaseModel]] = [
        ProblemBody,
        MistralError,
        *(e.answer for e in endpoints if e.answer),
    ]
    taken = [model for e in endpoints if (model := _body_model(e))]
    uses: list[tuple[type[BaseModel], JsonSchemaMode]] = [(m, "serialization") for m in sent]
    uses += [(model, "validation") for model in taken]
    refs, schemas = models_json_schema(uses, ref_template="#/components/schemas/{model}")
    paths: dict[str, Schema] = defaultdict(dict)
    for endpoint in endpoints:
        paths[endpoint.path][endpoint.method.lower()] = _operation(endpoint, refs)
    key = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Pagemeter",
            "version": version("pagemeter"),
            "summary": "A caller pays exactly the quoted price for exactly the pages delivered.",
        },
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"accountKey": key, "adminKey": key},
        },
    }


def _body_model(endpoint: Endpoint) -> type[BaseModel] | None:
    model = endpoint.needs.get("body", endpoint.takes)
    return model if isinstance(model, type) else None


def _operation(endpoint: Endpoint, refs: dict[Any, Schema]) -> Schema:
    answers = {endpoint.also: {"schema": {"type": "string"}}} if endpoint.also else {}
    if endpoint.answer:
        answers = {JSON: {"schema": refs[endpoint.answer, "serialization"]}, **answers}
    errors = {PROBLEM_JSON: {"schema": refs[ProblemBody, "serialization"]}}
    if speaks_mistral(endpoint.path):
        errors = {JSON: {"schema": refs[MistralError, "serialization"]}}
    done = {"description": "Done."} | ({"content": answers} if answers else {})
    operation: Schema = {
        "operationId": endpoint.handler.__name__,
        "tags": [endpoint.tag],
        "summary": endpoint.handler.__doc__,
        "security": [{f"{endpoint.key_kind}Key": []}] if endpoint.key_kind else [],
        "parameters": list(_parameters(endpoint)),
        "responses": {str(s): done for s in (endpoint.status, endpoint.repeat_status) if s}
        | {"default": {"description": "An error.", "content": errors}},
    }
    if bodies := _bodies(endpoint, refs):
        content = {media_type: {"schema": schema} for media_type, schema in bodies.items()}
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _bodies(endpoint: Endpoint, refs: dict[Any, Schema]) -> dict[str, Schema]:
    if model := _body_model(endpoint):
        return {JSON: refs[model, "validation"]}
    if endpoint.takes != DOCUMENT:
        return {}
    form = endpoint.form.model_json_schema()
    form |= {"properties": {"file": _BINARY, **form["properties"]}, "required": ["file"]}
    return {BYTES: _BINARY, FORM: form}


def _parameters(endpoint: Endpoint) -> Iterator[Schema]:
    for name, kind in endpoint.path_types.items():
        yield {"name": name, "in": "path", "required": True, "schema": kind.json_schema()}
    for need, place in (("query", "query"), ("headers", "header")):
        whole = endpoint.needs[need].model_json_schema() if need in endpoint.needs else {}
        for name, schema in whole.get("properties", {}).items():
            # A parameter is left out, and never null.
            [kind] = [k for k in schema.pop("anyOf", [{}]) if k.get("type") != "null"]
            yield {
                "name": name,
                "in": place,
                "required": name in whole.get("required", []),
                "description": schema.pop("description", ""),
                "schema": kind
                | {k: v for k, v in schema.items() if v is not None and k != "title"},
            }
