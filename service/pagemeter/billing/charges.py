"""The statements that read and write charges. `charge_service.py` explains their life cycle."""

import json
import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from pydantic import Field
from sqlalchemy import func, select, text, update

from pagemeter.accounts import authentication
from pagemeter.billing import pricing
from pagemeter.billing.pricing import Bill, Rate
from pagemeter.credits import Millicredits, format_credits
from pagemeter.datamodel.charge_lines import ChargeLine, Item
from pagemeter.datamodel.responses import ResultStatus
from pagemeter.db import Connection, Database
from pagemeter.db.engine import Record, fetch_row
from pagemeter.db.expiry import extend_expiry
from pagemeter.db.scope import Scope
from pagemeter.db.tables import charges, results
from pagemeter.errors import Code, Problem
from pagemeter.storage.results import RESULT_STATUS, StoredResult


@dataclass(frozen=True)
class ChargeRequest:
    """A charge that is about to be opened."""

    id: UUID
    account_id: int
    page_count: int
    unit_price_millicredits: int
    """The price of the `ocr` line, which every charge has."""
    format: str
    provider: str
    cap_millicredits: int | None = None
    idempotency_key: str | None = None
    fingerprint: bytes | None = None
    """A hash of the document and the options, which a repeat of the key must match."""
    is_job: bool = False
    request_hash: bytes | None = None
    """Finds a retry that has no idempotency key."""
    pdf_bytes: int = 0
    """The expected size of its searchable PDF, if it asks for one."""
    job_bytes: int = 0
    """The size of its document, if it is a job's and so is stored."""
    key_id: str | None = None
    """The API key, whose budget it counts against."""
    key_digest: bytes | None = field(default=None, repr=False)
    """That of the secret that was sent, which a rotation may have ended since."""
    hides_balance: bool = False
    """Whether a refusal must leave it out."""
    tag: str | None = None
    arrived_at: float = field(default_factory=time.monotonic)
    """When the request began, on the monotonic clock."""
    added_rates: Sequence[Rate] = ()
    """One for each line beside `ocr`."""

    @property
    def rates(self) -> list[Rate]:
        return [Rate("ocr", self.unit_price_millicredits), *self.added_rates]

    @property
    def quote(self) -> Bill:
        return pricing.quote(self.rates, self.page_count)


class Receipt(ResultStatus):
    id: UUID
    state: Literal["open", "settled", "refunded"]
    page_count: int
    price_per_page: Millicredits = Field(description="That of the `ocr` line.")
    credits: Millicredits = Field(description="The price, less `refunded_credits`.")
    refunded_credits: Millicredits = Field(description="Given back for unused pages.")
    lines: list[ChargeLine] = Field(description="What `credits` is the sum of.")
    unread_pages: list[int] = Field(description="Their numbers, from 1.")
    format: str
    provider: str
    key_id: str | None = Field(description="The prefix of the API key that made it.")
    tag: str | None = Field(description="The request's `Pagemeter-Tag`.")
    reason: str | None = Field(description="Why it was refunded in full.")
    detail: str | None = Field(description="The reason, as a sentence.")
    created_at: datetime
    closed_at: datetime | None


@dataclass(frozen=True)
class OpenCharge:
    request: ChargeRequest
    balance_millicredits: int
    """The account's balance just after the debit."""


class InProgress(Problem):
    """The request is a retry of one whose charge is still open."""

    def __init__(self, charge_id: UUID) -> None:
        super().__init__(Code.REQUEST_IN_PROGRESS, retry_after=1)
        self.charge_id = charge_id


ADDED_LINES = func.added_lines_of(charges.c.id).label("added_lines")
RECEIPTS = select(charges, ADDED_LINES, *RESULT_STATUS).outerjoin(
    results, results.c.charge_id == charges.c.id
)
_OPEN = """SELECT * FROM open_charge(
    $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)"""
_SETTLE = """SELECT *, added_lines_of(id) AS added_lines
    FROM settle_charge($1, $2, $3, $4, $5, $6, $7, $8, $9)"""
_REFUND = text("""SELECT *, added_lines_of(id) AS added_lines
    FROM refund_charge(:id, :reason, :detail, :wasted_pages)""")
# The lock makes Postgres test the expiry again, so a renewal that comes first is honoured.
_REFUND_EXPIRED = text("""
    SELECT refunded.id
    FROM (SELECT id FROM charges WHERE state = 'open' AND expires_at < now()
          LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED) AS expired,
        refund_charge(expired.id, 'abandoned', :detail, 0) AS refunded
""")


async def open_charge(
    db: Database | Connection,
    request: ChargeRequest,
    ttl: timedelta,
    waste_allowance_pages: int,
    replay_window: timedelta = timedelta(0),
) -> OpenCharge | StoredResult:
    """Debit the price, or return the stored result if the request is a retry."""
    row = await fetch_row(
        db,
        _OPEN,
        request.id,
        request.account_id,
        request.page_count,
        request.unit_price_millicredits,
        request.cap_millicredits,
        request.format,
        request.provider,
        ttl,
        request.idempotency_key,
        request.fingerprint,
        waste_allowance_pages,
        request.request_hash,
        replay_window,
        request.key_id,
        request.tag,
        json.dumps([vars(rate) for rate in request.added_rates]) if request.added_rates else None,
        request.key_digest,
    )
    assert row is not None
    if row["outcome"] == "charged":
        return OpenCharge(request, row["balance_millicredits"])
    if row["outcome"] == "replayed":
        return StoredResult(
            row["earlier_id"], row["earlier_result"], row["earlier_unread_pages"], replayed=True
        )
    raise _refusal(request, row)


