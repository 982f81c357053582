"""Endpoints. A handler asks for what it needs by the names of its parameters:

request, service        as they are
caller                  the account behind the key
context                    the same, with one of the account's leases
query, headers, body    validated by the parameter's model
any other name          that part of the path
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Literal, TypeVar, get_type_hints

from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from structlog.contextvars import bind_contextvars

from pagemeter.accounts import keys
from pagemeter.api.services import Service
from pagemeter.api.uploads import read_small_body
from pagemeter.errors import Code, Problem, explain

Handler = Callable[..., Awaitable[BaseModel | Response]]
Model = TypeVar("Model", bound=BaseModel)

JSON: Final = "application/json"
BYTES: Final = "application/octet-stream"
FORM: Final = "multipart/form-data"
DOCUMENT: Final = "document"


class NoOptions(BaseModel, extra="forbid"):
    pass


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handler: Handler
    tag: str
    is_admin: bool
    status: int = 200
    # The rest is for the OpenAPI document.
    takes: type[BaseModel] | Literal["document"] | None = None
    """A body that the handler reads by itself, being large."""
    form: type[BaseModel] = NoOptions
    """The fields that may come beside a document."""
    answer: type[BaseModel] | None = None
    also: str | None = None
    """A type of answer that is not JSON."""
    repeat_status: int | None = None

    @property
    def key_kind(self) -> Literal["admin", "account"] | None:
        return (
            "admin"
            if self.is_admin
            else "account"
            if {"context", "caller"} & {*self.needs}
            else None
        )

    @cached_property
    def needs(self) -> dict[str, Any]:
        hints = get_type_hints(self.handler, include_extras=True)
        return {name: hint for name, hint in hints.items() if name != "return"}

    @cached_property
    def path_types(self) -> dict[str, TypeAdapter[Any]]:
        return {n: TypeAdapter(t) for n, t in self.needs.items() if f"{{{n}}}" in self.path}

    async def serve(self, request: Request, service: Service) -> Response:
        given: dict[str, Any] = {"request": request, "service": service}
        if "context" in self.needs:
            async with service.requests.begin(_bearer(request)) as given["context"]:
                return await self._call(request, given)
        if "caller" in self.needs:
            key, price = _bearer(request), service.settings.price_per_page
            async with service.database.connect() as db:
                given["caller"] = await keys.authenticate(db, key, price)
            bind_contextvars(account=given["caller"].name)
        if self.is_admin:
            key = _bearer(request)
            async with service.database.connect() as db:
                await keys.authenticate_admin(db, key)
        return await self._call(request, given)

    async def _call(self, request: Request, given: dict[str, Any]) -> Response:
        for name, kind in self.path_types.items():
            try:
                given[name] = kind.validate_python(request.path_params[name])
            except ValidationError:
                raise Problem(Code.NOT_FOUND) from None
        query = _once_each(request.query_params.multi_items())
        given["query"] = validate(self.needs.get("query", NoOptions), query)
        if model := self.needs.get("headers"):
            names = [field.alias for field in model.model_fields.values()]
            sent = [(name, value) for name in names for value in request.headers.getlist(name)]
            given["headers"] = validate(model, _once_each(sent))
        if model := self.needs.get("body"):
            given["body"] = validate(
                model, await read_small_body(request, given["service"].settings)
            )
        answer = await self.handler(**{name: given[name] for name in self.needs})
        return answer if isinstance(answer, Response) else json_response(answer, self.status)


class Routes(list[Endpoint]):
    def __init__(self, tag: str, is_admin: bool = False) -> None:
        self._tag, self._is_admin = tag, is_admin

    def add(self, method: str, path: str, **traits: Any) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Endpoint(method, path, handler, self._tag, self._is_admin, **traits))
            return handler

        return register


def to_routes(endpoints: Iterable[Endpoint], service: Service) -> list[Route]:
    by_path: dict[str, dict[str, Endpoint]] = defaultdict(dict)
    for endpoint in endpoints:
        by_path[endpoint.path][endpoint.method] = endpoint

    def route(path: str, methods: dict[str, Endpoint]) -> Route:
        async def dispatch(request: Request) -> Response:
            method = "GET" if request.method == "HEAD" else request.method
            return await methods[method].serve(request, service)

        return Route(path, dispatch, methods=list(methods))

    return [route(path, methods) for path, methods in by_path.items()]


def json_response(answer: BaseModel, status: int = 200) -> Response:
    return Response(answer.model_dump_json(), status, media_type=JSON)


def validate(model: type[Model], given: Mapping[str, Any] | bytes) -> Model:
    try:
        if isinstance(given, bytes):
            return model.model_validate_json(given)
        return model.model_validate(given)
    except ValidationError as error:
        raise Problem(Code.INVALID_REQUEST, explain(error)) from None


def prefers(request: Request, media_type: str) -> bool:
    """Whether `Accept` names this type and not JSON. Some clients name both by default."""
    named = {part.split(";")[0].strip() for part in request.headers.get("accept", "").split(",")}
    return media_type in named and JSON not in named


def _bearer(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Problem(Code.UNAUTHORIZED)
    return key.strip()


def _once_each(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in pairs:
        if name in values:
            raise Problem(Code.INVALID_REQUEST, f"{name[:100]}: give it only once")
        values[name] = value
    return values
