"""Month end: statements, and the lists of charges and jobs."""

import asyncio
from collections.abc import Callable

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from pagemeter.accounts.authentication import Caller
from pagemeter.api.account.ledger_export import CSV
from pagemeter.api.http.auth import ACCOUNT
from pagemeter.api.http.negotiation import best_type
from pagemeter.api.http.parameters import Query
from pagemeter.api.http.routing import JSON, Routes, json_response
from pagemeter.api.services import Service
from pagemeter.billing import history, statements
from pagemeter.billing.history import ChargePage, ChargeQuery
from pagemeter.billing.statements import Month, Statement
from pagemeter.export.statements import Json, as_csv, statement_rows
from pagemeter.jobs import listing
from pagemeter.jobs.listing import JobPage, JobQuery

routes = Routes("Money")


@routes.add("GET", "/statement", ACCOUNT, response=Statement, media_types=[CSV])
async def get_statement(
    service: Service, caller: Caller, *, request: Request, query: Query[Month]
) -> Response:
    """A month's balances and totals, with its spending by key, by tag and by item."""
    async with service.database.snapshot() as db:
        statement = await statements.statement(db, caller.scope, caller.name, query)
    return await report_response(request, statement, statement_rows, f"statement-{query.month}")


@routes.add("GET", "/charges", ACCOUNT, response=ChargePage)
async def list_charges(
    service: Service, caller: Caller, *, query: Query[ChargeQuery]
) -> ChargePage:
    """The receipts of requests and jobs, newest first."""
    async with service.database.connect() as db:
        return await history.list_charges(db, caller.scope, query)


@routes.add("GET", "/jobs", ACCOUNT, response=JobPage)
async def list_jobs(service: Service, caller: Caller, *, query: Query[JobQuery]) -> JobPage:
    """Jobs, newest first, without their results."""
    async with service.database.transaction("REPEATABLE READ") as snapshot:
        return await listing.list_jobs(snapshot, caller.scope, query)


async def report_response(
    request: Request, report: BaseModel, to_rows: Callable[[Json], list[Json]], file_stem: str
) -> Response:
    if best_type(request, [JSON, CSV]) != CSV:
        return await asyncio.to_thread(json_response, report)
    table = await asyncio.to_thread(lambda: as_csv(to_rows(report.model_dump(mode="json"))))
    download = {"Content-Disposition": f'attachment; filename="{file_stem}.csv"'}
    return Response(table, 200, download, CSV)
