"""API keys: random, shown once, and stored only as a hash. Postgres keeps what each has spent."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Final, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, insert, select, tuple_, update

from pagemeter.accounts.accounts import PRICE_COLUMNS, Account
from pagemeter.credits import Amount, Millicredits
from pagemeter.datamodel.charge_lines import Item
from pagemeter.datamodel.fields import matching
from pagemeter.datamodel.inputs import Label, Timestamp, require_future
from pagemeter.db import Connection
from pagemeter.db.engine import Record, fetch_row
from pagemeter.db.tables import accounts, api_keys
from pagemeter.errors import Code, Problem

# Only an id, since a whole key in a URL would end up in a proxy's log.
KeyId = Annotated[
    str, matching(r"^pm_[0-9a-f]{10}$", "give a key's first 13 characters, such as pm_3f2b8c1e7a")
]
BudgetPeriod = Literal["total", "day", "month"]
# A page of keys stays under a megabyte.
KEYS_MAX: Final = 1000


class KeySettings(BaseModel, extra="forbid"):
    name: Label | None = Field(None, description="What the key is for.")
    expires_at: Timestamp | None = Field(
        None, description="Without a zone, UTC. By default, never."
    )
    budget: Amount | None = Field(None, description="The most that it may spend in a period.")
    budget_period: BudgetPeriod = Field("total", description="Days and months are those of UTC.")


class KeyChanges(BaseModel, extra="forbid"):
    name: Label | None = Field(None, description="What the key is for.")
    budget: Amount | None = Field(None, description="For the key's own period. Null removes it.")


class KeyQuery(BaseModel, extra="forbid"):
    prefix: Label | None = Field(None, description="The start of the id, with or without `pm_`.")
    admin: bool | None = Field(None, description="Only admin keys, or only those of accounts.")
    limit: int | None = Field(None, ge=1, le=KEYS_MAX, description="By default, all.")
    cursor: KeyId | None = Field(None, description="The `next` of the page before.")


class Key(BaseModel):
    id: str = Field(description="The key's prefix.")
    account: str | None = Field(description="Null for an admin key.")
    created_at: datetime
    revoked_at: datetime | None
    expires_at: datetime | None
    last_used_at: datetime | None = Field(description="Up to a minute behind.")
    spent: Millicredits = Field(description="Its charges in this period, less their refunds.")
    budget: Millicredits | None
    budget_period: BudgetPeriod
    name: str | None


class KeyPage(BaseModel):
    keys: list[Key]
    next: str | None = Field(description="The `cursor` for more keys, or null at the end.")


class NewKey(Key):
    api_key: str = Field(description="Shown only this once.", repr=False)


@dataclass(frozen=True)
class Caller:
    """The account that owns a key, as it was when the key was checked."""

    id: int
    name: str
    balance_millicredits: int
    price_millicredits: int
    """What it pays for `ocr`: its own price, or else the server's."""
    own_prices: Mapping[Item, int]
    """In millicredits, for the items whose price is not the server's."""
    key_id: str
    is_suspended: bool

    def refuse_if_suspended(self) -> None:
        """For free work. Paid work is checked as its charge opens, so that replays skip it."""
        if self.is_suspended:
            raise Problem(Code.ACCOUNT_SUSPENDED)


_KEYS = select(
    api_keys,
    accounts.c.name.label("account"),
    api_keys.c.budget_millicredits.label("budget"),
    func.key_spent(api_keys.table_valued(), func.now()).label("spent"),
).select_from(api_keys.outerjoin(accounts, accounts.c.id == api_keys.c.account_id))
_AUTHENTICATE = "SELECT * FROM authenticate($1)"


def digest(key: str) -> bytes:
    # A key holds 192 random bits, so a slow hash would add nothing but delay.
    return hashlib.sha256(key.encode()).digest()


async def create(
    db: Connection, account: Account | None, settings: KeySettings | None = None
) -> NewKey:
    """Make a key for an account, or an admin key for None."""
    settings = settings or KeySettings.model_construct()
    require_future(settings.expires_at)
    _refuse_admin_budget(account is None, settings.budget)
    key_id = f"pm_{secrets.token_hex(5)}"
    key = f"{key_id}_{secrets.token_hex(24)}"
    await db.execute(
        insert(api_keys).values(
            id=key_id,
            hash=digest(key),
            account_id=account and account.id,
            is_admin=not account,
            budget_millicredits=settings.budget,
            **settings.model_dump(exclude={"budget"}),
        )
    )
    return NewKey(**vars(await get(db, key_id)), api_key=key)


