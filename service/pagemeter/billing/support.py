"""What an operator does about a disputed charge: reads its receipt, and credits it back."""

from typing import Final
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import select

from pagemeter.accounts.accounts import lock_account
from pagemeter.billing import ledger, margins
from pagemeter.billing.charges import RECEIPTS, Receipt, receipt_from
from pagemeter.billing.ledger import Credit, Entry, LedgerQuery
from pagemeter.billing.margins import ModelCost
from pagemeter.credits import Dollars, Millicredits
from pagemeter.datamodel.inputs import ChargePrefix, Label, id_range
from pagemeter.db import Connection
from pagemeter.db.scope import Scope
from pagemeter.db.tables import accounts, charges, ledger_entries
from pagemeter.errors import Code, Problem

# The eight digits that a ledger shows rarely fit more than one charge.
MATCHES_MAX: Final = 25


class AdminReceipt(Receipt):
    account_id: int = Field(exclude=True)
    account: str
    credited_back: Millicredits = Field(description="Given back by an admin, after it settled.")
    cost_usd: Dollars = Field(description="What its calls to models cost, even if it was refunded.")
    by_model: list[ModelCost]


class CreditBack(BaseModel, extra="forbid"):
    reason: Label | None = Field(None, description="A note for the ledger, which the account sees.")


class ChargeSearch(BaseModel, extra="forbid"):
    id: ChargePrefix = Field(description="A charge's id, or the start of it.")


class AdminReceipts(BaseModel):
    charges: list[AdminReceipt] = Field(description=f"The first {MATCHES_MAX}, by id.")


async def find_receipts(db: Connection, prefix: ChargePrefix) -> list[AdminReceipt]:
    credited = select(ledger_entries.c.amount_millicredits).where(
        ledger_entries.c.charge_id == charges.c.id, ledger_entries.c.kind == "adjustment"
    )
    query = (
        RECEIPTS.add_columns(accounts.c.name, credited.scalar_subquery().label("credited"))
        .join(accounts, accounts.c.id == charges.c.account_id)
        .where(charges.c.id.between(*id_range(prefix)))
    )
    rows = (await db.execute(query.order_by(charges.c.id).limit(MATCHES_MAX))).all()
    costs = await margins.costs_by_charge(db, [row.id for row in rows])
    return [
        AdminReceipt(
            **vars(receipt_from(row._mapping)),
            account_id=row.account_id,
            account=row.name,
            credited_back=row.credited or 0,
            cost_usd=margins.total_usd(costs[row.id]),
            by_model=costs[row.id],
        )
        for row in rows
    ]


async def get_receipt(db: Connection, charge_id: UUID) -> AdminReceipt:
    if not (found := await find_receipts(db, charge_id.hex)):
        raise Problem(Code.NOT_FOUND, "No charge has that id.")
    return found[0]


async def credit_back(tx: Connection, charge_id: UUID, request: CreditBack) -> tuple[Entry, bool]:
    """Give back what was paid, and return the entry with True. A repeat gives it with False."""
    receipt = await get_receipt(tx, charge_id)
    if receipt.state != "settled":
        detail = f"The charge is {receipt.state}. Only a settled charge can be credited back."
        raise Problem(Code.CONFLICT, detail)
    if not receipt.credits:
        raise Problem(Code.CONFLICT, "The charge cost nothing.")
    await lock_account(tx, receipt.account_id)
    earlier = LedgerQuery.model_validate({"kind": "adjustment", "charge_id": charge_id.hex})
    if entries := (await ledger.read(tx, Scope(receipt.account_id), earlier)).entries:
        return entries[0], False
    credit = Credit.model_construct(
        amount=receipt.credits, kind="adjustment", reason=request.reason
    )
    return await ledger.post(tx, receipt.account_id, credit, charge_id=charge_id)
