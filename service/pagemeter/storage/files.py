"""Documents that an account has uploaded, to be read later. They are private, and expire."""

import hmac
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Final
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Row, func, insert, select

from pagemeter.datamodel.document import Format
from pagemeter.db import Connection, Database
from pagemeter.db.tables import files
from pagemeter.errors import Code, Problem

# Some clients upload a file for each read and never delete it.
FILES_PER_ACCOUNT_MAX: Final = 100_000
CHUNK_BYTES: Final = 512 * 1024

_QUOTA_LOCKS: Final = 1  # The first half of an advisory lock's key.
_LIVE: Final = files.c.expires_at > func.now()
_METADATA: Final = [column for column in files.c if column.name not in ("body", "account_id")]


@dataclass(frozen=True)
class File:
    id: UUID
    name: str
    format: Format
    size_bytes: int
    signing_key: bytes = field(repr=False)
    created_at: datetime
    expires_at: datetime

    def signature(self, until: int) -> str:
        return hmac.new(self.signing_key, str(until).encode(), "sha256").hexdigest()


async def add(
    tx: Connection,
    account_id: int,
    name: str,
    format: Format,
    body: bytes,
    ttl: timedelta,
    quota_bytes: int,
) -> File:
    await tx.execute(select(func.pg_advisory_xact_lock(_QUOTA_LOCKS, account_id % 2**31)))
    usage = select(func.count(), func.sum(files.c.size_bytes)).where(_visible_to(account_id))
    count, size_bytes = (await tx.execute(usage)).one()
    if count >= FILES_PER_ACCOUNT_MAX or (size_bytes or 0) + len(body) > quota_bytes:
        raise Problem(
            Code.STORAGE_FULL,
            f"An account may store {quota_bytes:,} bytes, in {FILES_PER_ACCOUNT_MAX:,} files. "
            "Delete some, or wait until they expire.",
        )
    added = insert(files).values(
        id=uuid4(),
        account_id=account_id,
        name=name,
        format=format,
        size_bytes=len(body),
        body=body,
        signing_key=secrets.token_bytes(32),
        expires_at=func.now() + ttl,
    )
    return _file((await tx.execute(added.returning(*_METADATA))).one())


async def get(db: Connection, account_id: int, file_id: UUID) -> File:
    query = select(*_METADATA).where(files.c.id == file_id, _visible_to(account_id))
    return _file((await db.execute(query)).one_or_none())


async def get_signed(db: Connection, file_id: UUID, until: int, signature: str) -> File:
    query = select(*_METADATA).where(files.c.id == file_id, _LIVE)
    file = _file((await db.execute(query)).one_or_none())
    if until < time.time() or not hmac.compare_digest(file.signature(until), signature):
        raise _missing()
    return file


async def read(db: Connection, file: File) -> bytes:
    body: bytes | None = await db.scalar(select(files.c.body).where(files.c.id == file.id))
    if body is None:
        raise _missing()
    return body


async def stream(database: Database, file: File) -> AsyncIterator[bytes]:
    for start in range(1, file.size_bytes + 1, CHUNK_BYTES):
        chunk = select(func.substring(files.c.body, start, CHUNK_BYTES))
        async with database.connect() as db:
            found = await db.execute(chunk.where(files.c.id == file.id))
        yield found.scalar_one()


async def list_page(
    db: Connection, account_id: int, search: str, offset: int, limit: int
) -> tuple[list[File], int]:
    """Return one page of files, newest first, and the total number of files."""
    wanted = _visible_to(account_id) & files.c.name.icontains(search, autoescape=True)
    query = select(*_METADATA).where(wanted).order_by(files.c.created_at.desc(), files.c.id)
    rows = await db.execute(query.offset(offset).limit(limit))
    total = (await db.execute(select(func.count()).where(wanted))).scalar_one()
    return [_file(row) for row in rows], total


async def delete(db: Connection, account_id: int, file_id: UUID) -> None:
    gone = await db.execute(files.delete().where(files.c.id == file_id, _visible_to(account_id)))
    if not gone.rowcount:
        raise _missing()


async def purge(db: Connection) -> None:
    expired = select(files.c.id).where(~_LIVE).with_for_update(skip_locked=True)
    await db.execute(files.delete().where(files.c.id.in_(expired)))


def _visible_to(account_id: int) -> ColumnElement[bool]:
    return (files.c.account_id == account_id) & _LIVE


def _file(row: Row[Any] | None) -> File:
    if row is None:
        raise _missing()
    return File(**{**row._mapping, "format": Format(row.format)})


def _missing() -> Problem:
    return Problem(Code.NOT_FOUND, "File not found. The file or its signed URL may have expired.")
