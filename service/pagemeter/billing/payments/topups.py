"""Records and lists top-ups."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Final, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import Row, delete, func, insert, select, tuple_, update

from pagemeter.accounts.accounts import lock_account
from pagemeter.billing.payments.currencies import to_major_units
from pagemeter.credits import Amount, Millicredits
from pagemeter.datamodel.inputs import Timestamp
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, topups
from pagemeter.errors import Code, Problem
from pagemeter.settings import StripeMode

# Each is a call to Stripe, whose rate limit all accounts share.
UNPAID_PER_HOUR_MAX: Final = 20
TOPUPS_LISTED_MAX: Final = 1000

State = Literal["open", "processing", "paid", "failed", "expired", "uncredited"]

_WITH_NAMES: Final = (
    select(topups, accounts.c.name.label("account"))
    .join(accounts, accounts.c.id == topups.c.account_id)
    .where(topups.c.session_id.is_not(None))
)


@dataclass(frozen=True)
class Payment:
    """A payment's state at Stripe. Amounts are in minor units."""

    state: State
    mode: StripeMode
    payment_intent: str | None = None
    amount: int = 0
    currency: str | None = None
    refunded_amount: int = 0
    disputed_amount: int = 0


class NotAtStripe(Problem):
    """Stripe has no such object for our key: it belongs to another account, or the other mode."""


class NewTopUp(BaseModel, extra="forbid"):
    credits: Amount = Field(description="How many credits to buy.")


class TopUp(BaseModel):
    id: UUID
    account_id: int = Field(exclude=True)
    account: str
    state: State
    credits: Millicredits
    amount: Decimal = Field(description="The price, such as 12.50.")
    currency: str
    refunded: Decimal = Field(description="The money that was refunded.")
    disputed: Decimal = Field(description="The money in disputes that are open or were lost.")
    taken_back: Millicredits = Field(description="The credits that were removed for those.")
    shortfall: Millicredits = Field(description="The credits still owed, having been spent.")
    waived: Millicredits = Field(description="The shortfall that the operator wrote off.")
    mode: StripeMode | None = Field(description="Of the Stripe key that made it. Null if unknown.")
    credits_expired_at: datetime | None = Field(description="When live keys ended a test top-up.")
    payment_intent: str | None = Field(description="The payment's id at Stripe.")
    created_at: datetime


class Checkout(TopUp):
    url: str = Field(description="Stripe's page, where the customer pays within 24 hours.")


class TopUpPage(BaseModel):
    topups: list[TopUp]
    next: UUID | None = Field(description="The `cursor` for older top-ups, or null at the end.")


class TopUpQuery(BaseModel, extra="forbid"):
    state: State | None = None
    shortfall: bool = Field(False, description="Only top-ups that have a shortfall.")
    limit: int = Field(100, ge=1, le=TOPUPS_LISTED_MAX)
    cursor: UUID | None = None


class ReconcileOptions(BaseModel):
    since: Timestamp | None = None


async def create(
    tx: Connection, account_id: int, millicredits: int, amount: int, currency: str, mode: StripeMode
) -> UUID:
    """Record a top-up's terms. It is not listed until it has a Checkout Session."""
    await lock_account(tx, account_id)
    unpaid = select(func.count()).where(
        topups.c.account_id == account_id,
        topups.c.state != "paid",
        topups.c.created_at > func.now() - timedelta(hours=1),
    )
    if (await tx.execute(unpaid)).scalar_one() >= UNPAID_PER_HOUR_MAX:
        detail = f"An account may leave {UNPAID_PER_HOUR_MAX} top-ups unpaid in an hour."
        raise Problem(Code.TOO_MANY_REQUESTS, detail, retry_after=3600)
    created = insert(topups).values(
        account_id=account_id,
        millicredits=millicredits,
        amount=amount,
        currency=currency,
        mode=mode,
    )
    topup_id: UUID = (await tx.execute(created.returning(topups.c.id))).scalar_one()
    return topup_id


async def set_session(db: Connection, topup_id: UUID, session_id: str) -> None:
    await db.execute(update(topups).where(topups.c.id == topup_id).values(session_id=session_id))


async def discard(db: Connection, topup_id: UUID) -> None:
    await db.execute(delete(topups).where(topups.c.id == topup_id))


async def get(db: Connection, topup_id: UUID, account_id: int | None = None) -> TopUp:
    row = (await db.execute(_WITH_NAMES.where(topups.c.id == topup_id))).one_or_none()
    if row is None or account_id not in (None, row.account_id):
        raise Problem(Code.NOT_FOUND, "No top-up has that id.")
    return _topup(row)


async def read(db: Connection, account_id: int | None, query: TopUpQuery) -> TopUpPage:
    """An account's top-ups, or with None those of every account, newest first."""
    found = _WITH_NAMES.order_by(topups.c.created_at.desc(), topups.c.id.desc())
    if account_id is not None:
        found = found.where(topups.c.account_id == account_id)
    if query.state:
        found = found.where(topups.c.state == query.state)
    if query.shortfall:
        found = found.where(topups.c.shortfall_millicredits > 0)
    if query.cursor:
        last = await get(db, query.cursor, account_id)
        found = found.where(tuple_(topups.c.created_at, topups.c.id) < (last.created_at, last.id))
    rows = (await db.execute(found.limit(query.limit + 1))).all()
    page = [_topup(row) for row in rows[: query.limit]]
    return TopUpPage(topups=page, next=page[-1].id if len(rows) > query.limit else None)


async def changeable_sessions(
    db: Connection, mode: StripeMode, since: datetime | None
) -> list[tuple[UUID, str]]:
    """The top-ups that may change at Stripe, each with its Checkout Session, newest first."""
    found = select(topups.c.id, topups.c.session_id).where(
        topups.c.session_id.is_not(None),
        topups.c.state.not_in(("failed", "expired")),
        func.coalesce(topups.c.mode, mode) == mode,
        topups.c.credits_expired_at.is_(None),
    )
    if since:
        found = found.where(topups.c.created_at >= since)
    return [(*row,) for row in await db.execute(found.order_by(topups.c.created_at.desc()))]


def _topup(row: Row[Any]) -> TopUp:
    return TopUp(
        id=row.id,
        account_id=row.account_id,
        account=row.account,
        state=row.state,
        credits=row.millicredits,
        amount=to_major_units(row.amount, row.currency),
        currency=row.currency,
        refunded=to_major_units(row.refunded_amount, row.currency),
        disputed=to_major_units(row.disputed_amount, row.currency),
        taken_back=row.taken_millicredits,
        shortfall=row.shortfall_millicredits,
        waived=row.waived_millicredits,
        mode=row.mode,
        credits_expired_at=row.credits_expired_at,
        payment_intent=row.payment_intent,
        created_at=row.created_at,
    )
