"""A settled charge's result, kept until it expires or its owner deletes it.

A result that no client was waiting for has a long expiry, which its first fetch replaces with the
usual one. Loading it is not a fetch: whoever sends it calls `record_delivery`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Final
from uuid import UUID

from sqlalchemy import case, exists, func, select, text, update

from pagemeter.datamodel.charge_lines import Item
from pagemeter.datamodel.packing import PackedPage
from pagemeter.db import Connection
from pagemeter.db.scope import Scope
from pagemeter.db.tables import artifacts as stored_pdfs
from pagemeter.db.tables import charges, idempotency_keys, results
from pagemeter.errors import Code, Problem
from pagemeter.storage import artifacts
from pagemeter.storage.artifacts import Artifact

_PURGE: Final = text("""
    WITH expired AS (
        DELETE FROM results WHERE charge_id IN (
            SELECT charge_id FROM results WHERE expires_at < now()
                AND (last_sent_at IS NULL OR now() - last_sent_at > :idle)
            LIMIT 1000 FOR UPDATE SKIP LOCKED)
        RETURNING charge_id
    ), freed AS (DELETE FROM idempotency_keys WHERE charge_id IN (TABLE expired))
    SELECT count(*) FROM expired
""")

_IS_CURRENT: Final = results.c.expires_at > func.now()
_IS_AVAILABLE: Final = _IS_CURRENT & results.c.body.is_not(None)
_HOURS_ONCE_FETCHED: Final = func.extract("epoch", results.c.kept_after_fetch) / 3600
# The columns of `ResultStatus`, for a query of charges with an outer join to their results.
RESULT_STATUS: Final = (
    case(
        (_IS_AVAILABLE, "available"),
        (_IS_CURRENT, "deleted"),
        (charges.c.state == "settled", "expired"),
    ).label("result_state"),
    case((_IS_AVAILABLE, results.c.expires_at)).label("result_expires_at"),
    case((_IS_AVAILABLE, _HOURS_ONCE_FETCHED)).label("result_hours_once_fetched"),
    case(
        (_IS_AVAILABLE, exists().where(stored_pdfs.c.charge_id == charges.c.id)), else_=False
    ).label("has_pdf"),
)
GONE_DETAILS: Final = {"deleted": "The result was deleted.", "expired": "The result has expired."}


@dataclass(frozen=True)
class StoredResult:
    charge_id: UUID
    body: bytes
    """The root of its tree, packed."""
    unread_pages: Sequence[int]
    """The numbers of the pages that are refunded, ascending."""
    replayed: bool = False
    pages: Sequence[PackedPage] = field(default=(), repr=False)
    """A request's pages, to settle with. Once they are stored, `pages.load_groups` finds them."""
    pdf: bytes | None = field(default=None, repr=False)
    """The searchable PDF to settle with. Once it is stored, `get_pdf` finds it."""
    used_pages: Mapping[Item, int] = field(default_factory=dict)
    """To settle with: how many pages each line beside `ocr` used. A line left out used none."""


async def get(db: Connection, scope: Scope, charge_id: UUID) -> StoredResult:
    unread_pages = await _require_settled(db, scope, charge_id)
    query = select(results.c.body).where(results.c.charge_id == charge_id, _IS_CURRENT)
    row = (await db.execute(query)).one_or_none()
    if row is None or row.body is None:
        raise Problem(Code.RESULT_GONE, GONE_DETAILS["deleted" if row else "expired"])
    return StoredResult(charge_id, row.body, unread_pages)


async def get_pdf(
    db: Connection, scope: Scope, charge_id: UUID
) -> tuple[Artifact | None, Sequence[int]]:
    """The result's searchable PDF, if one was asked for, and its unread pages."""
    unread_pages = await _require_settled(db, scope, charge_id)
    # It is looked for first, so that a deletion in between is reported as one.
    artifact = await artifacts.find(db, charge_id)
    is_deleted = results.c.body.is_(None)
    gone = await db.scalar(select(is_deleted).where(results.c.charge_id == charge_id, _IS_CURRENT))
    if gone is not False:
        raise Problem(Code.RESULT_GONE, GONE_DETAILS["deleted" if gone else "expired"])
    return artifact, unread_pages


async def record_delivery(db: Connection, charge_id: UUID, *, is_fetched: bool) -> None:
    """Note that the result is being sent, or was until now."""
    await db.execute(select(func.record_delivery(charge_id, is_fetched)))


async def expiry_once_fetched(db: Connection, charge_id: UUID) -> datetime | None:
    """When the result will expire if it is fetched now."""
    expiry = func.coalesce(func.now() + results.c.kept_after_fetch, results.c.expires_at)
    found: datetime | None = await db.scalar(select(expiry).where(results.c.charge_id == charge_id))
    return found


async def delete(db: Connection, scope: Scope, charge_id: UUID) -> None:
    """Delete the tree. The row stays until it expires, so a repeated key is not charged again."""
    await _require_settled(db, scope, charge_id)
    await db.execute(select(func.mark_fetched(charge_id)))
    await db.execute(update(results).where(results.c.charge_id == charge_id).values(body=None))


async def charge_for_key(db: Connection, scope: Scope, api_key_id: str, key: str) -> UUID | None:
    """Return the charge that this Idempotency-Key is bound to, as `open_charge` would find it."""
    keys, is_own = idempotency_keys, charges.c.key_id == api_key_id
    query = (
        select(keys.c.charge_id)
        .outerjoin(results, results.c.charge_id == keys.c.charge_id)
        .join(charges, charges.c.id == keys.c.charge_id)
        .where(keys.c.account_id == scope.account_id, keys.c.key == key)
        .where((keys.c.scope == (scope.key_id or "")) | is_own)
        .where(results.c.expires_at.is_(None) | _IS_CURRENT)
        .order_by(is_own.desc().nulls_last())
        .limit(1)
    )
    return (await db.execute(query)).scalar_one_or_none()


async def purge(db: Connection, idle: timedelta) -> None:
    """Delete the expired results that were not being sent within `idle`, so no download is cut."""
    while await db.scalar(_PURGE, {"idle": idle}):
        pass


async def _require_settled(db: Connection, scope: Scope, charge_id: UUID) -> Sequence[int]:
    """Raise unless the caller has this charge and it has settled. Return its unread pages."""
    owned = (charges.c.id == charge_id) & (scope.covers(charges))
    query = select(charges.c.state, charges.c.unread_pages).where(owned)
    if (charge := (await db.execute(query)).one_or_none()) is None:
        raise Problem(Code.NOT_FOUND)
    if charge.state == "open":
        raise Problem(Code.REQUEST_IN_PROGRESS, retry_after=1)
    if charge.state == "refunded":
        raise Problem(Code.NOT_FOUND, "That charge was refunded, so it has no result.")
    return list(charge.unread_pages)
