"""Every account's top-ups, for an admin key."""

from uuid import UUID

from pydantic import Field

from pagemeter.accounts import accounts
from pagemeter.accounts.accounts import Name
from pagemeter.api.http.auth import ADMIN
from pagemeter.api.http.parameters import Path, Query
from pagemeter.api.http.routing import Routes
from pagemeter.api.services import Service
from pagemeter.billing.payments import reconcile, topups
from pagemeter.billing.payments.topups import TopUp, TopUpPage, TopUpQuery
from pagemeter.errors import Code
from pagemeter.settings import StripeMode

routes = Routes("Admin")


class AdminTopUpQuery(TopUpQuery):
    account: Name | None = None


class AdminTopUpPage(TopUpPage):
    payment_mode: StripeMode | None = Field(description="This server's. Null if top-ups are off.")


@routes.add("GET", "/admin/topups", ADMIN, response=AdminTopUpPage)
async def list_all_topups(service: Service, *, query: Query[AdminTopUpQuery]) -> AdminTopUpPage:
    """The top-ups of every account, or of one, newest first."""
    async with service.database.connect() as db:
        account_id = (await accounts.get(db, query.account)).id if query.account else None
        page = await topups.read(db, account_id, query)
    return AdminTopUpPage(**dict(page), payment_mode=service.settings.stripe_mode)


@routes.add("POST", "/admin/topups/{id}/waive", ADMIN, response=TopUp, errors=[Code.CONFLICT])
async def waive_shortfall(service: Service, *, id: Path[UUID]) -> TopUp:
    """Write off a top-up's shortfall."""
    async with service.database.transaction() as tx:
        return await reconcile.waive(tx, id)
