"""POST /v1/ocr."""

import asyncio
from uuid import UUID

from starlette.requests import Request
from starlette.responses import Response

from pagemeter.api.mistral import wire
from pagemeter.api.mistral.files import read_signed_url
from pagemeter.api.reading import ReadHeaders, receipt_headers, while_wanted
from pagemeter.api.routing import JSON, Routes
from pagemeter.api.services import Service
from pagemeter.api.uploads import ENVELOPE_BYTES_MAX, read_body, too_large
from pagemeter.datamodel.options import OcrOptions
from pagemeter.db.engine import BULK_SECONDS
from pagemeter.pipeline.admit import RequestParams
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage import files

routes = Routes("Mistral's API")


@routes.add("POST", "/v1/ocr", takes=wire.OcrRequest, answer=wire.OcrResponse)
async def mistral_ocr(
    request: Request,
    service: Service,
    context: RequestContext,
    query: OcrOptions,
    headers: ReadHeaders,
) -> Response:
    """Read a document, and pay for its pages."""
    settings, pipeline = service.settings, service.pipeline
    # Base64 adds a third, and line breaks and escaped slashes a little more.
    limit = settings.max_document_bytes * 3 // 2 + ENVELOPE_BYTES_MAX
    asked = await service.inspector.run(
        wire.read_request, await read_body(request, context, settings, limit)
    )
    data = await _document(service, context, asked.source)
    if len(data) > settings.max_document_bytes:
        raise too_large(settings)
    params = RequestParams(query, asked.wishes.pages, **headers.model_dump(), first_page=0)
    with while_wanted(request, context, params):
        delivery = await pipeline.read(context, data, params)
    # Not in a worker, whose failure would now cost the caller a result that is paid for.
    body = await asyncio.to_thread(wire.write_response, delivery.result, asked.wishes, len(data))
    return Response(body, 200, receipt_headers(delivery), JSON)


async def _document(service: Service, context: RequestContext, source: bytes | UUID | str) -> bytes:
    if isinstance(source, bytes):
        return source
    async with service.database.connect(BULK_SECONDS) as db:
        if isinstance(source, str):
            file_id, proof = read_signed_url(source)
            source = (await files.get_signed(db, file_id, proof.until, proof.signature)).id
        file = await files.get(db, context.caller.id, source)
        context.buffered.add(file.size_bytes)
        return await files.read(db, file)
