"""An account's own balance, ledger and charges."""

from uuid import UUID

from pydantic import BaseModel

from pagemeter.api.routing import Routes
from pagemeter.billing import charges, ledger
from pagemeter.billing.charges import Receipt
from pagemeter.billing.keys import Caller
from pagemeter.billing.ledger import LedgerPage, LedgerQuery
from pagemeter.credits import Millicredits
from pagemeter.service import Service

routes = Routes()


class Balance(BaseModel):
    account: str
    balance: Millicredits
    price_per_page: Millicredits


@routes.add("GET", "/balance", answer=Balance)
async def get_balance(caller: Caller) -> Balance:
    """The balance, and the price of a page."""
    return Balance(
        account=caller.name,
        balance=caller.balance_millicredits,
        price_per_page=caller.price_millicredits,
    )


@routes.add("GET", "/ledger", answer=LedgerPage)
async def get_ledger(service: Service, caller: Caller, query: LedgerQuery) -> LedgerPage:
    """The ledger's entries, newest first."""
    async with service.database.connect() as db:
        return await ledger.read(db, caller.id, query)


@routes.add("GET", "/charges/{id}", answer=Receipt)
async def get_charge(service: Service, caller: Caller, id: UUID) -> Receipt:
    """A charge's receipt."""
    async with service.database.connect() as db:
        return await charges.get(db, caller.id, id)
