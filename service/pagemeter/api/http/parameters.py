"""Handler parameters that are read from the request. The annotation names the source.

`Path[UUID]` is the path segment that has the parameter's name. `Query`, `Headers` and `Body` each
take a pydantic model. To mypy, `Query[Period]` is simply `Period`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.requests import Request

from pagemeter.api.http.uploads import read_small_body
from pagemeter.errors import Code, Problem, explain
from pagemeter.settings import Settings

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


class Source(StrEnum):
    """In the order of validation, and with OpenAPI's names."""

    PATH = "path"
    QUERY = "query"
    HEADER = "header"
    BODY = "body"
    REQUEST = "request"


Path = Annotated[T, Source.PATH]
Query = Annotated[Model, Source.QUERY]
Headers = Annotated[Model, Source.HEADER]
Body = Annotated[Model, Source.BODY]


class NoOptions(BaseModel, extra="forbid"):
    pass


@dataclass(frozen=True)
class Parameter:
    name: str
    source: Source
    type: Any

    @classmethod
    def from_annotation(cls, name: str, annotation: Any) -> Self:
        if annotation is Request:
            return cls(name, Source.REQUEST, Request)
        match get_args(annotation):
            case (model, Source() as source):
                return cls(name, source, model)
            case (*_, Source.PATH):  # The constraints before the marker are part of the type.
                return cls(name, Source.PATH, annotation)
        raise TypeError(f"`{name}` must be annotated as Path, Query, Headers, Body or Request.")

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.type)

    async def read(self, request: Request, settings: Settings) -> object:
        match self.source:
            case Source.PATH:
                try:
                    return self.adapter.validate_python(request.path_params[self.name])
                except ValidationError:
                    raise Problem(Code.NOT_FOUND) from None
            case Source.QUERY:
                return validate_pairs(self.type, request.query_params.multi_items())
            case Source.HEADER:
                names = [field.alias for field in self.type.model_fields.values()]
                sent = [(name, value) for name in names for value in request.headers.getlist(name)]
                return validate_pairs(self.type, sent)
            case Source.BODY:
                body = await read_small_body(request, settings)
                return validate(self.type, body.strip() or b"{}")
            case Source.REQUEST:
                return request


def validate(model: type[Model], given: Mapping[str, Any] | bytes) -> Model:
    try:
        if isinstance(given, bytes):
            return model.model_validate_json(given)
        return model.model_validate(given)
    except ValidationError as error:
        raise Problem(Code.INVALID_REQUEST, explain(error)) from None


def validate_pairs(model: type[Model], pairs: Iterable[tuple[str, str]]) -> Model:
    """Only a field that is a list or a set may be given more than once."""
    values: dict[str, Any] = {}
    for name, value in pairs:
        field = model.model_fields.get(name)
        if field and get_origin(field.annotation) in (list, frozenset):
            values.setdefault(name, []).append(value)
        elif name in values:
            raise Problem(Code.INVALID_REQUEST, f"{name[:100]}: give it only once")
        else:
            values[name] = value
    return validate(model, values)


async def refuse_body(request: Request, settings: Settings) -> None:
    """An empty JSON object passes, because some clients send one with every POST."""
    if "content-length" not in request.headers and "transfer-encoding" not in request.headers:
        return
    body = await read_small_body(request, settings)
    if b"".join(body.split()) not in (b"", b"{}"):
        raise Problem(Code.INVALID_REQUEST, "This route takes no body.")
