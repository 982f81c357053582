"""Leases hold an account to its limit on requests in flight, across every process."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, func, text, update

from pagemeter.billing import keys
from pagemeter.db import Connection
from pagemeter.db.tables import charges, leases
from pagemeter.errors import Code, Problem

_TAKE = text("SELECT * FROM take_lease(:hash, :id, :term)")


async def take(
    db: Connection, key: str, lease_id: UUID, term: timedelta, default_price_millicredits: int
) -> keys.Caller:
    """Check the key and take a lease on its account, in one round trip."""
    taken = await db.execute(_TAKE, {"hash": keys.digest(key), "id": lease_id, "term": term})
    owner = taken.one_or_none()
    caller = keys.caller_from(owner, default_price_millicredits)
    if not (owner and owner.granted):
        raise Problem(Code.TOO_MANY_REQUESTS, retry_after=1)
    return caller


async def renew(db: Connection, lease_ids: Collection[UUID], term: timedelta) -> None:
    """Push back the expiry of these leases, and of the open charges made under them."""
    for table in (charges, leases):
        expiry = table.c.expires_at
        await db.execute(
            update(table)
            .where(table.c.id.in_(lease_ids), expiry.is_not(None))
            .values(expires_at=func.greatest(expiry, func.now() + term))
        )


async def release(db: Connection, lease_id: UUID) -> None:
    await db.execute(delete(leases).where(leases.c.id == lease_id))


async def purge(db: Connection) -> None:
    await db.execute(delete(leases).where(leases.c.expires_at < func.now()))
