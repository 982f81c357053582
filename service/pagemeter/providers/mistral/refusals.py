"""Decides whose fault a remote server's error is, and whether another call can help."""

from typing import Final, Self

from pydantic import BaseModel, StrictInt

from pagemeter.errors import Code, Problem
from pagemeter.providers.protocol import ProviderUnavailable

# Another Pagemeter answers 409 while an earlier call with the same key is running.
_TRANSIENT_STATUSES: Final = (408, 409, 429, 500, 502, 503, 504)
# Another Pagemeter's codes. Version 0.1.0 sends them with 422, and without Mistral's type.
_BAD_FILE_CODES: Final = (
    Code.UNREADABLE_DOCUMENT,
    Code.PASSWORD_REQUIRED,
    Code.PAGE_COUNT_MISMATCH,
)


class RetryableFailure(Problem):
    """The server worked on the call, and may have billed it, so repeats must be few."""

    def __init__(self, cause: str) -> None:
        super().__init__(Code.PROVIDER_FAILED, cause=cause)


class Refusal(BaseModel):
    """An error's body. Its message is not read: it may quote our key, or the document."""

    type: object = None
    code: object = None
    # Only another Pagemeter sends these.
    refunded: bool | None = None
    illegible_pages: set[StrictInt] | None = None

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValueError:
            return cls()

    def as_problem(self, status: int, retry_after: int) -> Problem:
        cause = f"the provider answered {status}"
        if self.refunded and status in (500, 502, 504):
            return RetryableFailure(cause)
        if status == 429:
            detail = "The OCR engine is over its rate limit. Try again later."
            return ProviderUnavailable(Code.TOO_MANY_REQUESTS, cause, retry_after or 1, detail)
        if status in _TRANSIENT_STATUSES:
            return ProviderUnavailable(Code.PROVIDER_FAILED, cause, retry_after or None)
        if status == 413:
            return Problem(Code.DOCUMENT_TOO_LARGE, cause=cause)
        if self.code == Code.ILLEGIBLE_DOCUMENT or self.illegible_pages:
            places = sorted(self.illegible_pages or ())
            return Problem(Code.ILLEGIBLE_DOCUMENT, cause=cause, illegible_pages=places)
        is_bad_file = self.type == "document_parser_invalid_file" or self.code in _BAD_FILE_CODES
        if status == 415 or (status in (400, 422) and is_bad_file):
            return Problem(Code.UNREADABLE_DOCUMENT, cause=cause)
        # Any other 400 or 422 is about the parameters, which are ours.
        return Problem(Code.PROVIDER_FAILED, cause=cause)
