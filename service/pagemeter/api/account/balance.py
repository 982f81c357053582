"""An account's own balance, ledger and charges."""

from decimal import Decimal
from typing import Final
from uuid import UUID

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from pagemeter.accounts import accounts, keys
from pagemeter.accounts.accounts import Shortfall, SuspendedForShortfall
from pagemeter.accounts.authentication import Caller
from pagemeter.accounts.key_models import Role
from pagemeter.api.account.ledger_export import CSV, ledger_response
from pagemeter.api.http.auth import ACCOUNT
from pagemeter.api.http.parameters import Path, Query
from pagemeter.api.http.routing import Routes
from pagemeter.api.services import Service
from pagemeter.billing import charges, grants, usage
from pagemeter.billing.charges import Receipt
from pagemeter.billing.grants import ExpiringCredits
from pagemeter.billing.ledger import LedgerPage, LedgerQuery
from pagemeter.billing.payments.modes import remaining_test_credits
from pagemeter.billing.usage import LocalPeriod, Usage
from pagemeter.credits import Millicredits
from pagemeter.datamodel.fields import optional
from pagemeter.settings import StripeMode

routes = Routes("Money")

# The other fields of `Balance` tell of the account's money.
_SHOWN_IF_RESTRICTED: Final = {
    *("account", "key_id", "role", "budget_left", "suspended"),
    *("price_per_page", "max_document_bytes", "offers_pdf"),
}


class Balance(BaseModel):
    account: str
    key_id: str = Field(description="The id of the key that asked.")
    role: Role
    balance: Millicredits | None = Field(description="Null for a restricted key.")
    budget_left: Millicredits | None = optional("What the key may still spend, if it has a limit.")
    price_per_page: Millicredits
    max_document_bytes: int
    offers_pdf: bool = Field(description="Whether this server can make searchable PDFs.")
    expiring: list[ExpiringCredits] = Field(description="Parts of the balance, soonest first.")
    shortfall: Shortfall | None
    suspended: bool
    suspended_for_shortfall: SuspendedForShortfall | None
    credit_price: Decimal | None = optional("What a credit costs, if this server sells them.")
    currency: str | None = optional("Of `credit_price`.")
    payment_mode: StripeMode | None = optional("In `test` mode, no real money is paid.")
    test_credits: Millicredits | None = optional(
        "In test mode, the part of the balance that expires once payments are live."
    )


@routes.add("GET", "/balance", ACCOUNT, response=Balance)
async def get_balance(service: Service, caller: Caller) -> Balance:
    """The balance, what is owed, what expires when, a page's price, and the largest document."""
    mode = service.settings.stripe_mode
    async with service.database.connect() as db:
        balance, expiring = await grants.balance(db, caller.id)
        test_credits = await remaining_test_credits(db, caller.id) if mode == "test" else None
        account = await accounts.get_by_id(db, caller.id)
        key = await keys.get(db, caller.key_id)
    whole = Balance(
        account=caller.name,
        key_id=key.id,
        role=caller.role,
        budget_left=key.budget_left,
        balance=balance,
        expiring=expiring,
        shortfall=account.shortfall,
        suspended=account.suspended,
        suspended_for_shortfall=account.suspended_for_shortfall,
        price_per_page=caller.price_millicredits,
        max_document_bytes=service.settings.max_document_bytes,
        credit_price=service.settings.stripe_credit_price,
        currency=service.settings.stripe_currency,
        payment_mode=mode,
        test_credits=test_credits,
        offers_pdf=service.settings.has_word_boxes,
    )
    if caller.role != "restricted":
        return whole
    hidden = dict.fromkeys(Balance.model_fields.keys() - _SHOWN_IF_RESTRICTED)
    return whole.model_copy(update=hidden | {"expiring": []})


@routes.add("GET", "/ledger", ACCOUNT, response=LedgerPage, media_types=[CSV])
async def get_ledger(
    service: Service, caller: Caller, *, request: Request, query: Query[LedgerQuery]
) -> LedgerPage | Response:
    """The ledger's entries, newest first. As CSV, all of them unless `limit` is given."""
    return await ledger_response(request, service.database, caller.scope, query)


@routes.add("GET", "/usage", ACCOUNT, response=Usage)
async def get_usage(service: Service, caller: Caller, *, query: Query[LocalPeriod]) -> Usage:
    """Pages, charges and refunds for each day, in UTC or in `time_zone`, and totals by item."""
    async with service.database.snapshot() as snapshot:
        return await usage.by_day(snapshot, caller.scope, query)


@routes.add("GET", "/charges/{id}", ACCOUNT, response=Receipt)
async def get_charge(service: Service, caller: Caller, *, id: Path[UUID]) -> Receipt:
    """A charge's receipt."""
    async with service.database.connect() as db:
        return await charges.get_receipt(db, caller.scope, id)
