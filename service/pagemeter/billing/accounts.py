"""Accounts, and the terms that an operator sets for each."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import Row, select, update
from sqlalchemy.dialects.postgresql import insert

from pagemeter.billing import ledger
from pagemeter.credits import Amount, Millicredits, Price
from pagemeter.db import Connection
from pagemeter.db.tables import accounts
from pagemeter.errors import Code, Problem

# A name goes into URLs, shell commands and terminals as it is.
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.@+-]*$", max_length=100)]


class Terms(BaseModel):
    model_config = ConfigDict(extra="forbid")

    price_per_page: Price | None = Field(None, description="Null follows the server's price.")
    concurrency: int = Field(8, ge=1, le=10_000, description="Requests in flight at once.")

    def columns(self, *, only_set: bool) -> dict[str, Any]:
        names = {"price_per_page": "price_millicredits"}
        values = self.model_dump(include=set(Terms.model_fields), exclude_unset=only_set)
        return {names.get(field, field): value for field, value in values.items()}


class NewAccount(Terms):
    name: Name
    credits: Amount = 0


class Account(BaseModel):
    id: int = Field(exclude=True)
    name: str
    balance: Millicredits
    price_per_page: Millicredits | None = Field(description="Null follows the server's price.")
    concurrency: int
    created_at: datetime


async def create(tx: Connection, new: NewAccount) -> Account:
    account_id = await tx.scalar(
        insert(accounts)
        .values(name=new.name, **new.columns(only_set=False))
        .on_conflict_do_nothing()
        .returning(accounts.c.id)
    )
    if account_id is None:
        raise Problem(Code.CONFLICT, f"An account named {new.name!r} already exists.")
    if new.credits:
        await ledger.post(tx, account_id, ledger.Credit.model_construct(amount=new.credits))
    return await get(tx, new.name)


async def get(db: Connection, name: str) -> Account:
    row = (await db.execute(select(accounts).where(accounts.c.name == name))).one_or_none()
    if row is None:
        raise Problem(Code.NOT_FOUND, f"No account is named {name!r}.")
    return _account(row)


async def list_all(db: Connection) -> list[Account]:
    return [_account(row) for row in await db.execute(select(accounts).order_by(accounts.c.name))]


async def change(db: Connection, name: str, terms: Terms) -> Account:
    """Change the terms that were given, and keep the others."""
    if changes := terms.columns(only_set=True):
        await db.execute(update(accounts).where(accounts.c.name == name).values(changes))
    return await get(db, name)


def _account(row: Row[Any]) -> Account:
    return Account(
        **row._mapping, balance=row.balance_millicredits, price_per_page=row.price_millicredits
    )