async def get(db: Connection, id_or_key: str) -> Key:
    row = (await db.execute(_KEYS.where(_named(id_or_key)))).one_or_none()
    if row is None:
        raise Problem(Code.NOT_FOUND, "No key has that id.")
    return Key(**row._mapping)


async def list_all(db: Connection, account: Account | None = None) -> list[Key]:
    query = _KEYS.where(accounts.c.id == account.id) if account else _KEYS
    return [Key(**row._mapping) for row in await db.execute(query.order_by(api_keys.c.created_at))]


async def search(db: Connection, query: KeyQuery) -> KeyPage:
    """Oldest first."""
    order = api_keys.c.created_at, api_keys.c.id
    found = _KEYS.order_by(*order).limit(query.limit and query.limit + 1)
    if query.prefix:
        typed = query.prefix.lower()
        prefix = typed if "pm_".startswith(typed[:3]) else f"pm_{typed}"
        found = found.where(api_keys.c.id.startswith(prefix, autoescape=True))
    if query.admin is not None:
        found = found.where(api_keys.c.is_admin == query.admin)
    if query.cursor:
        last = await get(db, query.cursor)
        found = found.where(tuple_(*order) > (last.created_at, last.id))
    rows = (await db.execute(found)).all()
    page = [Key(**row._mapping) for row in rows[: query.limit]]
    return KeyPage(keys=page, next=page[-1].id if len(rows) > len(page) else None)


async def change(tx: Connection, key_id: str, changes: KeyChanges) -> Key:
    """Change the fields that were given, and keep the others."""
    owner = (await get(tx, key_id)).account
    _refuse_admin_budget(owner is None, changes.budget)
    # A charge checks the budget and then spends it, both under its account's lock.
    await tx.execute(
        select(accounts.c.id).where(accounts.c.name == owner).with_for_update(key_share=True)
    )
    columns = {"name": "name", "budget": "budget_millicredits"}
    if given := changes.model_dump(exclude_unset=True):
        values = {columns[field]: value for field, value in given.items()}
        await tx.execute(update(api_keys).where(api_keys.c.id == key_id).values(values))
    return await get(tx, key_id)


async def revoke(db: Connection, id_or_key: str) -> Key:
    active = update(api_keys).where(_named(id_or_key), api_keys.c.revoked_at.is_(None))
    await db.execute(active.values(revoked_at=func.now()))
    return await get(db, id_or_key)


async def authenticate(db: Connection, key: str, default_price_millicredits: int) -> Caller:
    owner = await fetch_row(db, _AUTHENTICATE, digest(key))
    return caller_from(owner, default_price_millicredits)


async def authenticate_admin(db: Connection, key: str) -> None:
    owner = await fetch_row(db, _AUTHENTICATE, digest(key))
    if _require_valid(owner)["id"] is not None:
        raise Problem(Code.FORBIDDEN, "This route needs an admin key.")


def caller_from(owner: Record | None, default_price_millicredits: int) -> Caller:
    owner = _require_valid(owner)
    if owner["id"] is None:
        raise Problem(Code.FORBIDDEN, "An admin key has no balance. Use an account's key.")
    own = {item: owner[name] for item, name in PRICE_COLUMNS.items() if owner[name] is not None}
    return Caller(
        id=owner["id"],
        name=owner["name"],
        balance_millicredits=owner["balance_millicredits"],
        price_millicredits=own.get("ocr", default_price_millicredits),
        own_prices=own,
        key_id=owner["key_id"],
        is_suspended=owner["suspended"],
    )


def _refuse_admin_budget(is_admin: bool, budget_millicredits: int | None) -> None:
    if is_admin and budget_millicredits is not None:
        raise Problem(Code.INVALID_REQUEST, "An admin key spends nothing, so it has no budget.")


def _require_valid(owner: Record | None) -> Record:
    if owner is None:
        raise Problem(Code.UNAUTHORIZED)
    if owner["is_expired"]:
        raise Problem(Code.UNAUTHORIZED, "This API key has expired.")
    return owner


def _named(id_or_key: str) -> ColumnElement[bool]:
    return (api_keys.c.id == id_or_key) | (api_keys.c.hash == digest(id_or_key))
