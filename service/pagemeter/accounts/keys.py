"""API keys: random, shown once, and stored only as a hash."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Row, bindparam, func, insert, select, update

from pagemeter.accounts.accounts import Account
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, api_keys
from pagemeter.errors import Code, Problem


class Key(BaseModel):
    id: str = Field(description="The key's prefix.")
    account: str | None = Field(description="Null for an admin key.")
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    api_key: str = Field(description="Shown only this once.", repr=False)


@dataclass(frozen=True)
class Caller:
    """The account that owns a key, as it was when the key was checked."""

    id: int
    name: str
    balance_millicredits: int
    price_millicredits: int


_KEYS = select(api_keys, accounts.c.name.label("account")).select_from(
    api_keys.outerjoin(accounts, accounts.c.id == api_keys.c.account_id)
)
_OWNER = _KEYS.with_only_columns(accounts).where(
    api_keys.c.hash == bindparam("hash"), api_keys.c.revoked_at.is_(None)
)


def digest(key: str) -> bytes:
    # A key holds 192 random bits, so a slow hash would add nothing but delay.
    return hashlib.sha256(key.encode()).digest()


async def create(db: Connection, account: Account | None) -> NewKey:
    """Make a key for an account, or an admin key for None."""
    key_id = f"pm_{secrets.token_hex(5)}"
    key = f"{key_id}_{secrets.token_hex(24)}"
    created_at = await db.scalar(
        insert(api_keys)
        .values(
            id=key_id, hash=digest(key), account_id=account and account.id, is_admin=not account
        )
        .returning(api_keys.c.created_at)
    )
    name = account.name if account else None
    return NewKey(id=key_id, account=name, created_at=created_at, revoked_at=None, api_key=key)


async def list_all(db: Connection, account: Account | None = None) -> list[Key]:
    query = _KEYS.where(accounts.c.id == account.id) if account else _KEYS
    return [Key(**row._mapping) for row in await db.execute(query.order_by(api_keys.c.created_at))]


async def revoke(db: Connection, id_or_key: str) -> Key:
    named = (api_keys.c.id == id_or_key) | (api_keys.c.hash == digest(id_or_key))
    await db.execute(
        update(api_keys).where(named, api_keys.c.revoked_at.is_(None)).values(revoked_at=func.now())
    )
    row = (await db.execute(_KEYS.where(named))).one_or_none()
    if row is None:
        raise Problem(Code.NOT_FOUND, "No key has that id.")
    return Key(**row._mapping)


async def authenticate(db: Connection, key: str, default_price_millicredits: int) -> Caller:
    owner = (await db.execute(_OWNER, {"hash": digest(key)})).one_or_none()
    return caller_from(owner, default_price_millicredits)


async def authenticate_admin(db: Connection, key: str) -> None:
    owner = (await db.execute(_OWNER, {"hash": digest(key)})).one_or_none()
    if owner is None:
        raise Problem(Code.UNAUTHORIZED)
    if owner.id is not None:
        raise Problem(Code.FORBIDDEN, "This route needs an admin key.")


def caller_from(owner: Row[Any] | None, default_price_millicredits: int) -> Caller:
    if owner is None:
        raise Problem(Code.UNAUTHORIZED)
    if owner.id is None:
        raise Problem(Code.FORBIDDEN, "An admin key has no balance. Use an account's key.")
    own = owner.price_millicredits
    price_millicredits = default_price_millicredits if own is None else own
    return Caller(owner.id, owner.name, owner.balance_millicredits, price_millicredits)
