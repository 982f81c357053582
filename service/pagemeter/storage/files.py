"""Documents that an account has uploaded, to be read later. They are private, and expire."""

import hmac
import secrets
import time
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Final
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Row, exists, func, insert, select, union_all

from pagemeter.datamodel.document import Format
from pagemeter.datamodel.sizes import format_size
from pagemeter.db import Connection, Database
from pagemeter.db.scope import Scope
from pagemeter.db.tables import api_keys, files, rotated_keys
from pagemeter.errors import Code, Problem
from pagemeter.storage import usage
from pagemeter.storage.chunks import read_chunks

# Some clients upload a file for each read and never delete it.
FILES_PER_ACCOUNT_MAX: Final = 100_000

_QUOTA_LOCK: Final = int.from_bytes(b"pm_files")
_LIVE: Final = files.c.expires_at > func.now()
_METADATA: Final = [c for c in files.c if c.name not in ("body", "account_id", "key_id")]


@dataclass(frozen=True)
class File:
    id: UUID
    name: str
    format: Format
    size_bytes: int
    signing_key: bytes = field(repr=False)
    created_at: datetime
    expires_at: datetime

    def signature(self, until: int, key_hash: bytes) -> str:
        """It covers the API key that asked for it, and so ends when that is revoked or rotated."""
        return hmac.new(self.signing_key, b"%d%b" % (until, key_hash), "sha256").hexdigest()


@dataclass(frozen=True)
class Quota:
    account_bytes: int
    total_bytes: int


async def add(
    tx: Connection,
    account_id: int,
    key_id: str,
    name: str,
    format: Format,
    body: bytes,
    ttl: timedelta,
    quota: Quota,
) -> File:
    # The first check keeps a refused file off the disk. The second decides between concurrent
    # uploads, under a lock that is not held while the bytes are written.
    await _check_quota(tx, account_id, quota, more_files=1, more_bytes=len(body))
    added = insert(files).values(
        id=uuid4(),
        account_id=account_id,
        key_id=key_id,
        name=name,
        format=format,
        size_bytes=len(body),
        body=body,
        signing_key=secrets.token_bytes(32),
        expires_at=func.now() + ttl,
    )
    file = _file((await tx.execute(added.returning(*_METADATA))).one())
    await tx.execute(select(func.pg_advisory_xact_lock(_QUOTA_LOCK)))
    await _check_quota(tx, account_id, quota)
    return file


async def _check_quota(
    tx: Connection, account_id: int, quota: Quota, more_files: int = 0, more_bytes: int = 0
) -> None:
    stored = select(
        func.count() + more_files, func.coalesce(func.sum(files.c.size_bytes), 0) + more_bytes
    )
    own_files, own_bytes = (await tx.execute(stored.where(_visible_to(Scope(account_id))))).one()
    if own_files > FILES_PER_ACCOUNT_MAX or own_bytes > quota.account_bytes:
        raise Problem(
            Code.STORAGE_FULL,
            f"An account may store {format_size(quota.account_bytes)}, in "
            f"{FILES_PER_ACCOUNT_MAX:,} files. Delete some, or wait until they expire.",
        )
    await usage.check_room(tx, account_id, more_bytes, quota.total_bytes)


async def get(db: Connection, scope: Scope, file_id: UUID) -> File:
    query = select(*_METADATA).where(files.c.id == file_id, _visible_to(scope))
    return _file((await db.execute(query)).one_or_none())


async def get_signed(db: Connection, file_id: UUID, until: int, signature: str) -> File:
    query = select(*_METADATA).where(files.c.id == file_id, _LIVE)
    file = _file((await db.execute(query)).one_or_none())
    signers = await _signers(db, file)
    is_signed = any(hmac.compare_digest(file.signature(until, by), signature) for by in signers)
    if until < time.time() or not is_signed:
        raise _missing()
    return file


async def _signers(db: Connection, file: File) -> list[bytes]:
    """The hashes of the secrets that may see the file now."""
    key, old = api_keys.c, rotated_keys.c
    of_account = (files.c.id == file.id, key.account_id == files.c.account_id)
    may_see = (key.role != "restricted") | (key.id == files.c.key_id)
    current = select(key.hash).where(*of_account, may_see, key.revoked_at.is_(None))
    in_grace = current.with_only_columns(old.hash).where(
        old.key_id == key.id, old.ends_at > func.now()
    )
    signers = list(await db.scalars(union_all(current, in_grace)))
    # A URL that 0.1.0 signed covers no key, so it ends when any that could have signed it does.
    has_ended = func.greatest(key.revoked_at, key.rotated_at) > file.created_at
    if not await db.scalar(select(exists().where(*of_account, has_ended))):
        signers.append(b"")
    return signers


async def read(db: Connection, file: File) -> bytes:
    body: bytes | None = await db.scalar(select(files.c.body).where(files.c.id == file.id))
    if body is None:
        raise _missing()
    return body


def stream(database: Database, file: File) -> AsyncIterator[bytes]:
    return read_chunks(database, files.c.body, files.c.id == file.id, file.size_bytes)


async def list_page(
    db: Connection,
    scope: Scope,
    search: str,
    formats: Collection[Format],
    offset: int,
    limit: int,
) -> tuple[list[File], int]:
    """Return one page of files, newest first, and the total number of files."""
    wanted = _visible_to(scope) & files.c.name.icontains(search, autoescape=True)
    wanted &= files.c.format.in_(formats)
    query = select(*_METADATA).where(wanted).order_by(files.c.created_at.desc(), files.c.id)
    rows = await db.execute(query.offset(offset).limit(limit))
    total = (await db.execute(select(func.count()).where(wanted))).scalar_one()
    return [_file(row) for row in rows], total


async def delete(db: Connection, scope: Scope, file_id: UUID) -> None:
    gone = await db.execute(files.delete().where(files.c.id == file_id, _visible_to(scope)))
    if not gone.rowcount:
        raise _missing()


async def purge(db: Connection) -> None:
    expired = select(files.c.id).where(~_LIVE).with_for_update(skip_locked=True)
    await db.execute(files.delete().where(files.c.id.in_(expired)))


def _visible_to(scope: Scope) -> ColumnElement[bool]:
    return scope.covers(files) & _LIVE


def _file(row: Row[Any] | None) -> File:
    if row is None:
        raise _missing()
    return File(**{**row._mapping, "format": Format(row.format)})


def _missing() -> Problem:
    return Problem(Code.NOT_FOUND, "File not found. The file or its signed URL may have expired.")
