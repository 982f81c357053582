"""A charge is opened before any inference, then settled or refunded, once."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import Row, select, text

from pagemeter.credits import Millicredits, format_credits
from pagemeter.db import Connection
from pagemeter.db.tables import charges
from pagemeter.errors import Code, Problem


@dataclass(frozen=True)
class Bill:
    """What is about to be charged."""

    id: UUID
    account_id: int
    page_count: int
    unit_price_millicredits: int
    format: str
    provider: str
    cap_millicredits: int | None = None

    @property
    def price_millicredits(self) -> int:
        return self.page_count * self.unit_price_millicredits


class Receipt(BaseModel):
    id: UUID
    state: Literal["open", "settled", "refunded"]
    page_count: int
    price_per_page: Millicredits
    credits: Millicredits
    format: str
    provider: str
    reason: str | None = Field(description="Why it was refunded.")
    created_at: datetime
    closed_at: datetime | None


_OPEN = text(
    "SELECT * FROM open_charge(:id, :account_id, :page_count, :unit_price_millicredits,"
    " :cap_millicredits, :format, :provider, :term)"
)
_SETTLE = text("SELECT * FROM settle_charge(:id, :result, :kept)")
_REFUND = text("SELECT * FROM refund_charge(:id, :reason)")


async def open_charge(db: Connection, bill: Bill, term: timedelta) -> int:
    """Debit the price, and return the balance that is left."""
    answer = (await db.execute(_OPEN, {**vars(bill), "term": term})).one()
    if answer.outcome == "charged":
        return int(answer.balance_millicredits)
    code = Code(answer.outcome)
    price, balance = map(format_credits, (bill.price_millicredits, answer.balance_millicredits))
    limit = (
        f"Max-Credits is {format_credits(bill.cap_millicredits or 0)}"
        if code is Code.PRICE_ABOVE_CAP
        else f"the balance is {balance}"
    )
    detail = f"The price is {price} credits, and {limit}."
    raise Problem(code, detail, credits=price, balance=balance, page_count=bill.page_count)


async def settle(db: Connection, charge_id: UUID, result: bytes, kept: timedelta) -> Receipt:
    """Store the result and keep the money. The receipt shows if a refund came first."""
    closed = await db.execute(_SETTLE, {"id": charge_id, "result": result, "kept": kept})
    return _receipt(closed.one())


async def refund(db: Connection, charge_id: UUID, reason: Code) -> Receipt | None:
    """Give a charge back in full, unless it is closed. None means that it was never made."""
    row = (await db.execute(_REFUND, {"id": charge_id, "reason": reason.value})).one_or_none()
    return _receipt(row) if row else None


async def get(db: Connection, account_id: int, charge_id: UUID) -> Receipt:
    query = select(charges).where(charges.c.id == charge_id, charges.c.account_id == account_id)
    row = (await db.execute(query)).one_or_none()
    if row is None:
        raise Problem(Code.NOT_FOUND)
    return _receipt(row)


def _receipt(row: Row[Any]) -> Receipt:
    return Receipt(
        **row._mapping, price_per_page=row.unit_price_millicredits, credits=row.price_millicredits
    )
