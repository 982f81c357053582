"""A job's file name and PDF, which Postgres deletes together with its result."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import insert, select

from pagemeter.billing.charges import Receipt
from pagemeter.db import Connection
from pagemeter.db.tables import artifacts, charges, file_names


@dataclass(frozen=True)
class Retained:
    file_name: str | None
    has_pdf: bool


async def add_file_name(tx: Connection, job_id: UUID, name: str) -> None:
    await tx.execute(insert(file_names).values(charge_id=job_id, name=name))


async def find(db: Connection, receipts: Iterable[Receipt]) -> dict[UUID, Retained]:
    """A job whose result has expired is left out, even if its rows are not purged yet."""
    ids = [r.id for r in receipts if r.state == "open" or r.result_state == "available"]
    query = (
        select(charges.c.id, file_names.c.name, artifacts.c.charge_id.is_not(None))
        .outerjoin(file_names, file_names.c.charge_id == charges.c.id)
        .outerjoin(artifacts, artifacts.c.charge_id == charges.c.id)
        .where(charges.c.id.in_(ids))
    )
    rows = await db.execute(query)
    return {id: Retained(name, has_pdf) for id, name, has_pdf in rows}
