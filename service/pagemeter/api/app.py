"""The ASGI application."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from pagemeter.api import health
from pagemeter.api.account import balance, keys, statements, topups
from pagemeter.api.admin import accounts, support
from pagemeter.api.admin import topups as admin_topups
from pagemeter.api.azure import analyze as azure
from pagemeter.api.http.middleware import RequestMiddleware
from pagemeter.api.http.problems import error_response
from pagemeter.api.http.routing import to_routes
from pagemeter.api.mistral import files as mistral_files
from pagemeter.api.mistral import ocr as mistral_ocr
from pagemeter.api.reading import estimates, jobs, models, ocr, previews
from pagemeter.api.services import Service
from pagemeter.api.static import static_routes
from pagemeter.errors import Code, Problem

ENDPOINTS = [
    endpoint
    for module in (
        ocr,
        models,
        previews,
        estimates,
        jobs,
        balance,
        statements,
        topups,
        keys,
        mistral_ocr,
        mistral_files,
        azure,
        accounts,
        support,
        admin_topups,
        health,
    )
    for endpoint in module.routes
]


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
