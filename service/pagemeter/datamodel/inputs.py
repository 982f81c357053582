"""Types for the text and the times that an operator or a caller sends."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator

from pagemeter.datamodel.fields import matching
from pagemeter.errors import Code, Problem


def _in_utc(timestamp: datetime) -> datetime:
    if not 1970 <= timestamp.year <= 9000:
        raise ValueError("the year must be from 1970 to 9000")
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


Timestamp = Annotated[datetime, AfterValidator(_in_utc)]
Label = Annotated[
    str, matching(r"^[^\x00-\x1f\x7f-\x9f]+$", "write 1 to 200 characters, on one line", 200)
]


def require_future(expires_at: datetime | None) -> None:
    if expires_at and expires_at <= datetime.now(UTC):
        raise Problem(Code.INVALID_REQUEST, "expires_at: that time has passed")
