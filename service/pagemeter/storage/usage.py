"""The server's limit on what it stores: uploads, open jobs' documents, results and PDFs.

One account may use at most half of the space that the others leave, so the largest are refused
first. Triggers add a row to `storage_usage` for each change, and `compact` keeps the table short.
"""

from typing import Final

from sqlalchemy import func, select, text

from pagemeter.db import Connection
from pagemeter.db.tables import storage_usage
from pagemeter.errors import Code, Problem

_BYTES: Final = func.sum(storage_usage.c.size_bytes)
_COMPACT: Final = text("""
    WITH merged AS (
        DELETE FROM storage_usage WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM storage_usage WHERE account_id IN (
                SELECT account_id FROM storage_usage GROUP BY 1 HAVING count(*) > 1)
            FOR UPDATE SKIP LOCKED))
        RETURNING *)
    INSERT INTO storage_usage
        SELECT account_id, sum(size_bytes) FROM merged GROUP BY 1 HAVING sum(size_bytes) <> 0
""")


async def check_room(db: Connection, account_id: int, more_bytes: int, bytes_max: int) -> None:
    sums = select(_BYTES.filter(storage_usage.c.account_id == account_id), _BYTES)
    own_bytes, total_bytes = ((size or 0) + more_bytes for size in (await db.execute(sums)).one())
    if own_bytes > bytes_max - total_bytes:
        raise Problem(
            Code.STORAGE_FULL,
            "The server's storage is nearly full. "
            "Delete some files or results, or wait until they expire.",
            cause="over MAX_TOTAL_STORED_BYTES",
        )


async def full_accounts(db: Connection, bytes_max: int) -> set[int]:
    """Of the accounts that store something, those that have no room for more."""
    free_bytes = bytes_max - select(_BYTES).correlate(None).scalar_subquery()
    query = select(storage_usage.c.account_id).group_by(storage_usage.c.account_id)
    return set(await db.scalars(query.having(free_bytes < _BYTES)))


async def compact(db: Connection) -> None:
    """Replace each account's rows with their sum."""
    await db.execute(_COMPACT)
