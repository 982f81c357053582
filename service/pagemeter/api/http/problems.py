"""Error responses: RFC 9457, or the format of the API that a path emulates."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Final, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from structlog.contextvars import bind_contextvars

from pagemeter.api.azure import errors as azure
from pagemeter.errors import Code, Problem
from pagemeter.observability.metrics import count_refusal

PROBLEM_JSON: Final = "application/problem+json"
DISCARDED_BYTES_MAX: Final = 100 * 1024 * 1024
CHARGE_ID_HEADER: Final = "Pagemeter-Charge-Id"

_BAD_FILE_CODES: Final = (
    Code.UNSUPPORTED_FORMAT,
    Code.PASSWORD_REQUIRED,
    Code.UNREADABLE_DOCUMENT,
    Code.PAGE_COUNT_MISMATCH,
    Code.ILLEGIBLE_DOCUMENT,
)
# A message about one parameter starts with its name.
_NAMED_PARAMETER: Final = re.compile(r"([\w.-]+): ")


class ProblemBody(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: Code
    detail: str
    charge_id: UUID | None = Field(None, description="Present when the error follows a charge.")
    refunded: bool | None = Field(None, description="If false, check the receipt later.")
    page_count: int | None = None
    credits: str | None = Field(None, description="The price, on a 402.")
    balance: str | None = None
    illegible_pages: list[int] | None = None
    languages: list[str] | None = Field(None, description="The languages that this server reads.")


class ParameterError(BaseModel):
    loc: list[str]
    msg: str
    type: Code


class MistralError(BaseModel):
    object: Literal["error"] = "error"
    message: str
    type: str
    param: str | None = None
    code: Code
    detail: list[ParameterError] | None = Field(
        None, description="Present on a 422.", exclude_if=lambda detail: detail is None
    )
    charge_id: UUID | None = None
    refunded: bool | None = None
    illegible_pages: list[int] | None = Field(None, description="From 1.")


def _problem_json(problem: Problem) -> str:
    title = HTTPStatus(problem.status).phrase
    fields = {
        "title": title,
        "status": problem.status,
        "code": problem.code,
        "detail": problem.detail,
    }
    return ProblemBody.model_validate(fields | problem.fields).model_dump_json(exclude_none=True)


def _mistral_status(problem: Problem) -> int:
    """Mistral answers a bad file with 400, and a bad parameter with 422."""
    if _is_bad_file(problem):
        return 400
    return 422 if (problem.code, problem.status) == (Code.INVALID_REQUEST, 400) else problem.status


def _is_bad_file(problem: Problem) -> bool:
    return problem.status in (415, 422) and problem.code in _BAD_FILE_CODES


def _mistral_json(problem: Problem) -> str:
    status = _mistral_status(problem)
    types = {401: "authentication_error", 429: "rate_limit_error"}
    kind = types.get(status, "server_error" if status >= 500 else "invalid_request_error")
    fields: dict[str, object] = {
        "message": problem.detail,
        "type": "document_parser_invalid_file" if _is_bad_file(problem) else kind,
        "code": problem.code,
    }
    if status == 422:
        named = _NAMED_PARAMETER.match(problem.detail)
        location = named[1].split(".") if named else []
        fields["param"] = named and named[1]
        fields["detail"] = [ParameterError(loc=location, msg=problem.detail, type=problem.code)]
    return MistralError.model_validate(fields | problem.fields).model_dump_json()


@dataclass(frozen=True)
class ErrorFormat:
    model: type[BaseModel]
    media_type: str
    render: Callable[[Problem], str]
    status: Callable[[Problem], int] = lambda problem: problem.status


_DEFAULT_FORMAT: Final = ErrorFormat(ProblemBody, PROBLEM_JSON, _problem_json)
# Chosen by path and not by route, so that a 404 or 405 has the right format too.
_FORMATS_BY_PREFIX: Final = {
    "/v1/": ErrorFormat(MistralError, "application/json", _mistral_json, _mistral_status),
    "/documentintelligence/": ErrorFormat(
        azure.DocumentErrorResponse, "application/json", azure.render, azure.status
    ),
}


def error_format(path: str) -> ErrorFormat:
    matches = (format for prefix, format in _FORMATS_BY_PREFIX.items() if path.startswith(prefix))
    return next(matches, _DEFAULT_FORMAT)


def error_response(request: Request, problem: Problem) -> Response:
    log_fields = {"code": problem.code.value, "reason": problem.reason, "cause": problem.cause}
    bind_contextvars(**{name: value for name, value in log_fields.items() if value})

    count_refusal(problem)

    headers = {}
    if charge_id := problem.fields.get("charge_id"):
        headers[CHARGE_ID_HEADER] = str(charge_id)
        bind_contextvars(charge_id=str(charge_id), refunded=problem.fields.get("refunded"))
    if problem.retry_after is not None:
        headers["Retry-After"] = str(problem.retry_after)
    if problem.code is Code.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    # On an open connection the server discards the rest of the body, so that simple clients can
    # finish sending and see the error. If the body may never end, the connection is closed instead.
    declared_bytes = int(request.headers.get("content-length", 0))
    is_unbounded = "transfer-encoding" in request.headers or declared_bytes > DISCARDED_BYTES_MAX
    if is_unbounded or problem.code is Code.UPLOAD_TIMEOUT:
        headers["Connection"] = "close"

    format = error_format(request.scope["path"])
    return Response(format.render(problem), format.status(problem), headers, format.media_type)
