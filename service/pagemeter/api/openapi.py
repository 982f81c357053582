"""Generates the OpenAPI document from the endpoints and the models that they validate with."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any, Final

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from pagemeter.api.parameters import NoOptions, Source
from pagemeter.api.problems import error_format
from pagemeter.api.routing import BYTES, DOCUMENT, FORM, JSON, Endpoint

Schema = dict[str, Any]

_BINARY: Final = {"type": "string", "format": "binary"}


def describe(endpoints: Sequence[Endpoint]) -> Schema:
    response_models = [error_format(e.path).model for e in endpoints]
    response_models += [model for e in endpoints if (model := e.spec.get("response"))]
    request_models = [model for e in endpoints if (model := _body_model(e))]
    uses: list[tuple[type[BaseModel], JsonSchemaMode]] = [
        (m, "serialization") for m in response_models
    ]
    uses += [(model, "validation") for model in request_models]
    refs, schemas = models_json_schema(uses, ref_template="#/components/schemas/{model}")
    paths: dict[str, Schema] = defaultdict(dict)
    for endpoint in endpoints:
        paths[endpoint.path][endpoint.method.lower()] = _operation(endpoint, refs)
    schemes = {name: scheme for e in endpoints for name, scheme in e.auth.schemes.items()}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Pagemeter",
            "version": version("pagemeter"),
            "summary": (
                "A caller pays the quoted price for each page that is read, "
                "and nothing for any other."
            ),
        },
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": schemes,
        },
    }


def _body_model(endpoint: Endpoint) -> type[BaseModel] | None:
    bodies = (p.type for p in endpoint.parameters if p.source is Source.BODY)
    model = next(bodies, endpoint.spec.get("upload"))
    return model if isinstance(model, type) else None


def _operation(endpoint: Endpoint, refs: dict[Any, Schema]) -> Schema:
    spec, format = endpoint.spec, error_format(endpoint.path)
    responses = {}
    if model := spec.get("response"):
        responses[JSON] = {"schema": refs[model, "serialization"]}
    for media_type in spec.get("media_types", ()):
        responses.setdefault(media_type, {"schema": {"type": "string"}})
    errors = {format.media_type: {"schema": refs[format.model, "serialization"]}}
    success = {"description": "Done."} | ({"content": responses} if responses else {})
    operation: Schema = {
        "operationId": endpoint.handler.__name__,
        "tags": [endpoint.tag],
        "summary": endpoint.handler.__doc__,
        "security": [{name: []} for name in endpoint.auth.schemes],
        "parameters": list(_parameters(endpoint)),
        "responses": {str(s): success for s in (endpoint.status, spec.get("replay_status")) if s}
        | {"default": {"description": "An error.", "content": errors}},
    }
    if bodies := _bodies(endpoint, refs):
        content = {media_type: {"schema": schema} for media_type, schema in bodies.items()}
        fields = [p.type.model_fields for p in endpoint.parameters if p.source is Source.BODY]
        is_required = not fields or any(field.is_required() for field in fields[0].values())
        operation["requestBody"] = {"required": is_required, "content": content}
    return operation


def _bodies(endpoint: Endpoint, refs: dict[Any, Schema]) -> dict[str, Schema]:
    if model := _body_model(endpoint):
        raw = {BYTES: _BINARY} if endpoint.spec.get("takes_raw_document") else {}
        return {JSON: refs[model, "validation"], **raw}
    if endpoint.spec.get("upload") != DOCUMENT:
        return {}
    form = endpoint.spec.get("form", NoOptions).model_json_schema()
    form |= {"properties": {"file": _BINARY, **form["properties"]}, "required": ["file"]}
    return {BYTES: _BINARY, FORM: form}


def _parameters(endpoint: Endpoint) -> Iterator[Schema]:
    for parameter in endpoint.parameters:
        if parameter.source is Source.PATH:
            schema = parameter.adapter.json_schema()
            yield {"name": parameter.name, "in": "path", "required": True, "schema": schema}
        elif parameter.source in (Source.QUERY, Source.HEADER):
            yield from _fields(parameter.type.model_json_schema(), parameter.source)


def _fields(model: Schema, source: Source) -> Iterator[Schema]:
    for name, field in model["properties"].items():
        # An optional parameter is left out, and is never null.
        [non_null] = [k for k in field.pop("anyOf", [{}]) if k.get("type") != "null"]
        yield {
            "name": name,
            "in": source,
            "required": name in model.get("required", []),
            "description": field.pop("description", ""),
            "schema": non_null | {k: v for k, v in field.items() if v is not None and k != "title"},
        }
