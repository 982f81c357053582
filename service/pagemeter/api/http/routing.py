"""Declares endpoints, and turns them into Starlette routes.

    @routes.add("GET", "/charges/{id}", ACCOUNT, response=Receipt)
    async def get_charge(service: Service, caller: Caller, *, id: Path[UUID]) -> Receipt: ...

The positional arguments are the service and the result of the route's `Auth`, if it has one; mypy
checks both. Keyword-only arguments are read from the request, as `parameters.py` describes.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any, Concatenate, Final, Literal, TypedDict, Unpack, overload

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pagemeter.accounts.authentication import Caller
from pagemeter.api.http.auth import Auth, Principal
from pagemeter.api.http.delivery import Deliveries
from pagemeter.api.http.parameters import NoOptions, Parameter, Source, refuse_body
from pagemeter.api.services import Service
from pagemeter.errors import Code
from pagemeter.pipeline.context import RequestContext

JSON: Final = "application/json"
BYTES: Final = "application/octet-stream"
FORM: Final = "multipart/form-data"
DOCUMENT: Final = "document"

Reply = Awaitable[BaseModel | Response]


class RouteSpec(TypedDict, total=False):
    """What the OpenAPI document needs, beyond the handler's signature."""

    status: int
    """200 by default. It is also the status sent when the handler returns a model."""
    replay_status: int
    """The status of a request that was already applied."""
    upload: type[BaseModel] | Literal["document"]
    """A large body, which the handler reads itself."""
    takes_raw_document: bool
    """The document's bytes may be sent instead of `upload`'s JSON."""
    form: type[BaseModel]
    """The form fields that may accompany a document."""
    response: type[BaseModel]
    media_types: Sequence[str]
    """The response's types, if any is not JSON."""
    headers: Sequence[str]
    """The headers that a success may have. `openapi/headers.py` describes each."""
    errors: Sequence[Code]
    """Those beyond what the route's authentication and parameters imply."""


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    auth: Auth[Any]
    handler: Callable[..., Reply]
    parameters: list[Parameter]
    tag: str
    spec: RouteSpec

    @property
    def status(self) -> int:
        return self.spec.get("status", 200)

    @property
    def takes_body(self) -> bool:
        return "upload" in self.spec or any(p.source is Source.BODY for p in self.parameters)

    async def serve(self, request: Request, service: Service, deliveries: Deliveries) -> Response:
        async with self.auth.authenticate(request, service) as principal:
            values = {p.name: await p.read(request, service.settings) for p in self.parameters}
            values.pop(_NO_QUERY.name, None)
            if not self.takes_body:
                await refuse_body(request, service.settings)
            arguments = (service,) if principal is None else (service, principal)
            build = partial(self._respond, arguments, values)
            match principal:
                case RequestContext(caller=caller):
                    return await deliveries.check_then_send(caller.id, build)
                case Caller() if self.method == "GET":
                    return await deliveries.fetch(principal.id, build)
            return deliveries.throttle_stream(await build())

    async def _respond(self, arguments: tuple[object, ...], values: dict[str, object]) -> Response:
        reply = await self.handler(*arguments, **values)
        return reply if isinstance(reply, Response) else json_response(reply, self.status)


class Routes(list[Endpoint]):
    def __init__(self, tag: str) -> None:
        self._tag = tag

    @overload
    def add(
        self, method: str, path: str, auth: Auth[None], **spec: Unpack[RouteSpec]
    ) -> Callable[[Callable[Concatenate[Service, ...], Reply]], None]: ...

    @overload
    def add(
        self, method: str, path: str, auth: Auth[Principal], **spec: Unpack[RouteSpec]
    ) -> Callable[[Callable[Concatenate[Service, Principal, ...], Reply]], None]: ...

    def add(self, method: str, path: str, auth: Auth[Any], **spec: Unpack[RouteSpec]) -> Any:
        def register(handler: Callable[..., Reply]) -> None:
            parameters = _parameters(handler)
            self.append(Endpoint(method, path, auth, handler, parameters, self._tag, spec))

        return register


# Stands in for a handler that takes no query, so that an unknown option is still refused.
_NO_QUERY: Final = Parameter("", Source.QUERY, NoOptions)


def _parameters(handler: Callable[..., Reply]) -> list[Parameter]:
    parameters = [
        Parameter.from_annotation(name, parameter.annotation)
        for name, parameter in signature(handler).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    ]
    for parameter in parameters:
        if parameter.source in (Source.QUERY, Source.BODY):
            is_strict = parameter.type.model_config.get("extra") == "forbid"
            assert is_strict, f"{parameter.type.__name__} would ignore an unknown field."
    if not any(parameter.source is Source.QUERY for parameter in parameters):
        parameters.append(_NO_QUERY)
    return sorted(parameters, key=lambda parameter: list(Source).index(parameter.source))


def to_routes(endpoints: Iterable[Endpoint], service: Service) -> list[Route]:
    deliveries = Deliveries()
    by_path: dict[str, dict[str, Endpoint]] = defaultdict(dict)
    for endpoint in endpoints:
        by_path[endpoint.path][endpoint.method] = endpoint

    def route(path: str, methods: dict[str, Endpoint]) -> Route:
        async def dispatch(request: Request) -> Response:
            method = "GET" if request.method == "HEAD" else request.method
            return await methods[method].serve(request, service, deliveries)

        return Route(path, dispatch, methods=list(methods))

    return [route(path, methods) for path, methods in by_path.items()]


def json_response(body: BaseModel, status: int = 200) -> Response:
    return Response(body.model_dump_json(), status, media_type=JSON)
