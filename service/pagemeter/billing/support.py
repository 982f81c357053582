"""What an operator does about a disputed charge: reads its receipt, and credits it back."""

from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import select

from pagemeter.billing import ledger
from pagemeter.billing.charges import RECEIPTS, Receipt, receipt_from
from pagemeter.billing.ledger import Credit, Entry, LedgerQuery
from pagemeter.credits import Millicredits
from pagemeter.datamodel.inputs import Label
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, charges, ledger_entries
from pagemeter.errors import Code, Problem


class AdminReceipt(Receipt):
    account_id: int = Field(exclude=True)
    account: str
    credited_back: Millicredits = Field(description="Given back by an admin, after it settled.")


class CreditBack(BaseModel, extra="forbid"):
    reason: Label | None = Field(None, description="A note for the ledger, which the account sees.")


async def get_receipt(db: Connection, charge_id: UUID) -> AdminReceipt:
    credited = select(ledger_entries.c.amount_millicredits).where(
        ledger_entries.c.charge_id == charge_id, ledger_entries.c.kind == "adjustment"
    )
    query = (
        RECEIPTS.add_columns(accounts.c.name, credited.scalar_subquery().label("credited"))
        .join(accounts, accounts.c.id == charges.c.account_id)
        .where(charges.c.id == charge_id)
    )
    if (row := (await db.execute(query)).one_or_none()) is None:
        raise Problem(Code.NOT_FOUND, "No charge has that id.")
    return AdminReceipt(
        **vars(receipt_from(row)),
        account_id=row.account_id,
        account=row.name,
        credited_back=row.credited or 0,
    )


async def credit_back(tx: Connection, charge_id: UUID, request: CreditBack) -> tuple[Entry, bool]:
    """Give back what was paid, and return the entry with True. A repeat gives it with False."""
    receipt = await get_receipt(tx, charge_id)
    if receipt.state != "settled":
        detail = f"The charge is {receipt.state}. Only a settled charge can be credited back."
        raise Problem(Code.CONFLICT, detail)
    if not receipt.credits:
        raise Problem(Code.CONFLICT, "The charge cost nothing.")
    owner = select(accounts.c.id).where(accounts.c.id == receipt.account_id)
    await tx.execute(owner.with_for_update(key_share=True))
    earlier = LedgerQuery.model_validate({"kind": "adjustment", "charge_id": charge_id})
    if entries := (await ledger.read(tx, receipt.account_id, earlier)).entries:
        return entries[0], False
    credit = Credit.model_construct(
        amount=receipt.credits, kind="adjustment", reason=request.reason
    )
    return await ledger.post(tx, receipt.account_id, credit, charge_id=charge_id)
