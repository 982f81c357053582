"""Reads the ledger, and posts grants and adjustments. Triggers post the entries of charges."""

from datetime import UTC, datetime
from typing import Annotated, Any, Final, Literal, Self
from uuid import UUID

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from sqlalchemy import Row, insert, select

from pagemeter.credits import Millicredits, SignedAmount, format_credits
from pagemeter.db import Connection
from pagemeter.db.tables import accounts
from pagemeter.db.tables import ledger_entries as entries
from pagemeter.errors import Code, Problem

# Far enough below a 64-bit integer that a refund on top of it cannot overflow.
BALANCE_MILLICREDITS_MAX: Final = 10**17
ENTRIES_MAX: Final = 1000

Kind = Literal["grant", "charge", "refund", "adjustment"]
Label = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$")]


def _in_utc(timestamp: datetime) -> datetime:
    if not 1970 <= timestamp.year <= 9000:
        raise ValueError("the year must be from 1970 to 9000")
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


Timestamp = Annotated[datetime, AfterValidator(_in_utc)]


class Entry(BaseModel):
    id: int
    kind: Kind
    amount: Millicredits
    balance_after: Millicredits
    charge_id: UUID | None
    reason: str | None
    reference: str | None
    created_at: datetime


class LedgerPage(BaseModel):
    entries: list[Entry]
    next: str | None = Field(description="The `cursor` for older entries, or null at the end.")


class LedgerQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Kind | None = None
    charge_id: UUID | None = None
    since: Timestamp | None = Field(None, description="From this time on. Without a zone, UTC.")
    until: Timestamp | None = Field(None, description="Before this time.")
    limit: int = Field(100, ge=1, le=ENTRIES_MAX)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")


class Credit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    amount: SignedAmount
    kind: Literal["grant", "adjustment"] = "grant"
    reference: Label | None = Field(None, description="A payment's id. It is applied once.")
    reason: Label | None = None

    @model_validator(mode="after")
    def _check_amount(self) -> Self:
        if self.amount == 0:
            raise ValueError("the amount cannot be zero")
        if self.amount < 0 and self.kind == "grant":
            raise ValueError("a grant adds credits; to take some away, make an adjustment")
        return self


async def post(tx: Connection, account_id: int, credit: Credit) -> tuple[Entry, bool]:
    """Append an entry and return it with True. A repeated reference gives its entry and False."""
    balance = accounts.c.balance_millicredits
    locked = select(balance).where(accounts.c.id == account_id).with_for_update(key_share=True)
    before = (await tx.execute(locked)).scalar_one()
    if credit.reference is not None:
        same = (entries.c.account_id == account_id) & (entries.c.reference == credit.reference)
        if row := (await tx.execute(select(entries).where(same))).one_or_none():
            if (row.kind, row.amount_millicredits) != (credit.kind, credit.amount):
                used_for = f"{row.kind} of {format_credits(row.amount_millicredits)}"
                raise Problem(Code.CONFLICT, f"That reference belongs to an earlier {used_for}.")
            return _entry(row), False
    if before + credit.amount < 0:
        raise Problem(Code.CONFLICT, f"The balance is only {format_credits(before)}.")
    if before + credit.amount > BALANCE_MILLICREDITS_MAX:
        most = format_credits(BALANCE_MILLICREDITS_MAX)
        raise Problem(Code.CONFLICT, f"A balance holds at most {most} credits.")
    values = credit.model_dump(exclude={"amount"}) | {"amount_millicredits": credit.amount}
    appended = insert(entries).values(account_id=account_id, **values).returning(entries)
    return _entry((await tx.execute(appended)).one()), True


async def read(db: Connection, account_id: int, query: LedgerQuery) -> LedgerPage:
    found = select(entries).where(entries.c.account_id == account_id)
    if query.kind:
        found = found.where(entries.c.kind == query.kind)
    if query.charge_id:
        found = found.where(entries.c.charge_id == query.charge_id)
    if query.since:
        found = found.where(entries.c.created_at >= query.since)
    if query.until:
        found = found.where(entries.c.created_at < query.until)
    if query.cursor:
        found = found.where(entries.c.id < int(query.cursor))
    rows = (await db.execute(found.order_by(entries.c.id.desc()).limit(query.limit + 1))).all()
    page = [_entry(row) for row in rows[: query.limit]]
    return LedgerPage(entries=page, next=str(page[-1].id) if len(rows) > query.limit else None)


def _entry(row: Row[Any]) -> Entry:
    return Entry(
        **row._mapping, amount=row.amount_millicredits, balance_after=row.balance_after_millicredits
    )
