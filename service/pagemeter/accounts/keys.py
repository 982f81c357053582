"""API keys: random, shown once, and stored only as a hash. Postgres keeps what each has spent."""

import re
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, any_, func, insert, or_, select, tuple_, update

from pagemeter.accounts import limits
from pagemeter.accounts.accounts import Account
from pagemeter.accounts.authentication import digest
from pagemeter.accounts.key_models import (
    Key,
    KeyChanges,
    KeyPage,
    KeyQuery,
    KeySettings,
    NewKey,
    Role,
)
from pagemeter.datamodel.inputs import require_future
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, api_keys, rotated_keys
from pagemeter.errors import Code, Problem

_KEYS = select(
    api_keys,
    accounts.c.name.label("account"),
    api_keys.c.budget_millicredits.label("budget"),
    func.key_spent(api_keys.table_valued(), func.now()).label("spent"),
    func.key_budget_left(api_keys.table_valued(), func.now()).label("budget_left"),
    api_keys.c.operator_budget_millicredits.label("operator_budget"),
    limits.LIMITED_BY,
).select_from(api_keys.outerjoin(accounts, accounts.c.id == api_keys.c.account_id))


def new_secret(key_id: str) -> str:
    return f"{key_id}_{secrets.token_hex(24)}"


async def create(
    db: Connection,
    account: Account | None,
    settings: KeySettings | None = None,
    replaces: str | None = None,
) -> NewKey:
    """For the operator: make a key for an account, or an admin key for None."""
    settings = settings or KeySettings.model_construct()
    if account is None:
        _refuse_for_admin(settings.budget, settings.role if settings.role != "member" else None)
        return await add(db, None, settings)
    makers = (await get(db, replaces, account.id)).makers if replaces else []
    return await add(db, account.id, settings, makers)


async def add(
    db: Connection,
    account_id: int | None,
    settings: KeySettings,
    makers: Sequence[str] = (),
    created_by: str | None = None,
) -> NewKey:
    """Without `created_by`, the key is the operator's, and so are its limits."""
    require_future(settings.expires_at)
    key_id = f"pm_{secrets.token_hex(5)}"
    key = new_secret(key_id)
    given = {name: getattr(settings, name) for name in KeySettings.model_fields}
    values = _columns(given, is_operator=created_by is None)
    if makers:
        wanted = settings.expires_at
        values["expires_at"] = await limits.expiry_within(db, makers, wanted, may_shorten=True)
    await db.execute(
        insert(api_keys).values(
            id=key_id,
            hash=digest(key),
            account_id=account_id,
            is_admin=account_id is None,
            makers=makers,
            created_by=created_by,
            **values,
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


async def unlimited_owners(db: Connection, account: str | None) -> list[str]:
    """The working owner keys that none of the operator's limits binds."""
    owners = _KEYS.where(
        accounts.c.name == account,
        api_keys.c.role == "owner",
        api_keys.c.revoked_at.is_(None),
        (api_keys.c.expires_at <= func.now()).is_not(True),
    )
    return [row.id for row in await db.execute(owners) if not _key(row).limiting_ids]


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


def _key(row: Row[Any]) -> Key:
    return Key(**{**row._mapping, "role": None if row.is_admin else row.role})


def _columns(settings: Mapping[str, object], *, is_operator: bool) -> dict[str, object]:
    values = {"budget_millicredits" if k == "budget" else k: v for k, v in settings.items()}
    binding = values.keys() & {"budget_millicredits", "expires_at"} if is_operator else ()
    return values | {f"operator_{name}": values[name] for name in binding}


def _refuse_for_admin(budget_millicredits: int | None, role: Role | None) -> None:
    if budget_millicredits is not None:
        raise Problem(Code.INVALID_REQUEST, "An admin key spends nothing, so it has no budget.")
    if role:
        raise Problem(Code.INVALID_REQUEST, "Only an account's key has a role.")


def _named(id_or_key: str) -> ColumnElement[bool]:
    hashed = digest(id_or_key)
    rotated = select(rotated_keys.c.key_id).where(rotated_keys.c.hash == hashed).scalar_subquery()
    return (api_keys.c.id == id_or_key) | (api_keys.c.hash == hashed) | (api_keys.c.id == rotated)


def _of(account_id: int | None) -> list[ColumnElement[bool]]:
    return [] if account_id is None else [api_keys.c.account_id == account_id]
