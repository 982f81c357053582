"""Reading a document in the background."""

from functools import partial
from typing import Final
from uuid import UUID

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from structlog.contextvars import bind_contextvars

from pagemeter.accounts.authentication import Caller
from pagemeter.api.http import json_stream
from pagemeter.api.http.auth import ACCOUNT, LEASE
from pagemeter.api.http.delivery import LongPoll
from pagemeter.api.http.parameters import Headers, Path, Query
from pagemeter.api.http.problems import CHARGE_ID_HEADER
from pagemeter.api.http.routing import DOCUMENT, JSON, Routes
from pagemeter.api.http.uploads import read_document
from pagemeter.api.reading.purchases import (
    CHARGE_ERRORS,
    ReadHeaders,
    ReadQuery,
    SchemaForm,
    cancel_on_disconnect,
)
from pagemeter.api.reading.rendering import Renderer
from pagemeter.api.reading.results import (
    PURCHASE_HEADERS,
    REPLAYED_HEADER,
    UNREAD_HEADER,
    result_json,
    unread_pages_header,
)
from pagemeter.api.services import Service
from pagemeter.datamodel.responses import Job
from pagemeter.db.scope import Scope
from pagemeter.errors import Code
from pagemeter.pipeline.admit import RequestParams
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage.results import StoredResult

routes = Routes("Jobs")

# Half of a proxy's usual timeout.
WAIT_SECONDS_MAX: Final = 30


class WaitQuery(BaseModel, extra="forbid"):
    wait: float = Field(
        0, ge=0, le=WAIT_SECONDS_MAX, description="Seconds to wait for an open job to end."
    )


@routes.add(
    "POST",
    "/jobs",
    LEASE,
    upload=DOCUMENT,
    form=SchemaForm,
    response=Job,
    status=202,
    headers=["Location", *PURCHASE_HEADERS],
    errors=CHARGE_ERRORS,
)
async def submit_job(
    service: Service,
    context: RequestContext,
    *,
    request: Request,
    query: Query[ReadQuery],
    headers: Headers[ReadHeaders],
) -> Response:
    """Pay for a document's pages, and have them read in the background."""
    upload = await read_document(request, context, service.settings, takes_schema=True)
    params = RequestParams(
        query.options,
        query.pages,
        **headers.model_dump(),
        schema=upload.schema,
        upload_name=upload.name,
        route="/jobs",
    )
    with cancel_on_disconnect(request, context, params.idempotency_key):
        job, result = await service.jobs.submit(context, upload.data, params)
    bind_contextvars(charge_id=str(job.id))
    replayed = REPLAYED_HEADER if job.id != context.id else {}
    sent = {"Location": f"/jobs/{job.id}", CHARGE_ID_HEADER: str(job.id), **replayed}
    return await _job_response(service, context.caller.scope, job, result, 202, sent)


@routes.add(
    "GET",
    "/jobs/{id}",
    ACCOUNT,
    response=Job,
    headers=[UNREAD_HEADER],
    errors=[Code.TOO_MANY_REQUESTS],
)
async def get_job(
    service: Service, caller: Caller, *, id: Path[UUID], query: Query[WaitQuery]
) -> Response:
    """A job's state and progress, and its result once it has settled."""

    async def respond() -> Response:
        return await _job_response(service, caller.scope, *await service.jobs.get(caller.scope, id))

    if query.wait:
        return LongPoll(partial(service.jobs.wait, caller.scope, id, query.wait), respond)
    return await respond()


@routes.add("DELETE", "/jobs/{id}", ACCOUNT, response=Job, errors=[Code.CONFLICT])
async def cancel_job(service: Service, caller: Caller, *, id: Path[UUID]) -> Job:
    """Cancel and refund a job that has not settled, and delete its file's name."""
    return await service.jobs.cancel(caller.scope, id)


async def _job_response(
    service: Service,
    scope: Scope,
    job: Job,
    stored: StoredResult | None,
    status: int = 200,
    headers: dict[str, str] | None = None,
) -> Response:
    if stored is None:
        return Response(job.model_dump_json(), status, headers, JSON)
    renderer = Renderer(service, scope, stored)
    chunks = json_stream.encode(job.model_dump(mode="json") | {"result": result_json(renderer)})
    headers = (headers or {}) | unread_pages_header(stored)
    return await renderer.response(chunks, JSON, headers, status)
