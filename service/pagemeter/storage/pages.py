"""A result's pages. A job adds them as it reads them, and a request as it settles.

Postgres deletes them with the result, or when their job is refunded.
"""

from collections.abc import AsyncIterator, Iterable
from typing import Final
from uuid import UUID

from sqlalchemy import insert, text

from pagemeter.datamodel.packing import PackedPage
from pagemeter.db import Connection, Database
from pagemeter.db.tables import result_pages

# About three dense pages with their words. A download holds one group while its client reads.
GROUP_BYTES: Final = 64 * 1024
GROUP_PAGES_MAX: Final = 32

_GROUP: Final = text("""
    SELECT number, body
    FROM (SELECT number, body, sum(length(body)) OVER (ORDER BY number) - length(body) AS start
          FROM result_pages WHERE charge_id = :charge_id AND number > :after
          ORDER BY number LIMIT :pages_max) AS following
    WHERE start < :size_bytes ORDER BY number
""")


async def add(tx: Connection, charge_id: UUID, pages: Iterable[PackedPage]) -> None:
    rows = [{"number": page.number, "body": page.body} for page in pages]
    await tx.execute(insert(result_pages).values(charge_id=charge_id), rows)


async def _load_group(database: Database, charge_id: UUID, after: int) -> list[PackedPage]:
    """The next pages after the page numbered `after`: at least one, if there are any."""
    limits = {"pages_max": GROUP_PAGES_MAX, "size_bytes": GROUP_BYTES}
    async with database.connect() as db:
        rows = await db.execute(_GROUP, {"charge_id": charge_id, "after": after, **limits})
    return [PackedPage(*row) for row in rows]


async def load_groups(
    database: Database, charge_id: UUID, page_count: int
) -> AsyncIterator[list[PackedPage]]:
    """In order. No connection is held between groups, and a deletion meanwhile ends them early."""
    after = 0
    while page_count > 0 and (group := await _load_group(database, charge_id, after)):
        yield group
        after, page_count = group[-1].number, page_count - len(group)
