"""The ASGI application."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from pagemeter.api import (
    account,
    admin,
    estimates,
    health,
    jobs,
    ocr,
    previews,
    statements,
    support,
    topups,
)
from pagemeter.api.azure import analyze as azure
from pagemeter.api.middleware import RequestMiddleware
from pagemeter.api.mistral import files as mistral_files
from pagemeter.api.mistral import ocr as mistral_ocr
from pagemeter.api.problems import error_response
from pagemeter.api.routing import to_routes
from pagemeter.api.services import Service
from pagemeter.api.static import static_routes
from pagemeter.errors import Code, Problem

ENDPOINTS = [
    endpoint
    for module in (
        ocr,
        previews,
        estimates,
        jobs,
        account,
        statements,
        topups,
        mistral_ocr,
        mistral_files,
        azure,
        admin,
        support,
        health,
    )
    for endpoint in module.routes
] + topups.admin_routes


def create_app(service: Service) -> ASGIApp:
    app = Starlette(
        routes=[*to_routes(ENDPOINTS, service), *static_routes(ENDPOINTS, service.settings)],
        middleware=[Middleware(RequestMiddleware)],
        exception_handlers={HTTPException: _routing_error},
    )
    app.router.redirect_slashes = False
    return app


async def _routing_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = Code.METHOD_NOT_ALLOWED if error.status_code == 405 else Code.NOT_FOUND
    response = error_response(request, Problem(code))
    response.headers.update(error.headers or {})
    return response
