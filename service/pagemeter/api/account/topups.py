"""Top-ups, and the webhook through which Stripe reports their payments."""

from typing import Final
from uuid import UUID

from starlette.requests import Request
from starlette.responses import Response

from pagemeter.accounts.authentication import Caller
from pagemeter.api.http.auth import MEMBER, PUBLIC
from pagemeter.api.http.parameters import Body, Path, Query, validate
from pagemeter.api.http.routing import Routes
from pagemeter.api.http.uploads import read_small_body
from pagemeter.api.services import Service
from pagemeter.billing.payments import topups
from pagemeter.billing.payments.service import PaymentService, StripeEvent
from pagemeter.billing.payments.topups import Checkout, NewTopUp, TopUp, TopUpPage, TopUpQuery
from pagemeter.errors import Code, Problem
from pagemeter.settings import MIB

# A dispute's event carries its evidence, which may be 150,000 characters.
EVENT_BYTES_MAX: Final = MIB

routes = Routes("Money")


@routes.add(
    "POST",
    "/topups",
    MEMBER,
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


@routes.add("GET", "/topups", MEMBER, response=TopUpPage)
async def list_topups(service: Service, caller: Caller, *, query: Query[TopUpQuery]) -> TopUpPage:
    """The account's top-ups, newest first, each with any shortfall."""
    async with service.database.connect() as db:
        return await topups.read(db, caller.id, query)


@routes.add("GET", "/topups/{id}", MEMBER, response=TopUp)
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


def _payments(service: Service) -> PaymentService:
    if service.payments is None:
        raise Problem(Code.NOT_FOUND, "This server does not sell credits. Ask its operator.")
    return service.payments
