"""Renews rows that expire unless their owner is alive."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from sqlalchemy import Table, func, select, update

from pagemeter.db.engine import Connection


async def extend_expiry(
    db: Connection, table: Table, ids: Collection[UUID], ttl: timedelta
) -> None:
    live = select(table.c.id).where(table.c.id.in_(ids), table.c.expires_at.is_not(None))
    # A row that is locked is being closed, so there is no need to wait for it.
    await db.execute(
        update(table)
        .where(table.c.id.in_(live.with_for_update(key_share=True, skip_locked=True)))
        .values(expires_at=func.greatest(table.c.expires_at, func.now() + ttl))
    )
