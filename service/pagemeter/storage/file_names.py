"""Jobs' file names. Postgres deletes one with its result, and `purge` that of a refunded job."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from sqlalchemy import func, select

from pagemeter.db import Connection
from pagemeter.db.tables import file_names


async def add(tx: Connection, job_id: UUID, name: str) -> None:
    await tx.execute(file_names.insert().values(charge_id=job_id, name=name))


async def find(db: Connection, job_ids: Collection[UUID]) -> dict[UUID, str]:
    names = select(file_names.c.charge_id, file_names.c.name)
    rows = await db.execute(names.where(file_names.c.charge_id.in_(job_ids)))
    return {row.charge_id: row.name for row in rows}


async def delete(db: Connection, job_id: UUID) -> None:
    await db.execute(file_names.delete().where(file_names.c.charge_id == job_id))


async def purge(db: Connection, kept: timedelta) -> None:
    await db.execute(file_names.delete().where(file_names.c.refunded_at < func.now() - kept))
