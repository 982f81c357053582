"""Responses that carry a stored result or its PDF, and their headers."""

from typing import Final
from uuid import UUID

from starlette.responses import Response, StreamingResponse
from structlog.contextvars import bind_contextvars

from pagemeter.api.http import json_stream
from pagemeter.api.http.negotiation import MARKDOWN, PDF, TEXT
from pagemeter.api.http.problems import CHARGE_ID_HEADER
from pagemeter.api.http.result_delivery import ResultDelivery
from pagemeter.api.http.routing import JSON
from pagemeter.api.reading.rendering import Renderer
from pagemeter.api.services import Service
from pagemeter.datamodel.responses import Result
from pagemeter.db.scope import Scope
from pagemeter.errors import Code, Problem
from pagemeter.export.formats import as_json, as_text
from pagemeter.storage import artifacts, results
from pagemeter.storage.artifacts import Artifact
from pagemeter.storage.results import StoredResult
from pagemeter.structure.chunks import ChunkWriter
from pagemeter.structure.joined_markdown import MarkdownWriter

# nginx allows 4 KB for all of a response's headers. This fits any 500 pages of the first 1,000.
UNREAD_HEADER_BYTES_MAX: Final = 2000
UNREAD_HEADER: Final = "Pagemeter-Unread-Pages"
REPLAYED_HEADER: Final = {"Idempotent-Replayed": "true"}
VARY: Final = {"Vary": "Accept"}

RESULT_HEADERS: Final = (CHARGE_ID_HEADER, UNREAD_HEADER)
PURCHASE_HEADERS: Final = (*RESULT_HEADERS, *REPLAYED_HEADER)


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


async def result_response(
    service: Service,
    scope: Scope,
    stored: StoredResult,
    media_type: str,
    page_markers: bool = False,
) -> Response:
    renderer = Renderer(service, scope, stored)
    if media_type == MARKDOWN:
        writer = MarkdownWriter(renderer.document.page_count, page_markers=page_markers)
        chunks = renderer.pages(writer)
    elif media_type == TEXT:
        chunks = renderer.pages(as_text, b"\f")
    else:
        chunks = json_stream.encode(result_json(renderer))
    return await renderer.response(chunks, media_type, receipt_headers(stored) | VARY)


async def chunks_response(
    service: Service, scope: Scope, stored: StoredResult, tokens_max: int
) -> Response:
    renderer = Renderer(service, scope, stored)
    writer = ChunkWriter(renderer.document.page_count, tokens_max)
    # Loading the tokenizer would stall the server, and stay in its memory.
    body = json_stream.encode({"chunks": renderer.array(writer.as_json, in_worker=True)})
    return await renderer.response(body, JSON, receipt_headers(stored))


def result_json(renderer: Renderer) -> dict[str, object]:
    document = renderer.document
    result = Result(
        id=renderer.charge_id,
        format=document.format,
        page_count=document.page_count,
        credits=document.paid_millicredits,
        refunded_credits=document.refunded_millicredits,
        lines=document.lines,
        balance=renderer.scope.visible_balance(document.balance_millicredits),
        extraction_error=document.extraction_error,
        pages=[],
    )
    head = result.model_dump(mode="json", exclude={"pages"})
    return head | extracted_json(renderer) | {"pages": renderer.array(as_json)}


def extracted_json(renderer: Renderer) -> dict[str, object]:
    extracted = renderer.document.extracted
    return {"extracted": extracted} if extracted else {}


async def pdf_response(
    service: Service, scope: Scope, charge_id: UUID, headers: dict[str, str] | None = None
) -> Response:
    async with service.database.connect() as db:
        artifact, unread_pages = await results.get_pdf(db, scope, charge_id)
    if artifact is None:
        raise Problem(Code.NOT_FOUND, "That charge has no PDF. Ask for one with `include=pdf`.")
    receipt = receipt_headers(StoredResult(charge_id, b"", unread_pages))
    response = stream_pdf(service, artifact, receipt | (headers or {}))
    return ResultDelivery(service, charge_id, response)


def stream_pdf(service: Service, artifact: Artifact, headers: dict[str, str]) -> Response:
    # An attachment, since the file is the caller's own and may hold scripts.
    download = {
        "Content-Disposition": f'attachment; filename="{artifact.charge_id}.pdf"',
        "Content-Length": str(artifact.size_bytes),
    }
    chunks = artifacts.stream(service.database, artifact)
    return StreamingResponse(chunks, 200, headers | download, PDF)
