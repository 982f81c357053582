"""Errors on the wire: RFC 9457."""

from http import HTTPStatus
from typing import Final, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from structlog.contextvars import bind_contextvars

from pagemeter.errors import Code, Problem
from pagemeter.observability.metrics import count_refusal

PROBLEM_JSON: Final = "application/problem+json"
DISCARDED_BYTES_MAX: Final = 100 * 1024 * 1024
CHARGE_ID_HEADER: Final = "Pagemeter-Charge-Id"


class ProblemBody(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: Code
    detail: str
    charge_id: UUID | None = Field(None, description="Present when the error follows a charge.")
    refunded: bool | None = Field(None, description="False: the receipt will tell.")
    page_count: int | None = None
    credits: str | None = Field(None, description="The price, on a 402.")
    balance: str | None = None
    illegible_pages: list[int] | None = None
    languages: list[str] | None = Field(None, description="Those that this server reads.")


class MistralError(BaseModel):
    """It has no `detail`, which Mistral's SDK would take for a list."""

    object: Literal["error"] = "error"
    message: str
    type: str
    param: None = None
    code: Code
    charge_id: UUID | None = None
    refunded: bool | None = None


def speaks_mistral(path: str) -> bool:
    return path.startswith("/v1/")


def respond(request: Request, problem: Problem) -> Response:
    noted = {"code": problem.code.value, "reason": problem.reason, "cause": problem.cause}
    bind_contextvars(**{name: value for name, value in noted.items() if value})

    count_refusal(problem)

    headers = {}
    if charge_id := problem.fields.get("charge_id"):
        headers[CHARGE_ID_HEADER] = str(charge_id)
        bind_contextvars(charge_id=str(charge_id), refunded=problem.fields.get("refunded"))
    if problem.retry_after is not None:
        headers["Retry-After"] = str(problem.retry_after)
    if problem.code is Code.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    # An open connection reads and discards the rest of the body, which lets simple clients finish
    # sending and see the error. That courtesy is not for a body that may never end.
    declared_bytes = int(request.headers.get("content-length", 0))
    endless = "transfer-encoding" in request.headers or declared_bytes > DISCARDED_BYTES_MAX
    if endless or problem.code is Code.UPLOAD_TIMEOUT:
        headers["Connection"] = "close"

    if speaks_mistral(request.scope["path"]):
        kinds = {401: "authentication_error", 429: "rate_limit_error"}
        kind = "server_error" if problem.status >= 500 else "invalid_request_error"
        said = {
            "message": problem.detail,
            "type": kinds.get(problem.status, kind),
            "code": problem.code,
        }
        error = MistralError.model_validate(said | problem.fields)
        return Response(error.model_dump_json(), problem.status, headers, "application/json")

    title = HTTPStatus(problem.status).phrase
    body = ProblemBody.model_validate(
        {"title": title, "status": problem.status, "code": problem.code, "detail": problem.detail}
        | problem.fields
    )
    return Response(body.model_dump_json(exclude_none=True), problem.status, headers, PROBLEM_JSON)
