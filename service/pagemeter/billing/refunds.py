"""Reports on the refunds of all accounts: their rates by reason, and those behind each rate."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import select, true

from pagemeter.billing.ledger import ENTRIES_MAX, Cursor
from pagemeter.billing.usage import CHARGED, Period, Totals, by_reason
from pagemeter.credits import Millicredits
from pagemeter.datamodel.fields import matching
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, daily_usage, ledger_entries

Reason = Annotated[str, matching(r"^[a-z_]+$", "give a reason, such as provider_failed", 50)]


class RefundRate(Totals):
    reason: str
    rate: float | None = Field(
        description="The number of these refunds divided by the period's charges."
    )


class RefundRates(BaseModel):
    charged: Totals
    refunds: list[RefundRate]


class RefundQuery(Period):
    limit: int = Field(100, ge=1, le=ENTRIES_MAX)
    cursor: Cursor | None = None


class Refund(BaseModel):
    account: str
    charge_id: UUID
    credits: Millicredits
    created_at: datetime


class RefundPage(BaseModel):
    refunds: list[Refund]
    next: str | None = Field(description="The `cursor` for older ones, or null at the end.")


async def rates(db: Connection, period: Period) -> RefundRates:
    sums = await by_reason(db, period.rows)
    charged = sums.pop(CHARGED, Totals())
    refunds = [
        RefundRate(
            **vars(t), reason=reason, rate=t.count / charged.count if charged.count else None
        )
        for reason, t in sums.items()
    ]
    return RefundRates(charged=charged, refunds=refunds)


async def read(db: Connection, reason: str, query: RefundQuery) -> RefundPage:
    """The ledger is indexed by account, so the daily totals first say which accounts to look in."""
    affected = select(daily_usage.c.account_id).where(query.rows, daily_usage.c.reason == reason)
    entry = ledger_entries.c
    own = select(ledger_entries).where(
        entry.account_id == accounts.c.id,
        entry.kind == "refund",
        entry.reason == reason,
        query.includes(entry.created_at),
    )
    if query.cursor:
        own = own.where(entry.id < int(query.cursor))
    newest = own.order_by(entry.id.desc()).limit(query.limit + 1).lateral()
    found = select(accounts.c.name, newest).join_from(accounts, newest, true())
    found = found.where(accounts.c.id.in_(affected)).order_by(newest.c.id.desc())
    rows = (await db.execute(found.limit(query.limit + 1))).all()
    page = rows[: query.limit]
    return RefundPage(
        refunds=[Refund(**r._mapping, account=r.name, credits=r.amount_millicredits) for r in page],
        next=str(page[-1].id) if len(rows) > len(page) else None,
    )
