"""Types for the text and the times that an operator or a caller sends."""

import re
from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator

from pagemeter.datamodel.fields import matching
from pagemeter.errors import Code, Problem


def _in_utc(timestamp: datetime) -> datetime:
    if not 1970 <= timestamp.year <= 9000:
        raise ValueError("the year must be from 1970 to 9000")
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def _hex_digits(text: str) -> str:
    digits = text.lower().replace("-", "")
    if not re.fullmatch("[0-9a-f]{8,32}", digits):
        raise ValueError("give a charge's id, or at least its first 8 characters")
    return digits


ChargePrefix = Annotated[str, AfterValidator(_hex_digits)]
Timestamp = Annotated[datetime, AfterValidator(_in_utc)]
Label = Annotated[
    str, matching(r"^[^\x00-\x1f\x7f-\x9f]+$", "write 1 to 200 characters, on one line", 200)
]


def id_range(prefix: ChargePrefix) -> tuple[UUID, UUID]:
    """The first and the last id with this prefix. An index can search a range."""
    return UUID(prefix.ljust(32, "0")), UUID(prefix.ljust(32, "f"))


def require_future(expires_at: datetime | None) -> None:
    if expires_at and expires_at <= datetime.now(UTC):
        raise Problem(Code.INVALID_REQUEST, "expires_at: that time has passed")
