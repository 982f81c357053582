"""API keys: random, shown once, and stored only as a hash. Postgres keeps what each has spent."""

import hashlib
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Row, any_, func, insert, or_, select, tuple_, update

from pagemeter.accounts.accounts import PRICE_COLUMNS, Account
from pagemeter.credits import Amount, Millicredits
from pagemeter.datamodel.charge_lines import Item
from pagemeter.datamodel.fields import matching
from pagemeter.datamodel.inputs import Label, Timestamp, require_future
from pagemeter.db import Connection
from pagemeter.db.engine import Record, fetch_row
from pagemeter.db.scope import Scope
from pagemeter.db.tables import accounts, api_keys, rotated_keys
from pagemeter.errors import Code, Problem

# Only an id, since a whole key in a URL would end up in a proxy's log.
KeyId = Annotated[
    str, matching(r"^pm_[0-9a-f]{10}$", "give a key's first 13 characters, such as pm_3f2b8c1e7a")
]
BudgetPeriod = Literal["total", "day", "month"]
# A page of keys stays under a megabyte.
KEYS_MAX: Final = 1000
EXPIRED: Final = "This API key has expired."

Role = Literal["owner", "member", "restricted"]
ROLE_DESCRIPTION: Final = (
    "An `owner` manages the account's keys. A `member` does everything else. A `restricted` key "
    "reads documents, and sees only its own charges, results, jobs and files."
)


class KeySettings(BaseModel, extra="forbid"):
    name: Label | None = Field(None, description="What the key is for.")
    expires_at: Timestamp | None = Field(
        None, description="Without a zone, UTC. By default, never."
    )
    budget: Amount | None = Field(None, description="The most that it may spend in a period.")
    budget_period: BudgetPeriod = Field("total", description="Days and months are those of UTC.")
    role: Role = Field("member", description=ROLE_DESCRIPTION)


class KeyChanges(BaseModel, extra="forbid"):
    name: Label | None = Field(None, description="What the key is for.")
    budget: Amount | None = Field(None, description="For the key's own period. Null removes it.")
    expires_at: Timestamp | None = Field(None, description="Without a zone, UTC. Null is never.")
    role: Role | None = Field(None, description=ROLE_DESCRIPTION)


class KeyQuery(BaseModel, extra="forbid"):
    prefix: Label | None = Field(None, description="The start of the id, with or without `pm_`.")
    search: Label | None = Field(None, description="A part of its id, name or account's name.")
    admin: bool | None = Field(None, description="Only admin keys, or only those of accounts.")
    revoked: bool | None = Field(None, description="Only revoked keys, or only the others.")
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
    role: Role | None = Field(description="Null for an admin key.")
    created_by: str | None = Field(description="The owner key that made it; null for the operator.")
    rotated_at: datetime | None
    budget_left: Millicredits | None = Field(
        description="What it may still spend, under its own budget and the operator's."
    )
    operator_budget: Millicredits | None = Field(
        description="The operator's limit for this key and those made with it, together."
    )
    operator_expires_at: datetime | None = Field(
        description="The operator's limit for this key and those made with it."
    )
    makers: list[str] = Field([], exclude=True)
    """`created_by`, then the key that made that one, and so on."""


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
    role: Role
    first_digest: bytes = field(repr=False)
    """That of the key's first secret, so it stays the same through rotations."""

    @property
    def scope(self) -> Scope:
        return Scope(self.id, self.key_id if self.role == "restricted" else None)

    def require_role(self, *roles: Role) -> None:
        if self.role not in roles:
            detail = f"This needs a key whose role is {' or '.join(roles)}. Yours is {self.role}."
            raise Problem(Code.FORBIDDEN, detail)

    def refuse_if_suspended(self) -> None:
        """For free work. Paid work is checked as its charge opens, so that replays skip it."""
        if self.is_suspended:
            raise Problem(Code.ACCOUNT_SUSPENDED)


_KEYS = select(
    api_keys,
    accounts.c.name.label("account"),
    api_keys.c.budget_millicredits.label("budget"),
    func.key_spent(api_keys.table_valued(), func.now()).label("spent"),
    func.key_budget_left(api_keys.table_valued(), func.now()).label("budget_left"),
    api_keys.c.operator_budget_millicredits.label("operator_budget"),
    api_keys.c.makers[1].label("created_by"),
).select_from(api_keys.outerjoin(accounts, accounts.c.id == api_keys.c.account_id))
_AUTHENTICATE = "SELECT * FROM authenticate($1)"


def digest(key: str) -> bytes:
    # A key holds 192 random bits, so a slow hash would add nothing but delay.
    return hashlib.sha256(key.encode()).digest()


def new_secret(key_id: str) -> str:
    return f"{key_id}_{secrets.token_hex(24)}"


async def create(
    db: Connection, account: Account | None, settings: KeySettings | None = None
) -> NewKey:
    """For the operator: make a key for an account, or an admin key for None."""
    settings = settings or KeySettings.model_construct()
    if account is None:
        _refuse_for_admin(settings.budget, settings.role if settings.role != "member" else None)
    return await add(db, account.id if account else None, settings, makers=[])


async def add(
    db: Connection, account_id: int | None, settings: KeySettings, makers: Sequence[str]
) -> NewKey:
    """A key with no makers is the operator's, and so are its limits."""
    require_future(settings.expires_at)
    key_id = f"pm_{secrets.token_hex(5)}"
    key = new_secret(key_id)
    await db.execute(
        insert(api_keys).values(
            id=key_id,
            hash=digest(key),
            account_id=account_id,
            is_admin=account_id is None,
            makers=makers,
            **_columns(vars(settings), is_operator=not makers),
        )
    )
    return NewKey(**vars(await get(db, key_id)), api_key=key)