async def mark_as_job(tx: Connection, charge_id: UUID) -> None:
    await tx.execute(update(charges).where(charges.c.id == charge_id).values(is_job=True))


def _refusal(request: ChargeRequest, row: Record) -> Problem:
    if row["outcome"] == "key_expired":
        return Problem(Code.UNAUTHORIZED, authentication.EXPIRED)
    code = Code(row["outcome"])
    price, balance = map(format_credits, (request.quote.millicredits, row["balance_millicredits"]))
    match code:
        case Code.PRICE_ABOVE_CAP:
            limit = f"Max-Credits is {format_credits(request.cap_millicredits or 0)}"
        case Code.KEY_BUDGET_EXCEEDED:
            limit = f"the key's budget has {format_credits(row['budget_left_millicredits'])} left"
        case Code.INSUFFICIENT_CREDITS:
            limit = f"the balance is {'lower' if request.hides_balance else balance}"
        case Code.TOO_MANY_REQUESTS:
            detail = "Too much of this account's work was done and then refunded in the last hour."
            return Problem(code, detail, retry_after=math.ceil(row["wait"].total_seconds()))
        case Code.REQUEST_IN_PROGRESS:
            return InProgress(row["earlier_id"])
        case _:
            return Problem(code)
    detail = f"The price is {price} credits, and {limit}."
    problem = Problem(code, detail, credits=price, page_count=request.page_count)
    return problem if request.hides_balance else problem.with_fields(balance=balance)


async def settle(
    db: Database | Connection,
    stored: StoredResult,
    ttl: timedelta,
    unfetched_ttl: timedelta | None = None,
) -> Receipt:
    """Store the result and refund the unused pages. The receipt shows if a refund came first."""
    args = stored.charge_id, stored.body, ttl, stored.unread_pages, unfetched_ttl, stored.pdf
    numbers, bodies = [page.number for page in stored.pages], [page.body for page in stored.pages]
    used = json.dumps(stored.used_pages) if stored.used_pages else None
    row = await fetch_row(db, _SETTLE, *args, numbers, bodies, used)
    assert row is not None
    return receipt_from(row)


async def refund(
    db: Connection, charge_id: UUID, problem: Problem, wasted_pages: int = 0
) -> Receipt | None:
    """Refund in full, unless the charge is closed. Return None if it does not exist."""
    values = {
        "id": charge_id,
        "reason": problem.code.value,
        "detail": problem.detail,
        "wasted_pages": wasted_pages,
    }
    row = (await db.execute(_REFUND, values)).one_or_none()
    return receipt_from(row._mapping) if row else None


async def is_open(db: Connection, charge_id: UUID) -> bool:
    query = select(charges.c.state == "open").where(charges.c.id == charge_id)
    return bool(await db.scalar(query))


async def renew(db: Connection, charge_ids: Collection[UUID], ttl: timedelta) -> Sequence[UUID]:
    """Extend the expiry of these charges, and return those that were already refunded."""
    await extend_expiry(db, charges, charge_ids, ttl)
    refunded = select(charges.c.id).where(
        charges.c.id.in_(charge_ids), charges.c.state == "refunded"
    )
    return (await db.scalars(refunded)).all()


async def refund_one_expired(db: Connection) -> UUID | None:
    """Refund one charge that is past its expiry. Several at once could deadlock on accounts."""
    return (
        await db.execute(_REFUND_EXPIRED, {"detail": Code.ABANDONED.message})
    ).scalar_one_or_none()


async def get_receipt(
    db: Connection, scope: Scope, charge_id: UUID, only_job: bool = False
) -> Receipt:
    query = RECEIPTS.where(charges.c.id == charge_id, scope.covers(charges))
    row = (await db.execute(query)).one_or_none()
    if row is None or (only_job and not row.is_job):
        raise Problem(Code.NOT_FOUND)
    return receipt_from(row._mapping)


def request_from(row: Record) -> ChargeRequest:
    """The terms of a charge, from its row and its `ADDED_LINES`."""
    return ChargeRequest(
        row["id"],
        row["account_id"],
        row["page_count"],
        row["unit_price_millicredits"],
        row["format"],
        row["provider"],
        is_job=row["is_job"],
        added_rates=[
            Rate(line["item"], line["unit_price_millicredits"], line["model"])
            for line in row["added_lines"] or ()
        ],
    )


def receipt_from(row: Record) -> Receipt:
    request = request_from(row)
    if row["state"] == "settled":
        used: dict[Item, int] = {"ocr": request.page_count - len(row["unread_pages"])}
        used |= {line["item"]: line["used_pages"] for line in row["added_lines"] or ()}
        bill = pricing.settle(request.rates, request.page_count, used)
    else:
        bill = request.quote
    return Receipt(
        **row,
        price_per_page=request.unit_price_millicredits,
        credits=bill.millicredits,
        refunded_credits=bill.refunded_millicredits,
        lines=bill.lines,
    )
