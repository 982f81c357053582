"""Top-ups, and the webhook through which Stripe reports their payments."""

from typing import Final
from uuid import UUID

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from pagemeter.accounts import accounts
from pagemeter.accounts.accounts import Name
from pagemeter.accounts.keys import Caller
from pagemeter.api.auth import ACCOUNT, ADMIN, PUBLIC
from pagemeter.api.parameters import Body, Path, Query, validate
from pagemeter.api.routing import Routes
from pagemeter.api.services import Service
from pagemeter.api.uploads import read_small_body
from pagemeter.billing.payments import reconcile, topups
from pagemeter.billing.payments.service import PaymentService, StripeEvent
from pagemeter.billing.payments.topups import Checkout, NewTopUp, TopUp, TopUpPage, TopUpQuery
from pagemeter.errors import Code, Problem
from pagemeter.settings import MIB, StripeMode

# A dispute's event carries its evidence, which may be 150,000 characters.
EVENT_BYTES_MAX: Final = MIB

routes = Routes("Money")
admin_routes = Routes("Admin")


class AdminTopUpQuery(TopUpQuery):
    account: Name | None = None


class AdminTopUpPage(TopUpPage):
    payment_mode: StripeMode | None = Field(description="This server's. Null if top-ups are off.")


@routes.add(
    "POST",
    "/topups",
    ACCOUNT,
    response=Checkout,
    status=201,
    errors=[Code.NOT_FOUND, Code.ACCOUNT_SUSPENDED, Code.TOO_MANY_REQUESTS],
)
async def create_topup(
    service: Service, caller: Caller, *, request: Request, body: Body[NewTopUp]
) -> Checkout:
    """Start a purchase of credits. They are added once the customer has paid at `url`."""
    return_url = service.settings.stripe_return_url or f"{request.base_url}#billing"
    return await _payments(service).start(caller.id, body.credits, str(return_url))


@routes.add("GET", "/topups", ACCOUNT, response=TopUpPage)
async def list_topups(service: Service, caller: Caller, *, query: Query[TopUpQuery]) -> TopUpPage:
    """The account's top-ups, newest first, each with any shortfall."""
    async with service.database.connect() as db:
        return await topups.read(db, caller.id, query)


@routes.add("GET", "/topups/{id}", ACCOUNT, response=TopUp)
async def get_topup(service: Service, caller: Caller, *, id: Path[UUID]) -> TopUp:
    """A top-up's state."""
    async with service.database.connect() as db:
        return await topups.get(db, id, caller.id)


@routes.add("POST", "/webhooks/stripe", PUBLIC, upload=StripeEvent, status=204)
async def receive_stripe_event(service: Service, *, request: Request) -> Response:
    """For Stripe, which signs each event in `Stripe-Signature`."""
    payments = _payments(service)
    body = await read_small_body(request, service.settings, EVENT_BYTES_MAX)
    payments.gateway.verify(body, request.headers.get("stripe-signature"))
    await payments.handle(validate(StripeEvent, body))
    return Response(status_code=204)


@admin_routes.add("GET", "/admin/topups", ADMIN, response=AdminTopUpPage)
async def list_all_topups(service: Service, *, query: Query[AdminTopUpQuery]) -> AdminTopUpPage:
    """The top-ups of every account, or of one, newest first."""
    async with service.database.connect() as db:
        account_id = (await accounts.get(db, query.account)).id if query.account else None
        page = await topups.read(db, account_id, query)
    return AdminTopUpPage(**dict(page), payment_mode=service.settings.stripe_mode)


@admin_routes.add("POST", "/admin/topups/{id}/waive", ADMIN, response=TopUp, errors=[Code.CONFLICT])
async def waive_shortfall(service: Service, *, id: Path[UUID]) -> TopUp:
    """Write off a top-up's shortfall."""
    async with service.database.transaction() as tx:
        return await reconcile.waive(tx, id)


def _payments(service: Service) -> PaymentService:
    if service.payments is None:
        raise Problem(Code.NOT_FOUND, "This server does not sell credits. Ask its operator.")
    return service.payments