async def get(db: Connection, id_or_key: str, account_id: int | None = None) -> Key:
    row = (await db.execute(_KEYS.where(_named(id_or_key), *_of(account_id)))).one_or_none()
    if row is None:
        raise Problem(Code.NOT_FOUND, "No key has that id.")
    return _key(row)


async def list_all(db: Connection, account: Account | None = None) -> list[Key]:
    query = _KEYS.where(accounts.c.id == account.id) if account else _KEYS
    return [_key(row) for row in await db.execute(query.order_by(api_keys.c.created_at))]


async def search(db: Connection, query: KeyQuery, account_id: int | None = None) -> KeyPage:
    """Oldest first."""
    order = api_keys.c.created_at, api_keys.c.id
    found = _KEYS.where(*_of(account_id)).order_by(*order).limit(query.limit and query.limit + 1)
    if query.prefix:
        typed = query.prefix.lower()
        prefix = typed if "pm_".startswith(typed[:3]) else f"pm_{typed}"
        found = found.where(api_keys.c.id.startswith(prefix, autoescape=True))
    if query.search:
        texts = api_keys.c.id, api_keys.c.name, accounts.c.name
        # ILIKE folds only ASCII in a database whose locale is C.
        pattern = "".join(
            f"(?:{re.escape(c.lower())}|{re.escape(c.upper())})" for c in query.search
        )
        found = found.where(or_(*(text.regexp_match(pattern) for text in texts)))
    if query.admin is not None:
        found = found.where(api_keys.c.is_admin == query.admin)
    if query.revoked is not None:
        found = found.where(api_keys.c.revoked_at.is_not(None) == query.revoked)
    if query.cursor:
        last = await get(db, query.cursor, account_id)
        found = found.where(tuple_(*order) > (last.created_at, last.id))
    rows = (await db.execute(found)).all()
    page = [_key(row) for row in rows[: query.limit]]
    return KeyPage(keys=page, next=page[-1].id if len(rows) > len(page) else None)


async def lock_account(tx: Connection, name: str | None) -> None:
    """A charge checks its key's budget and then spends it, both under this lock."""
    await tx.execute(
        select(accounts.c.id).where(accounts.c.name == name).with_for_update(key_share=True)
    )


async def change(tx: Connection, id_or_key: str, changes: KeyChanges) -> Key:
    """For the operator, whose budget and expiry also bind the keys that this one has made."""
    key = await get(tx, id_or_key)
    if key.account is None:
        _refuse_for_admin(changes.budget, changes.role)
        # It could otherwise outlast the key that made it.
        if "expires_at" in changes.model_fields_set and changes.expires_at != key.expires_at:
            raise Problem(Code.INVALID_REQUEST, "An admin key's expiry cannot be changed.")
    await lock_account(tx, key.account)
    await apply(tx, key.id, changes, is_operator=True)
    if changes.expires_at:
        account_id = select(accounts.c.id).where(accounts.c.name == key.account).scalar_subquery()
        made = update(api_keys).where(
            api_keys.c.account_id == account_id, any_(api_keys.c.makers) == key.id
        )
        sooner = func.least(api_keys.c.expires_at, changes.expires_at)
        await tx.execute(made.values(expires_at=sooner))
    return await get(tx, key.id)


async def apply(
    tx: Connection, key_id: str, changes: KeyChanges, *, is_operator: bool = False
) -> None:
    """Change the fields that were given, and keep the others. Lock the account first."""
    require_future(changes.expires_at)
    given = {name: getattr(changes, name) for name in changes.model_fields_set}
    if changes.role is None:
        given.pop("role", None)
    if values := _columns(given, is_operator=is_operator):
        await tx.execute(update(api_keys).where(api_keys.c.id == key_id).values(values))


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
        role=owner["role"],
        first_digest=owner["first_hash"],
    )


def _key(row: Row[Any]) -> Key:
    return Key(**{**row._mapping, "role": None if row.is_admin else row.role})


def _columns(settings: Mapping[str, object], *, is_operator: bool) -> dict[str, object]:
    values = {"budget_millicredits" if k == "budget" else k: v for k, v in settings.items()}
    limits = values.keys() & {"budget_millicredits", "expires_at"} if is_operator else ()
    return values | {f"operator_{name}": values[name] for name in limits}


def _refuse_for_admin(budget_millicredits: int | None, role: Role | None) -> None:
    if budget_millicredits is not None:
        raise Problem(Code.INVALID_REQUEST, "An admin key spends nothing, so it has no budget.")
    if role:
        raise Problem(Code.INVALID_REQUEST, "Only an account's key has a role.")


def _require_valid(owner: Record | None) -> Record:
    if owner is None:
        raise Problem(Code.UNAUTHORIZED)
    if owner["is_expired"]:
        raise Problem(Code.UNAUTHORIZED, EXPIRED)
    return owner


def _named(id_or_key: str) -> ColumnElement[bool]:
    hashed = digest(id_or_key)
    rotated = select(rotated_keys.c.key_id).where(rotated_keys.c.hash == hashed).scalar_subquery()
    return (api_keys.c.id == id_or_key) | (api_keys.c.hash == hashed) | (api_keys.c.id == rotated)


def _of(account_id: int | None) -> list[ColumnElement[bool]]:
    return [] if account_id is None else [api_keys.c.account_id == account_id]
