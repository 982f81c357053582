"""Quoting and reading a document, and fetching its result."""

from typing import Final
from uuid import UUID

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from pagemeter.accounts.authentication import Caller
from pagemeter.api.http.auth import ACCOUNT, FREE_LEASE, LEASE
from pagemeter.api.http.negotiation import PDF, RESULT_TYPES, result_type
from pagemeter.api.http.parameters import Headers, Path, Query
from pagemeter.api.http.problems import CHARGE_ID_HEADER
from pagemeter.api.http.result_delivery import ResultDelivery
from pagemeter.api.http.routing import DOCUMENT, Routes, json_response
from pagemeter.api.http.uploads import read_document
from pagemeter.api.reading.purchases import (
    READ_ERRORS,
    QuoteHeaders,
    ReadHeaders,
    ReadQuery,
    SchemaForm,
    cancel_on_disconnect,
)
from pagemeter.api.reading.results import (
    PURCHASE_HEADERS,
    RESULT_HEADERS,
    VARY,
    chunks_response,
    pdf_response,
    receipt_headers,
    result_response,
    stream_pdf,
)
from pagemeter.api.services import Service
from pagemeter.datamodel.chunking import CHUNK_TOKENS_DEFAULT, CHUNK_TOKENS_MAX, CHUNK_TOKENS_MIN
from pagemeter.datamodel.responses import Chunks, Quote, Result
from pagemeter.errors import Code
from pagemeter.pipeline.admit import RequestParams
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage import artifacts, results
from pagemeter.storage.artifacts import Artifact

routes = Routes("Reading")

_FETCH_ERRORS: Final = (Code.REQUEST_IN_PROGRESS, Code.RESULT_GONE, Code.TOO_MANY_REQUESTS)


class ResultQuery(BaseModel, extra="forbid", frozen=True):
    page_markers: bool = Field(
        False, description="In `text/markdown`, write `<!-- page 3 -->` where each page begins."
    )


class OcrQuery(ResultQuery, ReadQuery, frozen=True):
    pass


class ChunksQuery(BaseModel, extra="forbid"):
    max_tokens: int = Field(
        CHUNK_TOKENS_DEFAULT,
        ge=CHUNK_TOKENS_MIN,
        le=CHUNK_TOKENS_MAX,
        description="The most in a chunk's `text`, by OpenAI's `cl100k_base`.",
    )


@routes.add(
    "POST",
    "/ocr",
    LEASE,
    upload=DOCUMENT,
    form=SchemaForm,
    response=Result,
    media_types=RESULT_TYPES,
    headers=PURCHASE_HEADERS,
    errors=[*READ_ERRORS, Code.NOT_ACCEPTABLE],
)
async def read(
    service: Service,
    context: RequestContext,
    *,
    request: Request,
    query: Query[OcrQuery],
    headers: Headers[ReadHeaders],
) -> Response:
    """Read a document, and pay for its pages."""
    media_type = result_type(request, offers_pdf=service.settings.has_word_boxes)
    options = query.options.including("pdf") if media_type == PDF else query.options
    upload = await read_document(request, context, service.settings, takes_schema=True)
    params = RequestParams(
        options,
        query.pages,
        **headers.model_dump(),
        schema=upload.schema,
        upload_name=upload.name,
        route="/ocr",
    )
    with cancel_on_disconnect(request, context, params.idempotency_key):
        stored = await service.pipeline.read(context, upload.data, params)
    if media_type != PDF:
        return await result_response(
            service, context.caller.scope, stored, media_type, query.page_markers
        )
    headers_sent = receipt_headers(stored) | VARY
    if not stored.pdf:
        return await pdf_response(service, context.caller.scope, stored.charge_id, headers_sent)
    response = stream_pdf(service, Artifact(stored.charge_id, len(stored.pdf)), headers_sent)
    return ResultDelivery(service, stored.charge_id, response, has_settled_it=True)


@routes.add(
    "POST",
    "/quote",
    FREE_LEASE,
    upload=DOCUMENT,
    form=SchemaForm,
    response=Quote,
    headers=[CHARGE_ID_HEADER],
)
async def quote(
    service: Service,
    context: RequestContext,
    *,
    request: Request,
    query: Query[ReadQuery],
    headers: Headers[QuoteHeaders],
) -> Response:
    """Count and price a document, for free. `Pagemeter-Charge-Id` shows that a key has paid."""
    upload = await read_document(request, context, service.settings, takes_schema=True)
    params = RequestParams(
        query.options, query.pages, password=headers.password, schema=upload.schema
    )
    with cancel_on_disconnect(request, context):
        response = json_response(await service.pipeline.quote(context, upload.data, params))
    if headers.idempotency_key:
        async with service.database.connect() as db:
            if charge_id := await results.charge_for_key(
                db, context.caller.scope, context.caller.key_id, headers.idempotency_key
            ):
                response.headers[CHARGE_ID_HEADER] = str(charge_id)
    return response


@routes.add(
    "GET",
    "/charges/{id}/result",
    ACCOUNT,
    response=Result,
    media_types=RESULT_TYPES,
    headers=RESULT_HEADERS,
    errors=[*_FETCH_ERRORS, Code.NOT_ACCEPTABLE],
)
async def get_result(
    service: Service, caller: Caller, *, request: Request, id: Path[UUID], query: Query[ResultQuery]
) -> Response:
    """A settled charge's result, for as long as it is kept."""
    if result_type(request) == PDF:
        async with service.database.connect() as db:
            has_pdf = await artifacts.find(db, id) is not None
        if has_pdf:
            return await pdf_response(service, caller.scope, id, VARY)
    async with service.database.connect() as db:
        stored = await results.get(db, caller.scope, id)
    media_type = result_type(request, offers_pdf=False)
    return await result_response(service, caller.scope, stored, media_type, query.page_markers)


@routes.add(
    "GET",
    "/charges/{id}/chunks",
    ACCOUNT,
    response=Chunks,
    headers=RESULT_HEADERS,
    errors=_FETCH_ERRORS,
)
async def get_chunks(
    service: Service, caller: Caller, *, id: Path[UUID], query: Query[ChunksQuery]
) -> Response:
    """A result in chunks for retrieval, each with its headings, pages and blocks. It is free."""
    async with service.database.connect() as db:
        stored = await results.get(db, caller.scope, id)
    return await chunks_response(service, caller.scope, stored, query.max_tokens)


@routes.add(
    "GET",
    "/charges/{id}/pdf",
    ACCOUNT,
    media_types=[PDF],
    headers=RESULT_HEADERS,
    errors=_FETCH_ERRORS,
)
async def get_pdf(service: Service, caller: Caller, *, id: Path[UUID]) -> Response:
    """The searchable PDF of a charge that asked for one, for as long as its result is kept."""
    return await pdf_response(service, caller.scope, id)


@routes.add(
    "DELETE", "/charges/{id}/result", ACCOUNT, status=204, errors=[Code.REQUEST_IN_PROGRESS]
)
async def delete_result(service: Service, caller: Caller, *, id: Path[UUID]) -> Response:
    """Delete a result and its PDF now. The charge stands."""
    async with service.database.connect() as db:
        await results.delete(db, caller.scope, id)
    return Response(status_code=204)
