"""The one exception that any input can raise."""

from enum import StrEnum


class Reason(StrEnum):
    """Why a file has no count."""

    PASSWORD_REQUIRED = "password_required"
    """Neither the empty password nor the given one opens it."""
    ENCRYPTED = "encrypted"
    """A public-key handler, or an unknown version or cipher."""
    CYCLE = "cycle"
    """A section, reference, object stream or inner node is met again."""
    TOO_DEEP = "too_deep"
    TOO_LARGE = "too_large"
    BAD_STARTXREF = "bad_startxref"
    """Readers would rebuild the table by scanning, and may pick up deleted objects, or would use
    an earlier `startxref`, and so read another revision."""
    UNSUPPORTED_FILTER = "unsupported_filter"
    MALFORMED = "malformed"
    """Readers recover in different ways. Of the less obvious cases:

    - Objects after the last `startxref` are an update that was cut off.
    - If an update lowers an object's generation, qpdf and PDFium keep the older object.
    - If a hybrid update's /Size leaves out its own objects, PDFium reads the older revision.
    - If a reference, its entry and its header disagree, only some readers renumber or search.
    """
    BAD_CATALOG = "bad_catalog"
    BAD_PAGES = "bad_pages"
    """The tree has a node that readers count differently, such as a null kid, or one whose /Type
    contradicts its /Kids."""
    BAD_COUNT = "bad_count"
    """PDFium trusts /Count, and readers that walk the tree do not."""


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
