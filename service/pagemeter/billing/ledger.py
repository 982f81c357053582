"""Reads the ledger, and posts grants and adjustments. Postgres posts the other entries."""

from datetime import datetime
from typing import Annotated, Any, Final, Literal, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import Row, insert, select

from pagemeter.accounts.key_models import KeyId
from pagemeter.billing import grants
from pagemeter.billing.grants import Category
from pagemeter.credits import Millicredits, SignedAmount, format_credits
from pagemeter.datamodel.fields import matching
from pagemeter.datamodel.inputs import ChargePrefix, Label, Timestamp, id_range, require_future
from pagemeter.db import Connection
from pagemeter.db.scope import Scope
from pagemeter.db.tables import charges
from pagemeter.db.tables import ledger_entries as entries
from pagemeter.errors import Code, Problem

# Far enough below a 64-bit integer that a refund on top of it cannot overflow.
BALANCE_MILLICREDITS_MAX: Final = 10**17
ENTRIES_MAX: Final = 1000

Kind = Literal["grant", "charge", "refund", "adjustment", "expiry"]
Cursor = Annotated[str, matching(r"^[0-9]{1,18}$", "give the `next` of a page")]


class Entry(BaseModel):
    id: int
    kind: Kind
    amount: Millicredits
    balance_after: Millicredits | None = Field(description="Null for a restricted key.")
    charge_id: UUID | None
    reason: str | None
    reference: str | None
    created_at: datetime
    category: Category | None = Field(description="Of the credits that it grants.")
    expires_at: datetime | None = Field(description="When the credits that it grants expire.")
    grant_id: int | None = Field(description="The entry whose credits it removes or restores.")


class LedgerPage(BaseModel):
    entries: list[Entry]
    next: str | None = Field(description="The `cursor` for older entries, or null at the end.")


class LedgerQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Kind | None = None
    charge_id: ChargePrefix | None = Field(None, description="A charge's id, or the start of it.")
    key: KeyId | None = Field(None, description="The id of the key that made the entry's charge.")
    reference: Label | None = Field(None, description="Exactly.")
    since: Timestamp | None = Field(None, description="From this time on. Without a zone, UTC.")
    until: Timestamp | None = Field(None, description="Before this time.")
    limit: int = Field(100, ge=1, le=ENTRIES_MAX)
    cursor: Cursor | None = None


class Credit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    amount: SignedAmount
    kind: Literal["grant", "adjustment"] = "grant"
    reference: Label | None = Field(
        None, description="A payment's id, which the account sees. It is applied once."
    )
    reason: Label | None = Field(None, description="A note for the ledger, which the account sees.")
    category: Category | None = Field(None, description="`paid` by default.")
    expires_at: Timestamp | None = Field(
        None, description="Without a zone, UTC. By default, never."
    )

    @model_validator(mode="after")
    def _check_amount(self) -> Self:
        if self.amount == 0:
            raise ValueError("the amount cannot be zero")
        if self.amount < 0 and self.kind == "grant":
            raise ValueError("a grant adds credits; to take some away, make an adjustment")
        if self.amount < 0 and (self.category or self.expires_at):
            raise ValueError("only credits that are added have a category or an expiry")
        return self


async def post(
    tx: Connection, account_id: int, credit: Credit, charge_id: UUID | None = None
) -> tuple[Entry, bool]:
    """Append an entry and return it with True. A repeated reference gives its entry and False.

    A positive entry makes a grant, which has the entry's id. A negative one takes from the grants
    in the order in which they are spent. Paid credits go toward any shortfall at once.
    """
    before = await grants.refresh(tx, account_id)
    if earlier := await _find_reference(tx, account_id, credit.reference):
        if _terms(earlier) != _terms(credit):
            used_for = f"{earlier.kind} of {format_credits(earlier.amount)}"
            raise Problem(Code.CONFLICT, f"That reference belongs to an earlier {used_for}.")
        return earlier, False
    require_future(credit.expires_at)
    if before + credit.amount < 0:
        raise Problem(Code.CONFLICT, f"The balance is only {format_credits(before)}.")
    if before + credit.amount > BALANCE_MILLICREDITS_MAX:
        most = format_credits(BALANCE_MILLICREDITS_MAX)
        raise Problem(Code.CONFLICT, f"A balance holds at most {most} credits.")
    terms = credit.model_dump(exclude={"amount"})
    entry = insert(entries).values(
        account_id=account_id, amount_millicredits=credit.amount, charge_id=charge_id, **terms
    )
    return _entry((await tx.execute(entry.returning(entries))).one()), True


async def _find_reference(tx: Connection, account_id: int, reference: str | None) -> Entry | None:
    if reference is None:
        return None
    same = select(entries).where(
        entries.c.account_id == account_id, entries.c.reference == reference
    )
    row = (await tx.execute(same)).one_or_none()
    return _entry(row) if row else None


def _terms(entry: Entry | Credit) -> tuple[object, ...]:
    return entry.kind, entry.amount, entry.category or "paid", entry.expires_at


async def read(db: Connection, scope: Scope, query: LedgerQuery) -> LedgerPage:
    found = select(entries).where(entries.c.account_id == scope.account_id)
    if query.kind:
        found = found.where(entries.c.kind == query.kind)
    if query.charge_id:
        found = found.where(entries.c.charge_id.between(*id_range(query.charge_id)))
    if key_id := query.key or scope.key_id:
        by_key = scope.covers(charges), charges.c.key_id == key_id
        found = found.where(entries.c.charge_id.in_(select(charges.c.id).where(*by_key)))
    if query.reference:
        found = found.where(entries.c.reference == query.reference)
    if query.since:
        found = found.where(entries.c.created_at >= query.since)
    if query.until:
        found = found.where(entries.c.created_at < query.until)
    if query.cursor:
        found = found.where(entries.c.id < int(query.cursor))
    rows = (await db.execute(found.order_by(entries.c.id.desc()).limit(query.limit + 1))).all()
    page = [_entry(row) for row in rows[: query.limit]]
    for entry in page if scope.key_id else ():
        entry.balance_after = None
    return LedgerPage(entries=page, next=str(page[-1].id) if len(rows) > query.limit else None)


def _entry(row: Row[Any]) -> Entry:
    entry = Entry(
        **row._mapping, amount=row.amount_millicredits, balance_after=row.balance_after_millicredits
    )
    if entry.amount > 0 and entry.kind != "refund" and entry.grant_id is None:
        entry.category = entry.category or "paid"
    return entry
