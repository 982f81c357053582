"""Finds who is calling, from an API key's secret."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

from pagemeter.accounts.accounts import PRICE_COLUMNS
from pagemeter.accounts.key_models import Role
from pagemeter.datamodel.charge_lines import Item
from pagemeter.db import Connection
from pagemeter.db.engine import Record, fetch_row
from pagemeter.db.scope import Scope
from pagemeter.errors import Code, Problem

EXPIRED: Final = "This API key has expired."
_AUTHENTICATE = "SELECT * FROM authenticate($1)"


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


def digest(key: str) -> bytes:
    # A key holds 192 random bits, so a slow hash would add nothing but delay.
    return hashlib.sha256(key.encode()).digest()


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


def _require_valid(owner: Record | None) -> Record:
    if owner is None:
        raise Problem(Code.UNAUTHORIZED)
    if owner["is_expired"]:
        raise Problem(Code.UNAUTHORIZED, EXPIRED)
    return owner
