"""The ASGI application."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from pagemeter.api import account, admin, extras, jobs, operations, reading
from pagemeter.api.mistral import files, ocr
from pagemeter.api.observing import Observer
from pagemeter.api.pages import page_routes
from pagemeter.api.problems import respond
from pagemeter.api.routing import to_routes
from pagemeter.api.services import Service
from pagemeter.errors import Code, Problem

ENDPOINTS = [
    endpoint
    for module in (reading, extras, jobs, account, ocr, files, admin, operations)
    for endpoint in module.routes
]


def create_app(service: Service) -> ASGIApp:
    app = Starlette(
        routes=[*to_routes(ENDPOINTS, service), *page_routes(ENDPOINTS)],
        middleware=[Middleware(Observer)],
        exception_handlers={HTTPException: _unrouted},
    )
    app.router.redirect_slashes = False
    return app


async def _unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = Code.METHOD_NOT_ALLOWED if error.status_code == 405 else Code.NOT_FOUND
    response = respond(request, Problem(code))
    response.headers.update(error.headers or {})
    return response
