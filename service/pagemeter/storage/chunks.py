"""Reads a large stored value in parts, so that a slow client holds no connection."""

from collections.abc import AsyncIterator
from typing import Any, Final

from sqlalchemy import ColumnElement, func, select

from pagemeter.db import Database

# A download holds two of these while it waits for its client.
CHUNK_BYTES: Final = 128 * 1024


async def read_chunks(
    database: Database, column: ColumnElement[Any], row: ColumnElement[bool], size_bytes: int
) -> AsyncIterator[bytes]:
    """The column must be stored uncompressed, or Postgres would read all of it for each part."""
    for start in range(1, size_bytes + 1, CHUNK_BYTES):
        async with database.connect() as db:
            found = await db.execute(select(func.substring(column, start, CHUNK_BYTES)).where(row))
        yield found.scalar_one()
