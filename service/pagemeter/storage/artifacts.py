"""The searchable PDF that is stored beside a result. It expires and is deleted with the result."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import func, select

from pagemeter.datamodel.sizes import format_size
from pagemeter.db import Connection, Database
from pagemeter.db.tables import artifacts, jobs, results
from pagemeter.errors import Code, Problem
from pagemeter.storage.chunks import read_chunks


@dataclass(frozen=True)
class Artifact:
    charge_id: UUID
    size_bytes: int


async def find(db: Connection, charge_id: UUID) -> Artifact | None:
    """This checks no ownership. `results.get_pdf` does."""
    query = select(func.length(artifacts.c.body)).where(artifacts.c.charge_id == charge_id)
    size_bytes = await db.scalar(query)
    return None if size_bytes is None else Artifact(charge_id, size_bytes)


def stream(database: Database, artifact: Artifact) -> AsyncIterator[bytes]:
    row = artifacts.c.charge_id == artifact.charge_id
    return read_chunks(database, artifacts.c.body, row, artifact.size_bytes)


async def check_quota(db: Connection, account_id: int, more_bytes: int, bytes_max: int) -> None:
    """A PDF that an open job has yet to write counts as the size of its document."""
    stored = (
        select(func.sum(func.length(artifacts.c.body)))
        .join_from(artifacts, results, artifacts.c.charge_id == results.c.charge_id)
        .where(artifacts.c.account_id == account_id, results.c.expires_at > func.now())
    )
    promised = select(func.sum(func.length(jobs.c.document))).where(
        jobs.c.account_id == account_id, jobs.c.options.contains({"include": ["pdf"]})
    )
    # One statement, so that a job that settles meanwhile is counted once.
    sums = await db.execute(select(stored.scalar_subquery(), promised.scalar_subquery()))
    if sum(filter(None, sums.one())) + more_bytes > bytes_max:
        raise Problem(
            Code.STORAGE_FULL,
            f"An account may store {format_size(bytes_max)} of searchable PDFs. "
            "Delete some results, or wait until they expire.",
        )
