"""Leases limit an account's requests in flight, across all processes."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, func

from pagemeter.accounts import authentication
from pagemeter.db import Connection, Database
from pagemeter.db.engine import fetch_row
from pagemeter.db.expiry import extend_expiry
from pagemeter.db.tables import leases
from pagemeter.errors import Code, Problem

_TAKE = "SELECT * FROM take_lease($1, $2, $3)"


async def take(
    db: Database | Connection,
    key: str,
    lease_id: UUID,
    ttl: timedelta,
    default_price_millicredits: int,
) -> authentication.Caller:
    """Check the key and take a lease on its account, in one round trip."""
    owner = await fetch_row(db, _TAKE, authentication.digest(key), lease_id, ttl)
    caller = authentication.caller_from(owner, default_price_millicredits)
    if not (owner and owner["granted"]):
        raise Problem(Code.TOO_MANY_REQUESTS, retry_after=1)
    return caller


async def renew(db: Connection, lease_ids: Collection[UUID], ttl: timedelta) -> None:
    await extend_expiry(db, leases, lease_ids, ttl)


async def release(db: Connection, lease_id: UUID) -> None:
    await db.execute(delete(leases).where(leases.c.id == lease_id))


async def purge(db: Connection) -> None:
    # An expired lease is not counted, but a process that was only paused can still renew it.
    await db.execute(delete(leases).where(leases.c.expires_at < func.now() - timedelta(hours=1)))
