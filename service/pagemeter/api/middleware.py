"""Adds a request id and security headers, logs each request, and turns errors into responses."""

import secrets
import time

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, clear_contextvars

from pagemeter.api.problems import error_response
from pagemeter.errors import as_problem
from pagemeter.observability.logs import log
from pagemeter.observability.metrics import REQUESTS

PROBES = ("/healthz", "/readyz")
# Trusted Types stop the browser from parsing any string as HTML, so users' text stays text.
CONTENT_SECURITY_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'"
)


class RequestMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_id, began, status = secrets.token_hex(8), time.perf_counter(), 0
        clear_contextvars()
        bind_contextvars(request_id=request_id)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                    (b"cache-control", b"no-store"),
                    (b"content-security-policy", CONTENT_SECURITY_POLICY),
                ]
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        except Exception as error:
            if status:
                raise  # The response has started, so only closing the connection signals this.
            await error_response(Request(scope), as_problem(error))(
                scope, receive, send_with_headers
            )
        finally:
            # Log the route's pattern, because the URL can contain the caller's data.
            route = scope["route"].path if "route" in scope else None
            REQUESTS.labels(scope["method"], route or "", status).inc()
            if route not in PROBES or status != 200:
                ms = round((time.perf_counter() - began) * 1000, 1)
                write = log.error if status >= 500 else log.info
                write("request", method=scope["method"], route=route, status=status, ms=ms)
