"""What models cost the operator, beside what they earned. Only admins see these figures.

Revenue counts when its ledger entry is made, as in a statement, and a cost when its call ends.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Final
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select

from pagemeter.billing.item_totals import ItemTotal
from pagemeter.credits import Dollars, Millicredits
from pagemeter.db import Connection
from pagemeter.db.tables import charges, model_calls


class ModelCost(BaseModel):
    model: str
    calls: int = 0
    rejected_calls: int = Field(0, description="Their answers were thrown away.")
    failed_calls: int = Field(0, description="They gave no answer.")
    unpriced_calls: int = Field(0, description="Their price is unknown, so `cost_usd` omits them.")
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: Dollars = Field(Decimal(0), description="Of all its calls, wasted ones included.")
    wasted_usd: Dollars = Field(
        Decimal(0), description="Of the calls that were rejected, failed, or refunded in full."
    )


class ModelMargin(ModelCost):
    pages: int = Field(0, description="Charged, less those given back.")
    credits: Millicredits = Field(0, description="Its revenue: charged, less what was given back.")


_calls: Final = model_calls.c
_CHARGE_STATE: Final = select(charges.c.state).where(charges.c.id == _calls.charge_id)
_IS_WASTED: Final = (_calls.outcome != "accepted") | (_CHARGE_STATE.scalar_subquery() == "refunded")
_SUMS: Final = (
    func.count().label("calls"),
    func.count().filter(_calls.outcome == "rejected").label("rejected_calls"),
    func.count().filter(_calls.outcome == "failed").label("failed_calls"),
    func.count().filter(_calls.cost_usd.is_(None)).label("unpriced_calls"),
    func.sum(_calls.input_tokens).label("input_tokens"),
    func.sum(_calls.output_tokens).label("output_tokens"),
    func.coalesce(func.sum(_calls.cost_usd), 0).label("cost_usd"),
    func.coalesce(func.sum(_calls.cost_usd).filter(_IS_WASTED), 0).label("wasted_usd"),
)


async def costs_by_charge(
    db: Connection, charge_ids: Sequence[UUID]
) -> defaultdict[UUID, list[ModelCost]]:
    return await _costs(db, _calls.charge_id, _calls.charge_id.in_(charge_ids))


async def costs_by_account(
    db: Connection, start: datetime, end: datetime
) -> defaultdict[int, list[ModelCost]]:
    return await _costs(db, _calls.account_id, _calls.created_at >= start, _calls.created_at < end)


async def _costs(
    db: Connection, owner: ColumnElement[Any], *where: ColumnElement[bool]
) -> defaultdict[Any, list[ModelCost]]:
    query = select(owner.label("owner"), _calls.model, *_SUMS).where(*where)
    costs = defaultdict(list)
    for row in await db.execute(query.group_by(owner, _calls.model).order_by(_calls.model)):
        costs[row.owner].append(ModelCost(**row._mapping))
    return costs


def total_usd(costs: Iterable[ModelCost]) -> Decimal:
    return sum((cost.cost_usd for cost in costs), Decimal(0))


def by_model(revenues: Iterable[ItemTotal], costs: Iterable[ModelCost]) -> list[ModelMargin]:
    """A model may have cost with no revenue, or the reverse."""
    sums = defaultdict[str, Counter[str]](Counter)
    for revenue in revenues:
        if revenue.model:
            sums[revenue.model].update(pages=revenue.pages, credits=revenue.credits)
    for cost in costs:
        sums[cost.model].update(cost.model_dump(exclude={"model"}))
    return [ModelMargin.model_validate({"model": name, **sums[name]}) for name in sorted(sums)]
