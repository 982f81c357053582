"""POST /v1/ocr."""

from uuid import UUID

from starlette.requests import Request
from starlette.responses import Response

from pagemeter.api.http import json_stream
from pagemeter.api.http.auth import LEASE
from pagemeter.api.http.parameters import Headers, Query
from pagemeter.api.http.routing import JSON, Routes
from pagemeter.api.http.uploads import Upload, read_base64_body, too_large
from pagemeter.api.mistral import schemas
from pagemeter.api.mistral.files import parse_signed_url
from pagemeter.api.mistral.pages import PageWriter
from pagemeter.api.reading.purchases import (
    READ_ERRORS,
    ReadHeaders,
    cancel_on_disconnect,
)
from pagemeter.api.reading.rendering import Renderer
from pagemeter.api.reading.results import (
    PURCHASE_HEADERS,
    extracted_json,
    receipt_headers,
)
from pagemeter.api.services import Service
from pagemeter.datamodel.options import QueryOptions
from pagemeter.db.engine import BULK_SECONDS
from pagemeter.errors import Code
from pagemeter.pipeline.admit import RequestParams
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage import files

routes = Routes("Mistral's API")


@routes.add(
    "POST",
    "/v1/ocr",
    LEASE,
    upload=schemas.OcrRequest,
    response=schemas.OcrResponse,
    headers=PURCHASE_HEADERS,
    errors=[*READ_ERRORS, Code.NOT_FOUND],
)
async def mistral_ocr(
    service: Service,
    context: RequestContext,
    *,
    request: Request,
    query: Query[QueryOptions],
    headers: Headers[ReadHeaders],
) -> Response:
    """Read a document, and pay for its pages."""
    settings, pipeline = service.settings, service.pipeline
    parsed = await service.inspector.run(
        schemas.parse_request, await read_base64_body(request, context, settings)
    )
    upload = await _document(service, context, parsed.source)
    data = upload.data
    if len(data) > settings.max_document_bytes:
        raise too_large(settings)
    shape = parsed.options.shape
    needs_words = shape.confidence_scores_granularity in ("word", "block")
    if query.model is None and parsed.options.model in pipeline.admission.rereader.prices:
        query = query.model_copy(update={"model": parsed.options.model})
    params = RequestParams(
        query.options.including("words") if needs_words else query.options,
        parsed.options.pages,
        **headers.model_dump(),
        schema=parsed.options.schema,
        upload_name=parsed.document_name or upload.name,
        first_page=0,
        route="/v1/ocr",
        waits_for_key=True,  # Mistral's SDK does not retry a 409.
        mistral_options=shape,
    )
    with cancel_on_disconnect(request, context, params.idempotency_key):
        stored = await pipeline.read(context, data, params)
    renderer = Renderer(service, context.caller.scope, stored)
    document = renderer.document
    paid_pages = document.page_count - len(stored.unread_pages)
    answer = schemas.OcrResponse(
        model=document.model or parsed.options.model,
        pages=[],
        usage_info=schemas.UsageInfo(pages_processed=paid_pages, doc_size_bytes=len(data)),
        charge_id=stored.charge_id,
        credits=document.paid_millicredits,
        refunded_credits=document.refunded_millicredits,
        extraction_error=document.extraction_error,
    )
    if schema := parsed.options.schema:
        answer.document_annotation = await pipeline.admission.extractor.parseable_values(
            schema, bytes(document.extracted), document.page_count
        )
    pages = renderer.array(PageWriter(shape).as_json)
    chunks = json_stream.encode(
        answer.model_dump(mode="json") | {"pages": pages} | extracted_json(renderer)
    )
    return await renderer.response(chunks, JSON, receipt_headers(stored))


async def _document(
    service: Service, context: RequestContext, source: bytes | UUID | str
) -> Upload:
    if isinstance(source, bytes):
        return Upload(source)
    async with service.database.connect(BULK_SECONDS) as db:
        if isinstance(source, str):
            file_id, signed = parse_signed_url(source)
            source = (await files.get_signed(db, file_id, signed.until, signed.signature)).id
        file = await files.get(db, context.caller.scope, source)
        context.buffered.add(file.size_bytes)
        return Upload(await files.read(db, file), file.name)
