"""Our errors, in Azure's shape."""

from typing import Final
from uuid import UUID

from pydantic import BaseModel, Field

from pagemeter.datamodel.fields import optional
from pagemeter.errors import Code, Problem

# Azure's status and inner code, for the faults that it has a name for.
_EQUIVALENTS: Final = {
    Code.INVALID_REQUEST: (400, "InvalidParameter"),
    Code.DOCUMENT_TOO_LARGE: (400, "InvalidContentLength"),
    Code.TOO_MANY_PAGES: (400, "InvalidContentLength"),
    Code.UNSUPPORTED_FORMAT: (400, "InvalidContent"),
    Code.PASSWORD_REQUIRED: (400, "InvalidContent"),
    Code.UNREADABLE_DOCUMENT: (400, "InvalidContent"),
    Code.PAGE_COUNT_MISMATCH: (400, "InvalidContent"),
    Code.ILLEGIBLE_DOCUMENT: (400, "InvalidContent"),
    Code.RESULT_GONE: (404, "OperationNotFound"),
}
_CODES_BY_STATUS: Final = {
    401: "Unauthorized",
    402: "PaymentRequired",
    403: "Forbidden",
    404: "NotFound",
    405: "MethodNotAllowed",
    409: "Conflict",
    429: "TooManyRequests",
    503: "ServiceUnavailable",
}
_HOW_TO_AUTHENTICATE: Final = "Send a valid API key as 'Ocp-Apim-Subscription-Key: KEY'."


class DocumentInnerError(BaseModel):
    code: str
    message: str
    reason: Code = Field(description="The code that Pagemeter's own routes give.")
    charge_id: UUID | None = optional("Present when the error follows a charge.")
    refunded: bool | None = optional("If false, check the receipt later.")


class DocumentError(BaseModel):
    code: str
    message: str
    innererror: DocumentInnerError


class DocumentErrorResponse(BaseModel):
    error: DocumentError


def status(problem: Problem) -> int:
    return _equivalent(problem)[0]


def to_error(problem: Problem) -> DocumentError:
    status, inner_code = _equivalent(problem)
    message = _HOW_TO_AUTHENTICATE if problem.detail == Code.UNAUTHORIZED.message else str(problem)
    inner = {"code": inner_code, "message": message, "reason": problem.code}
    return DocumentError(
        code=_outer_code(status, inner_code),
        message=message,
        innererror=DocumentInnerError.model_validate(problem.fields | inner),
    )


def render(problem: Problem) -> str:
    return DocumentErrorResponse(error=to_error(problem)).model_dump_json()


def _outer_code(status: int, inner_code: str) -> str:
    if inner_code == "InvalidParameter":
        return "InvalidArgument"
    fallback = "InternalServerError" if status >= 500 else "InvalidRequest"
    return _CODES_BY_STATUS.get(status, fallback)


def _equivalent(problem: Problem) -> tuple[int, str]:
    own = problem.status, problem.code.title().replace("_", "")
    return _EQUIVALENTS.get(problem.code, own) if problem.status < 500 else own
