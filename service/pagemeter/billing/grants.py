"""Grants hold an account's credits. Triggers allocate each ledger entry to them.

What expires first is spent first, then promotional credits before paid ones, then the oldest.
"""

from datetime import datetime
from typing import Final, Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, select, text, true, union_all

from pagemeter.credits import Millicredits
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, grants

Category = Literal["paid", "promotional"]

# Bounds the size of `/balance`. An account usually has one or two.
EXPIRING_SHOWN_MAX: Final = 100

_REFRESH = text("SELECT balance_millicredits FROM refresh_grants(:account_id)")
# The accounts that have expired credits, or are owed this month's allowance.
_DUE = union_all(
    select(grants.c.account_id).where(grants.c.has_credits, grants.c.expires_at <= func.now()),
    select(accounts.c.id).where(
        text("monthly_millicredits > 0"),  # A bound value would not match the partial index.
        ~accounts.c.suspended,
        accounts.c.next_allowance_at <= func.now(),
    ),
).subquery()


class ExpiringCredits(BaseModel):
    credits: Millicredits = Field(description="What is left of one grant.")
    category: Category
    expires_at: datetime


async def refresh(db: Connection, account_id: int) -> int:
    """Lock the account, post any allowance or expiry that is due, and return its balance."""
    return int((await db.execute(_REFRESH, {"account_id": account_id})).scalar_one())


async def sweep(db: Connection) -> None:
    """Refresh each account that needs it, in a statement of its own so that no lock is held."""
    for account_id in (await db.scalars(select(_DUE).distinct())).all():
        await refresh(db, account_id)


async def balance(db: Connection, account_id: int) -> tuple[int, list[ExpiringCredits]]:
    """What can be spent now, and the parts of it that expire, soonest first."""
    if await db.scalar(select(_DUE).where(_DUE.c.account_id == account_id).limit(1)):
        await refresh(db, account_id)
    expiring = (
        select(
            grants.c.remaining_millicredits.label("credits"), grants.c.category, grants.c.expires_at
        )
        .where(grants.c.account_id == account_id, grants.c.has_credits)
        .where(grants.c.expires_at.is_not(None))
        .order_by(grants.c.expires_at, grants.c.category.desc(), grants.c.id)
        .limit(EXPIRING_SHOWN_MAX)
        .subquery()
    )
    # One statement, so that a charge cannot come between the balance and its parts.
    query = (
        select(accounts.c.balance_millicredits, expiring)
        .outerjoin(expiring, true())
        .where(accounts.c.id == account_id)
        .order_by(expiring.c.expires_at, expiring.c.category.desc())
    )
    rows = (await db.execute(query)).all()
    parts = [ExpiringCredits(**row._mapping) for row in rows if row.expires_at]
    return rows[0].balance_millicredits, parts
