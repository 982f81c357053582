"""Leases hold an account to its limit on requests in flight, across every process."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, func, select, text, update

from pagemeter.accounts import keys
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


async def renew(db: Connection, lease_ids: Collection[UUID], term: timedelta) -> Sequence[UUID]:
    """Push back the expiry of these leases and their charges. Return those already refunded."""
    for table in (charges, leases):
        # A row that is locked is being closed, so we do not wait.
        live = select(table.c.id).where(table.c.id.in_(lease_ids), table.c.expires_at.is_not(None))
        await db.execute(
            update(table)
            .where(table.c.id.in_(live.with_for_update(key_share=True, skip_locked=True)))
            .values(expires_at=func.greatest(table.c.expires_at, func.now() + term))
        )
    lost = select(charges.c.id).where(charges.c.id.in_(lease_ids), charges.c.state == "refunded")
    return (await db.scalars(lost)).all()


async def release(db: Connection, lease_id: UUID) -> None:
    await db.execute(delete(leases).where(leases.c.id == lease_id))


async def purge(db: Connection) -> None:
    # An expired lease counts for nothing, but a holder that was only paused can still renew it.
    await db.execute(delete(leases).where(leases.c.expires_at < func.now() - timedelta(hours=1)))
