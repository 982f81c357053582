"""Generates the OpenAPI document from the endpoints and the models that they validate with."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from importlib.metadata import version
from inspect import getdoc
from typing import Any, Final

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema
from pydantic_core.core_schema import WithDefaultSchema

from pagemeter.api.http.parameters import NoOptions, Source
from pagemeter.api.http.problems import error_format
from pagemeter.api.http.routing import BYTES, DOCUMENT, FORM, JSON, Endpoint
from pagemeter.api.openapi.errors import error_responses
from pagemeter.api.openapi.examples import EXAMPLES, TEXT_EXAMPLES
from pagemeter.api.openapi.guide import TAGS, introduction
from pagemeter.api.openapi.headers import HEADERS, header_refs
from pagemeter.api.openapi.samples import code_samples
from pagemeter.api.openapi.webhooks import describe_webhooks
from pagemeter.credits import AMOUNT_PATTERN, format_credits
from pagemeter.datamodel.responses import Result
from pagemeter.settings import Settings
from pagemeter.webhooks.sender import Event

Schema = dict[str, Any]

_BINARY: Final = {"type": "string", "format": "binary"}
_SPELLINGS: Final = {
    "pdf": "PDF",
    "ocr": "OCR",
    "url": "URL",
    "topup": "top-up",
    "topups": "top-ups",
    "stripe": "Stripe",
}


class _Generator(GenerateJsonSchema):
    def default_schema(self, schema: WithDefaultSchema) -> Schema:
        """An amount's default is millicredits in code, and must be credits here."""
        described = super().default_schema(schema)
        default = described.get("default")
        if described.get("pattern") == AMOUNT_PATTERN and isinstance(default, int):
            return described | {"default": format_credits(default)}
        return described

    def field_title_should_be_set(self, schema: object) -> bool:
        """A title would only repeat the field's name."""
        return False


def describe(endpoints: Sequence[Endpoint], settings: Settings) -> Schema:
    response_models: list[type[BaseModel]] = [Event]
    response_models += [error_format(e.path).model for e in endpoints]
    response_models += [model for e in endpoints if (model := e.spec.get("response"))]
    request_models = [model for e in endpoints if (model := _body_model(e))]
    uses: list[tuple[type[BaseModel], JsonSchemaMode]] = [
        (m, "serialization") for m in response_models
    ]
    uses += [(model, "validation") for model in request_models]
    refs, schemas = models_json_schema(
        uses, ref_template="#/components/schemas/{model}", schema_generator=_Generator
    )
    for name, example in EXAMPLES.items():
        schemas["$defs"][name]["examples"] = [example]
    paths: dict[str, Schema] = defaultdict(dict)
    for endpoint in endpoints:
        paths[endpoint.path][endpoint.method.lower()] = _operation(endpoint, refs)
    schemes = {name: scheme for e in endpoints for name, scheme in e.auth.schemes.items()}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Pagemeter",
            "version": version("pagemeter"),
            "description": introduction(settings),
        },
        "tags": [{"name": name, "description": text} for name, text in TAGS.items()],
        "paths": paths,
        "webhooks": describe_webhooks(refs[Event, "serialization"]),
        "components": {
            "schemas": schemas["$defs"],
            "headers": HEADERS,
            "securitySchemes": schemes,
        },
    }


def _body_model(endpoint: Endpoint) -> type[BaseModel] | None:
    bodies = (p.type for p in endpoint.parameters if p.source is Source.BODY)
    model = next(bodies, endpoint.spec.get("upload"))
    return model if isinstance(model, type) else None


def _operation(endpoint: Endpoint, refs: dict[Any, Schema]) -> Schema:
    error_schema = refs[error_format(endpoint.path).model, "serialization"]
    operation: Schema = {
        "operationId": endpoint.handler.__name__,
        "tags": [endpoint.tag],
        "summary": _title(endpoint.handler.__name__),
        "description": getdoc(endpoint.handler),
        "security": [{name: []} for name in endpoint.auth.schemes],
        "parameters": list(_parameters(endpoint)),
        "responses": _successes(endpoint, refs) | error_responses(endpoint, error_schema),
    }
    if bodies := _bodies(endpoint, refs):
        content = {media_type: {"schema": schema} for media_type, schema in bodies.items()}
        fields = [p.type.model_fields for p in endpoint.parameters if p.source is Source.BODY]
        is_required = not fields or any(field.is_required() for field in fields[0].values())
        operation["requestBody"] = {"required": is_required, "content": content}
    if len(answers := operation["responses"][str(endpoint.status)].get("content", ())) > 1:
        operation["parameters"].insert(0, _accept(list(answers)))
    return operation | {"x-codeSamples": code_samples(endpoint.method, endpoint.path, operation)}


def _accept(media_types: list[str]) -> Schema:
    """Code generators ignore it. Without it, the viewer always asks for all of the types."""
    return {
        "name": "accept",  # In capitals, the viewer would add it to its own and not replace that.
        "in": "header",
        "required": False,
        "description": "The format of the answer.",
        "schema": {"type": "string", "enum": media_types, "default": media_types[0]},
    }


def _title(handler_name: str) -> str:
    words = handler_name.capitalize().split("_")
    return " ".join(_SPELLINGS.get(word, word) for word in words)


def _successes(endpoint: Endpoint, refs: dict[Any, Schema]) -> Schema:
    spec, content = endpoint.spec, {}
    if model := spec.get("response"):
        content[JSON] = {"schema": refs[model, "serialization"]}
    for media_type in spec.get("media_types", ()):
        schema: Schema = {"type": "string"} if media_type.startswith("text/") else _BINARY
        if model is Result and media_type in TEXT_EXAMPLES:
            schema = schema | {"examples": [TEXT_EXAMPLES[media_type]]}
        content.setdefault(media_type, {"schema": schema})
    description = f"{HTTPStatus(endpoint.status).phrase}."
    if len(content) > 1:
        description += f" `Accept` chooses among {', '.join(f'`{each}`' for each in content)}."
    descriptions = {endpoint.status: description}
    if replay_status := spec.get("replay_status"):
        descriptions[replay_status] = "It was applied before, and nothing has changed."
    shared = {"headers": header_refs(*spec.get("headers", ()))}
    shared |= {"content": content} if content else {}
    return {str(status): {"description": text} | shared for status, text in descriptions.items()}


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
            yield from _fields(
                parameter.type.model_json_schema(schema_generator=_Generator), parameter.source
            )


def _fields(model: Schema, source: Source) -> Iterator[Schema]:
    for name, field in model["properties"].items():
        # An optional parameter is left out, and is never null.
        [non_null] = [k for k in field.pop("anyOf", [{}]) if k.get("type") != "null"]
        # The viewer would send the example, and a cap of 6.5 credits refuses a second page.
        non_null.pop("examples", None)
        yield {
            "name": name,
            "in": source,
            "required": name in model.get("required", []),
            "description": field.pop("description", ""),
            "schema": non_null | {k: v for k, v in field.items() if v is not None and k != "title"},
        }
