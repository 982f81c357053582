"""Quoting and reading a document."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Final
from uuid import UUID

from pydantic import BaseModel, Field, field_validator
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from structlog.contextvars import bind_contextvars

from pagemeter.accounts.keys import Caller
from pagemeter.api.auth import ACCOUNT, FREE_LEASE, LEASE
from pagemeter.api.negotiation import PDF, RESULT_TYPES, result_type, write_result
from pagemeter.api.parameters import Headers, Path, Query
from pagemeter.api.problems import CHARGE_ID_HEADER
from pagemeter.api.routing import DOCUMENT, Routes, json_response
from pagemeter.api.services import Service
from pagemeter.api.uploads import read_document
from pagemeter.credits import Amount
from pagemeter.datamodel.fields import matching
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.responses import Quote, Result
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.admit import RequestParams
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage import artifacts, results
from pagemeter.storage.artifacts import Artifact
from pagemeter.storage.results import StoredResult

routes = Routes("Reading")

# nginx allows 4 KB for all of a response's headers. This fits any 500 pages of the first 1,000.
UNREAD_HEADER_BYTES_MAX: Final = 2000
UNREAD_HEADER: Final = "Pagemeter-Unread-Pages"
REPLAYED_HEADER: Final = {"Idempotent-Replayed": "true"}
_VARY: Final = {"Vary": "Accept"}

RESULT_HEADERS: Final = (CHARGE_ID_HEADER, UNREAD_HEADER)
PURCHASE_HEADERS: Final = (*RESULT_HEADERS, *REPLAYED_HEADER)
CHARGE_ERRORS: Final = (
    Code.INSUFFICIENT_CREDITS,
    Code.PRICE_ABOVE_CAP,
    Code.KEY_BUDGET_EXCEEDED,
    Code.IDEMPOTENCY_KEY_REUSED,
    Code.REQUEST_IN_PROGRESS,
    Code.RESULT_GONE,
    Code.STORAGE_FULL,
)
READ_ERRORS: Final = (
    *CHARGE_ERRORS,
    Code.ILLEGIBLE_DOCUMENT,
    Code.PROVIDER_FAILED,
    Code.PROVIDER_TIMEOUT,
)
_FETCH_ERRORS: Final = (Code.REQUEST_IN_PROGRESS, Code.RESULT_GONE, Code.TOO_MANY_REQUESTS)

IdempotencyKey = Annotated[str, matching(r"^[ -~]{1,255}$", "write 1 to 255 ASCII characters")]
Tag = Annotated[str, matching(r"^[ -~]{1,200}$", "write 1 to 200 ASCII characters")]


class ReadQuery(OcrOptions, frozen=True):
    pages: str | None = Field(None, description="From 1, as in `1-3,7`. Only these are charged.")

    @property
    def options(self) -> OcrOptions:
        return OcrOptions(**self.model_dump(exclude={"pages"}))


class QuoteHeaders(BaseModel):
    idempotency_key: IdempotencyKey | None = Field(
        None,
        alias="Idempotency-Key",
        description="A repeat with the same key gets the same result, and pays nothing.",
    )

    @field_validator("idempotency_key", mode="before")
    @classmethod
    def _unquote(cls, key: str) -> str:
        """The IETF draft sends the key as a structured field's string. Most clients do not."""
        quoted = re.fullmatch(r'"((?:[^"\\]|\\["\\])*)"', key)
        return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else key


class ReadHeaders(QuoteHeaders):
    cap_millicredits: Amount | None = Field(
        None, alias="Max-Credits", description="Refuse, for free, if the price is higher."
    )
    tag: Tag | None = Field(
        None,
        alias="Pagemeter-Tag",
        description="Your own label for the charge, such as a project or a customer.",
    )


@routes.add(
    "POST",
    "/ocr",
    LEASE,
    upload=DOCUMENT,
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
    query: Query[ReadQuery],
    headers: Headers[ReadHeaders],
) -> Response:
    """Read a document, and pay for its pages."""
    media_type = result_type(request, offers_pdf=service.settings.offers_pdf)
    options = query.options.including("pdf") if media_type == PDF else query.options
    data = await read_document(request, context, service.settings)
    params = RequestParams(options, query.pages, **headers.model_dump(), route="/ocr")
    with cancel_on_disconnect(request, context, params):
        stored = await service.pipeline.read(context, data, params)
    if media_type == PDF:
        headers_sent = receipt_headers(stored) | _VARY
        if stored.pdf:
            artifact = Artifact(stored.charge_id, len(stored.pdf))
            return _stream_pdf(service, artifact, headers_sent)
        return await pdf_response(service, context.caller.id, stored.charge_id, headers_sent)
    return await result_response(stored, media_type)


