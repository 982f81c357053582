"""Deliveries that have failed. Each is a queued message, with its last cause in its headers."""

from datetime import datetime
from typing import Final

from pydantic import BaseModel, Field
from sqlalchemy import text

from pagemeter.accounts import accounts
from pagemeter.accounts.accounts import Name
from pagemeter.db import Connection

# A page of failures stays under a megabyte.
FAILURES_MAX: Final = 1000

# Only the few messages that are being handled are searched, through their partial index.
_RECORD: Final = text("""
    UPDATE pgqueuer SET headers = jsonb_build_object('cause', CAST(:cause AS text))
    WHERE status = 'picked' AND entrypoint = 'webhook' AND payload = :payload
""")
# The CASE keeps another topic's payload from being parsed.
_FAILURES: Final = text("""
    SELECT q.id AS position, 'msg_' || replace(message ->> 'id', '-', '') AS id, a.name AS account,
           message ->> 'type' AS type, CAST(message ->> 'timestamp' AS timestamptz) AS timestamp,
           q.headers ->> 'cause' AS cause, greatest(q.attempts, 1) AS attempts,
           q.execute_after AS next_attempt_at
    FROM pgqueuer q, accounts a, LATERAL (
        SELECT CASE q.entrypoint WHEN 'webhook'
               THEN CAST(convert_from(q.payload, 'UTF8') AS jsonb) END) AS parsed (message)
    WHERE q.entrypoint = 'webhook' AND q.headers ? 'cause'
      AND a.id = CAST(message ->> 'account_id' AS bigint)
      AND coalesce(a.id = :account_id, true) AND coalesce(q.id < CAST(:cursor AS bigint), true)
    ORDER BY q.id DESC LIMIT :limit
""")


class FailureQuery(BaseModel, extra="forbid"):
    account: Name | None = None
    limit: int = Field(100, ge=1, le=FAILURES_MAX)
    cursor: int | None = Field(None, ge=1, lt=2**63, description="The `next` of the page before.")


class FailedDelivery(BaseModel):
    id: str = Field(description="Its `webhook-id`.")
    account: str
    type: str
    timestamp: datetime = Field(description="When the event happened.")
    cause: str = Field(description="Why the last attempt failed.")
    attempts: int
    next_attempt_at: datetime


class FailurePage(BaseModel):
    failures: list[FailedDelivery]
    next: int | None = Field(description="The `cursor` for older ones, or null at the end.")


async def record(db: Connection, payload: bytes, cause: str) -> None:
    await db.execute(_RECORD, {"payload": payload, "cause": cause})


async def read(db: Connection, query: FailureQuery) -> FailurePage:
    account_id = (await accounts.get(db, query.account)).id if query.account else None
    values = {"account_id": account_id, "cursor": query.cursor, "limit": query.limit + 1}
    rows = (await db.execute(_FAILURES, values)).all()
    page = rows[: query.limit]
    return FailurePage(
        failures=[FailedDelivery(**row._mapping) for row in page],
        next=page[-1].position if len(rows) > len(page) else None,
    )
