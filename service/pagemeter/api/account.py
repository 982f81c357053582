"""An account's own balance, ledger and charges."""

from uuid import UUID

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from pagemeter.accounts.keys import Caller
from pagemeter.api.export import CSV, answer_with_ledger
from pagemeter.api.routing import Routes
from pagemeter.api.services import Service
from pagemeter.billing import charges, usage
from pagemeter.billing.charges import Receipt
from pagemeter.billing.ledger import LedgerPage, LedgerQuery
from pagemeter.billing.usage import Period, Usage
from pagemeter.credits import Millicredits

routes = Routes("Money")


class Balance(BaseModel):
    account: str
    balance: Millicredits
    price_per_page: Millicredits
    max_document_bytes: int


@routes.add("GET", "/balance", answer=Balance)
async def get_balance(service: Service, caller: Caller) -> Balance:
    """The balance, the price of a page, and the largest document that may be sent."""
    return Balance(
        account=caller.name,
        balance=caller.balance_millicredits,
        price_per_page=caller.price_millicredits,
        max_document_bytes=service.settings.max_document_bytes,
    )


@routes.add("GET", "/ledger", answer=LedgerPage, also=CSV)
async def get_ledger(
    request: Request, service: Service, caller: Caller, query: LedgerQuery
) -> LedgerPage | Response:
    """The ledger's entries, newest first. As CSV, all of them unless `limit` is given."""
    return await answer_with_ledger(request, service.database, caller.id, query)


@routes.add("GET", "/usage", answer=Usage)
async def get_usage(service: Service, caller: Caller, query: Period) -> Usage:
    """Pages, charges and refunds for each day, in UTC."""
    async with service.database.connect() as db:
        return await usage.by_day(db, caller.id, query)


@routes.add("GET", "/charges/{id}", answer=Receipt)
async def get_charge(service: Service, caller: Caller, id: UUID) -> Receipt:
    """A charge's receipt."""
    async with service.database.connect() as db:
        return await charges.get_receipt(db, caller.id, id)
