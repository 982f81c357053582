"""Any account's statements, receipts and refunds, for an admin key."""

from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints
from starlette.requests import Request
from starlette.responses import Response

from pagemeter.accounts import accounts
from pagemeter.api.account.ledger_export import CSV
from pagemeter.api.account.statements import report_response
from pagemeter.api.http.auth import ADMIN
from pagemeter.api.http.parameters import Body, Path, Query
from pagemeter.api.http.routing import Routes, json_response
from pagemeter.api.services import Service
from pagemeter.billing import history, refunds, statements, support
from pagemeter.billing.history import ChargePage, ChargeQuery
from pagemeter.billing.ledger import Entry
from pagemeter.billing.refunds import Reason, RefundPage, RefundQuery, RefundRates
from pagemeter.billing.statements import Month, MonthlyUsage, Statement, UsageQuery
from pagemeter.billing.support import AdminReceipt, AdminReceipts, ChargeSearch, CreditBack
from pagemeter.billing.usage import Period
from pagemeter.db.scope import Scope
from pagemeter.errors import Code
from pagemeter.export.statements import statement_rows, usage_rows

routes = Routes("Admin")

# A name, or an erased account's `erased:ID`.
AnyName = Annotated[str, StringConstraints(pattern=r"^\w[\w.@+:-]*$", max_length=100)]


@routes.add("GET", "/admin/usage", ADMIN, response=MonthlyUsage, media_types=[CSV])
async def get_monthly_usage(
    service: Service, *, request: Request, query: Query[UsageQuery]
) -> Response:
    """A month's totals for every account, erased ones included, and what each model cost."""
    async with service.database.snapshot() as db:
        usage = await statements.monthly_usage(db, query)
    return await report_response(request, usage, usage_rows, f"usage-{query.month}")


@routes.add("GET", "/admin/accounts/{name}/statement", ADMIN, response=Statement, media_types=[CSV])
async def get_account_statement(
    service: Service, *, request: Request, name: Path[AnyName], query: Query[Month]
) -> Response:
    """An account's statement, as `/statement` gives it."""
    async with service.database.snapshot() as db:
        account = await accounts.get(db, name, include_erased=True)
        statement = await statements.statement(db, Scope(account.id), name, query)
    return await report_response(request, statement, statement_rows, f"statement-{query.month}")


@routes.add("GET", "/admin/accounts/{name}/charges", ADMIN, response=ChargePage)
async def list_account_charges(
    service: Service, *, name: Path[AnyName], query: Query[ChargeQuery]
) -> ChargePage:
    """An account's receipts, as `/charges` gives them."""
    async with service.database.connect() as db:
        account = await accounts.get(db, name, include_erased=True)
        return await history.list_charges(db, Scope(account.id), query)


@routes.add("GET", "/admin/charges", ADMIN, response=AdminReceipts)
async def find_charges(service: Service, *, query: Query[ChargeSearch]) -> AdminReceipts:
    """Find any account's receipt by the start of its id."""
    async with service.database.connect() as db:
        return AdminReceipts(charges=await support.find_receipts(db, query.id))


@routes.add("GET", "/admin/charges/{id}", ADMIN, response=AdminReceipt)
async def get_any_charge(service: Service, *, id: Path[UUID]) -> AdminReceipt:
    """Any account's receipt. An admin cannot read its result."""
    async with service.database.connect() as db:
        return await support.get_receipt(db, id)


@routes.add(
    "POST",
    "/admin/charges/{id}/credit",
    ADMIN,
    response=Entry,
    status=201,
    replay_status=200,
    errors=[Code.CONFLICT],
)
async def credit_charge(service: Service, *, id: Path[UUID], body: Body[CreditBack]) -> Response:
    """Credit a settled charge back, as an adjustment. A repeat gives the same entry, with 200."""
    async with service.database.transaction() as tx:
        entry, is_new = await support.credit_back(tx, id, body)
    return json_response(entry, 201 if is_new else 200)


@routes.add("GET", "/admin/refunds", ADMIN, response=RefundRates)
async def get_refund_rates(service: Service, *, query: Query[Period]) -> RefundRates:
    """Refunds by reason, over all accounts."""
    async with service.database.connect() as db:
        return await refunds.rates(db, query)


@routes.add("GET", "/admin/refunds/{reason}", ADMIN, response=RefundPage)
async def list_refunds(
    service: Service, *, reason: Path[Reason], query: Query[RefundQuery]
) -> RefundPage:
    """The refunds that have one reason, over all accounts, newest first."""
    async with service.database.connect() as db:
        return await refunds.read(db, reason, query)
