"""Adds a request id and security headers, logs each request, and turns errors into responses."""

import secrets
import time
from http import HTTPMethod

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, clear_contextvars

from pagemeter.api.http.problems import error_response
from pagemeter.errors import Code, Problem, as_problem
from pagemeter.observability.logs import log
from pagemeter.observability.metrics import REQUESTS

PROBES = ("/healthz", "/readyz")
_OWN_ORIGIN = (
    b"default-src 'none'; script-src 'self'; img-src 'self' data:; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
)
# Trusted Types stop the browser from parsing any string as HTML, so users' text stays text.
CONTENT_SECURITY_POLICY = _OWN_ORIGIN + b"style-src 'self'; require-trusted-types-for 'script'"
# The reference's viewer adds its own styles, and renders the OpenAPI document's Markdown as HTML.
REFERENCE_POLICY = _OWN_ORIGIN + b"style-src 'self' 'unsafe-inline'"
_CLOSE = (b"connection", b"close")


class RequestMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_id, began, status = secrets.token_hex(8), time.perf_counter(), 0
        clear_contextvars()
        bind_contextvars(request_id=request_id)

        request = Request(scope)
        policy = REFERENCE_POLICY if scope["path"] == "/docs" else CONTENT_SECURITY_POLICY
        # Until it is asked for, the client may or may not send the body, so the bytes that follow
        # an early response could be either that or the next request.
        is_body_withheld = "100-continue" in request.headers.get("expect", "").lower()

        async def receive_body() -> Message:
            nonlocal is_body_withheld
            is_body_withheld = False
            return await receive()

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                    (b"cache-control", b"no-store"),
                    (b"content-security-policy", policy),
                ]
                if is_body_withheld and _CLOSE not in message["headers"]:
                    message["headers"].append(_CLOSE)
            await send(message)

        try:
            if "transfer-encoding" in request.headers and "content-length" in request.headers:
                # A proxy may have ended the request elsewhere than we would.
                raise Problem(Code.INVALID_REQUEST, "Send Content-Length or chunks, not both.")
            await self._app(scope, receive_body, send_with_headers)
        except Exception as error:
            if status:
                raise  # The response has started, so only closing the connection signals this.
            await error_response(request, as_problem(error))(scope, receive, send_with_headers)
        finally:
            # Log the route's pattern, because the URL can contain the caller's data.
            route = scope["route"].path if "route" in scope else None
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
            REQUESTS.labels(method, route or "", status).inc()
            if route not in PROBES or status != 200:
                ms = round((time.perf_counter() - began) * 1000, 1)
                write = log.error if status >= 500 else log.info
                write("request", method=method, route=route, status=status, ms=ms)