@routes.add(
    "POST", "/quote", FREE_LEASE, upload=DOCUMENT, response=Quote, headers=[CHARGE_ID_HEADER]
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
    data = await read_document(request, context, service.settings)
    params = RequestParams(query.options, query.pages)
    with cancel_on_disconnect(request, context, params):
        response = json_response(await service.pipeline.quote(context, data, params))
    if headers.idempotency_key:
        async with service.database.connect() as db:
            if charge_id := await results.charge_for_key(
                db, context.caller.id, headers.idempotency_key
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
    service: Service, caller: Caller, *, request: Request, id: Path[UUID]
) -> Response:
    """A settled charge's result, for as long as it is kept."""
    if result_type(request) == PDF:
        async with service.database.connect() as db:
            has_pdf = await artifacts.find(db, id) is not None
        if has_pdf:
            return await pdf_response(service, caller.id, id, _VARY)
    async with service.database.connect() as db:
        stored = await results.get(db, caller.id, id)
    return await result_response(stored, result_type(request, offers_pdf=False))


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
    return await pdf_response(service, caller.id, id)


@routes.add(
    "DELETE", "/charges/{id}/result", ACCOUNT, status=204, errors=[Code.REQUEST_IN_PROGRESS]
)
async def delete_result(service: Service, caller: Caller, *, id: Path[UUID]) -> Response:
    """Delete a result and its PDF now. The charge stands."""
    async with service.database.connect() as db:
        await results.delete(db, caller.id, id)
    return Response(status_code=204)


@contextmanager
def cancel_on_disconnect(
    request: Request, context: RequestContext, params: RequestParams
) -> Iterator[None]:
    """Refund a client that disconnects, unless it can fetch the result by idempotency key."""

    async def watch() -> None:
        await request.receive()  # After the body, only the disconnection is left to come.
        context.is_disconnected = True
        if params.idempotency_key is None:
            context.interrupt(Problem(Code.CANCELLED, cause="the client hung up"))

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        watcher.cancel()


def receipt_headers(stored: StoredResult) -> dict[str, str]:
    bind_contextvars(charge_id=str(stored.charge_id))
    replayed = REPLAYED_HEADER if stored.replayed else {}
    return {CHARGE_ID_HEADER: str(stored.charge_id), **replayed, **unread_pages_header(stored)}


def unread_pages_header(stored: StoredResult) -> dict[str, str]:
    """A list that is too long ends in `...`. The receipt always has all of it."""
    listed = ",".join(map(str, stored.unread_pages))
    if len(listed) > UNREAD_HEADER_BYTES_MAX:
        listed = listed[: UNREAD_HEADER_BYTES_MAX - len("...")].rpartition(",")[0] + ",..."
    return {UNREAD_HEADER: listed} if listed else {}


async def result_response(stored: StoredResult, media_type: str) -> Response:
    body = await write_result(stored.result, media_type)
    return Response(body, 200, receipt_headers(stored) | _VARY, media_type)


async def pdf_response(
    service: Service, account_id: int, charge_id: UUID, headers: dict[str, str] | None = None
) -> Response:
    async with service.database.connect() as db:
        artifact, unread_pages = await results.get_pdf(db, account_id, charge_id)
    if artifact is None:
        raise Problem(Code.NOT_FOUND, "That charge has no PDF. Ask for one with `include=pdf`.")
    receipt = receipt_headers(StoredResult(charge_id, b"", unread_pages))
    return _stream_pdf(service, artifact, receipt | (headers or {}))


def _stream_pdf(service: Service, artifact: Artifact, headers: dict[str, str]) -> Response:
    # An attachment, since the file is the caller's own and may hold scripts.
    download = {
        "Content-Disposition": f'attachment; filename="{artifact.charge_id}.pdf"',
        "Content-Length": str(artifact.size_bytes),
    }
    chunks = artifacts.stream(service.database, artifact)
    return StreamingResponse(chunks, 200, headers | download, PDF)
