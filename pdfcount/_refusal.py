"""The one exception that any input can raise."""

from enum import StrEnum


class Reason(StrEnum):
    """Why a file has no count."""

    PASSWORD_REQUIRED = "password_required"
    ENCRYPTED = "encrypted"
    CYCLE = "cycle"
    TOO_DEEP = "too_deep"
    TOO_LARGE = "too_large"
    BAD_STARTXREF = "bad_startxref"
    UNSUPPORTED_FILTER = "unsupported_filter"
    MALFORMED = "malformed"
    BAD_CATALOG = "bad_catalog"
    BAD_PAGES = "bad_pages"
    BAD_COUNT = "bad_count"


class Refusal(ValueError):
    """The page count is ambiguous, or finding it would exceed a limit.

    `detail` never quotes the file, so it is safe to log. `offset` counts from `%PDF-`, or from the
    start of the decoded `object_stream` if one is named.
    """

    def __init__(
        self, reason: Reason, detail: str, *, number: int | None = None, offset: int | None = None
    ) -> None:
        # Pickle calls the class with `args`, then restores the attributes.
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
        self.number = number
        self.offset = offset
        self.object_stream: int | None = None

    @property
    def code(self) -> str:
        """The error code for API callers. A password is the only fault that they can act on."""
        if self.reason is Reason.PASSWORD_REQUIRED:
            return "password_required"
        return "unreadable_document"

    def add_location(self, number: int | None, object_stream: int | None = None) -> None:
        """Record the object being read, unless a more deeply nested one is already recorded."""
        if self.number is None:
            self.number, self.object_stream = number, object_stream

    def __str__(self) -> str:
        places = {"object": self.number, "object stream": self.object_stream, "offset": self.offset}
        where = ", ".join(f"{name} {at}" for name, at in places.items() if at is not None)
        return f"{self.reason}: {self.detail}" + (f" ({where})" if where else "")
