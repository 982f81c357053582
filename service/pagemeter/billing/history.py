"""Lists an account's charges, newest first."""

from typing import Final, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, literal, select, tuple_

from pagemeter.accounts.key_models import KeyId
from pagemeter.billing.charges import RECEIPTS, Receipt, receipt_from
from pagemeter.datamodel.inputs import Label
from pagemeter.db import Connection
from pagemeter.db.scope import Scope
from pagemeter.db.tables import charges
from pagemeter.errors import Code, Problem

# A page of receipts stays under a megabyte.
CHARGES_MAX: Final = 1000

State = Literal["open", "settled", "refunded"]


class Filters(BaseModel, extra="forbid"):
    key: KeyId | None = Field(None, description="The id of the key that made it.")
    tag: Label | None = Field(None, description="Its `Pagemeter-Tag`, exactly.")
    limit: int = Field(100, ge=1, le=CHARGES_MAX)
    cursor: UUID | None = Field(None, description="The `next` of the page before.")


class ChargeQuery(Filters):
    state: State | None = None


class ChargePage(BaseModel):
    charges: list[Receipt]
    next: UUID | None = Field(description="The `cursor` for older ones, or null at the end.")


def in_state(state: str) -> ColumnElement[bool]:
    # A prepared statement can use a partial index only if the value is in its text.
    return charges.c.state == literal(state, literal_execute=True)


async def list_charges(db: Connection, scope: Scope, query: ChargeQuery) -> ChargePage:
    return await find(db, scope, query, *([in_state(query.state)] if query.state else []))


async def find(
    db: Connection, scope: Scope, filters: Filters, *conditions: ColumnElement[bool]
) -> ChargePage:
    is_own = scope.covers(charges)
    order = charges.c.created_at, charges.c.id
    found = RECEIPTS.where(is_own, *conditions)
    if filters.key:
        found = found.where(charges.c.key_id == filters.key)
    if filters.tag:
        found = found.where(charges.c.tag == filters.tag)
    if filters.cursor:
        position = select(*order).where(is_own, charges.c.id == filters.cursor)
        if (last := (await db.execute(position)).one_or_none()) is None:
            raise Problem(
                Code.INVALID_REQUEST, "cursor: give the id that the page before ended with"
            )
        found = found.where(tuple_(*order) < tuple(last))
    newest = found.order_by(*(column.desc() for column in order)).limit(filters.limit + 1)
    rows = (await db.execute(newest)).all()
    page = [receipt_from(row._mapping) for row in rows[: filters.limit]]
    return ChargePage(charges=page, next=page[-1].id if len(rows) > filters.limit else None)
