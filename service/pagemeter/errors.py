"""The errors that a caller can see. Their codes are public and stable."""

import traceback
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Final, Self

if TYPE_CHECKING:
    from pydantic import ValidationError

# In place of pydantic's messages, some of which quote a pattern.
_FAULTS: Final = {
    "extra_forbidden": "there is no such option",
    "string_pattern_mismatch": "this is not in the expected form",
    "uuid_parsing": "give the whole id, such as 3f2b8c1e-7a4d-4e9b-9c55-0d6e1f8a2b47",
}


class Code(StrEnum):
    """A public error code, with its usual HTTP status and default message."""

    status: int
    message: str

    def __new__(cls, value: str, status: int = 500, message: str = "") -> Self:
        code = str.__new__(cls, value)
        code._value_, code.status, code.message = value, status, message
        return code

    INVALID_REQUEST = "invalid_request", 400, "The request is not valid."
    UNAUTHORIZED = "unauthorized", 401, "Send a valid API key as 'Authorization: Bearer KEY'."
    INSUFFICIENT_CREDITS = "insufficient_credits", 402, "The balance does not cover the price."
    PRICE_ABOVE_CAP = "price_above_cap", 402, "The price is above Max-Credits."
    KEY_BUDGET_EXCEEDED = "key_budget_exceeded", 402, "The key's budget does not cover the price."
    ACCOUNT_SUSPENDED = (
        "account_suspended",
        403,
        "The account is suspended, and starts no new work.",
    )
    FORBIDDEN = "forbidden", 403, "This key may not use this route."
    NOT_FOUND = "not_found", 404, "Not found."
    METHOD_NOT_ALLOWED = "method_not_allowed", 405, "This route does not take that method."
    NOT_ACCEPTABLE = "not_acceptable", 406, "This route cannot give any type that Accept names."
    UPLOAD_TIMEOUT = "upload_timeout", 408, "The upload stalled or took too long."
    CONFLICT = "conflict", 409, "The request conflicts with the stored state."
    REQUEST_IN_PROGRESS = "request_in_progress", 409, "That request is still running."
    RESULT_GONE = "result_gone", 410, "The result was deleted, or has expired."
    DOCUMENT_TOO_LARGE = "document_too_large", 413, "The document is too large."
    TOO_MANY_PAGES = "too_many_pages", 413, "The request asks for too many pages."
    STORAGE_FULL = "storage_full", 413, "The account's storage quota is full."
    UNSUPPORTED_FORMAT = (
        "unsupported_format",
        415,
        "The bytes are not a PDF, PNG, JPEG, WebP, TIFF, HEIC, AVIF, BMP, GIF or JPEG 2000 file, "
        "whatever its name or type.",
    )
    PASSWORD_REQUIRED = (
        "password_required",
        422,
        "The PDF needs a password to open. Send it in the header Pagemeter-Password.",
    )
    UNREADABLE_DOCUMENT = (
        "unreadable_document",
        422,
        "The file is damaged, cut off or has an ambiguous page count. "
        "Open it in a viewer, save or print it to a new file, and send that.",
    )
    PAGE_COUNT_MISMATCH = (
        "page_count_mismatch",
        422,
        "The PDF does not hold the pages that it declares. "
        "Open it in a viewer, save or print it to a new file, and send that.",
    )
    ILLEGIBLE_DOCUMENT = "illegible_document", 422, "Most of the text could not be read."
    IDEMPOTENCY_KEY_REUSED = (
        "idempotency_key_reused",
        422,
        "That Idempotency-Key belongs to another document, or to other options.",
    )
    TOO_MANY_REQUESTS = (
        "too_many_requests",
        429,
        "The account has too many requests in flight. Wait for one to end.",
    )
    INTERNAL_ERROR = "internal_error", 500, "The service failed. Its log has the details."
    PROVIDER_FAILED = "provider_failed", 502, "The OCR engine failed to read the document."
    UNAVAILABLE = "unavailable", 503, "The service cannot take the request now. Try again soon."
    CANCELLED = "cancelled", 400, "The work was cancelled before it ended."
    ABANDONED = "abandoned", 503, "The work was interrupted, or did not finish in time."
    PROVIDER_TIMEOUT = "provider_timeout", 504, "The OCR engine did not answer in time."


class Problem(Exception):
    """A request cannot be served.

    `detail` and `fields` go to the caller. `cause` goes only to the log, so it must hold no key
    and no document text. `reason`, which is pdfcount's code for a refusal or `WRONG_PASSWORD`,
    goes only to the log and the metrics.
    """

    def __init__(
        self,
        code: Code,
        detail: str | None = None,
        *,
        status: int | None = None,
        cause: str | None = None,
        reason: str | None = None,
        retry_after: int | None = None,
        caller_fault: bool = False,
        **fields: object,
    ) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail or code.message
        self.status = status or code.status
        self.cause = cause
        self.reason = reason
        self.retry_after = retry_after
        self.is_caller_fault = caller_fault or self.status < 500
        self.fields = fields

    def __str__(self) -> str:
        return self.detail

    def with_fields(self, **fields: object) -> "Problem":
        """Return a copy, because one problem may be raised in many requests."""
        copy = Problem(self.code)
        vars(copy).update(vars(self), fields=self.fields | fields)
        return copy


WRONG_PASSWORD: Final = "wrong_password"


def wrong_password() -> Problem:
    """Its `reason` tells it apart from a missing password."""
    detail = "The password does not open the PDF."
    return Problem(Code.PASSWORD_REQUIRED, detail, reason=WRONG_PASSWORD)


def as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    return Problem(Code.INTERNAL_ERROR, cause=describe(error))


class SetupError(Exception):
    """A problem that the operator must fix. The message is one line."""


def explain(error: "ValidationError", format_name: Callable[[str], str] = str) -> str:
    """Name the first bad field and its fault, without its value, which may be a secret."""
    first = error.errors(include_input=False)[0]
    fault = _FAULTS.get(first["type"]) or first["msg"].removeprefix("Value error, ")
    field = ".".join(map(str, first["loc"]))[:100]
    return f"{format_name(field)}: {fault}" if field else fault


def describe(error: BaseException) -> str:
    """Give the type and location, for the log. The message is left out: it may quote a secret."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = [f"{'/'.join(f.filename.split('/')[-2:])}:{f.lineno}" for f in reversed(frames)]
    return f"{type(error).__module__}.{type(error).__qualname__} at {' < '.join(places)}"
