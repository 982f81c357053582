"""The routes: start an analysis, poll it, fetch its PDF, and delete it."""

from functools import partial
from typing import Final

from starlette.requests import Request
from starlette.responses import Response
from structlog.contextvars import bind_contextvars

from pagemeter.accounts.authentication import Caller
from pagemeter.api.azure.requests import (
    AnalyzeDocumentRequest,
    AnalyzeQuery,
    Operation,
    ResultId,
    VersionQuery,
    decode_source,
    parse_model,
)
from pagemeter.api.azure.results import operation_json, to_operation
from pagemeter.api.azure.schemas import API_VERSION, AnalyzeOperation, AnalyzeResult, ModelId
from pagemeter.api.http import json_stream
from pagemeter.api.http.auth import AZURE_ACCOUNT, AZURE_LEASE
from pagemeter.api.http.delivery import LongPoll
from pagemeter.api.http.negotiation import PDF
from pagemeter.api.http.parameters import Headers, Path, Query
from pagemeter.api.http.problems import CHARGE_ID_HEADER
from pagemeter.api.http.routing import JSON, Routes, json_response
from pagemeter.api.http.uploads import Upload, read_base64_body, read_document, too_large
from pagemeter.api.reading.purchases import (
    CHARGE_ERRORS,
    ReadHeaders,
    cancel_on_disconnect,
)
from pagemeter.api.reading.rendering import Renderer
from pagemeter.api.reading.results import (
    REPLAYED_HEADER,
    RESULT_HEADERS,
    pdf_response,
    receipt_headers,
)
from pagemeter.api.services import Service
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.admit import RequestParams
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage import results

routes = Routes("Azure's API")

# A poll waits this long for the job to end, and the client is told to poll again at once. So it
# learns of the end without delay, and polls about as often as it would at Azure.
POLL_WAIT_SECONDS: Final = 1
# Azure's SDKs obey this header. `Retry-After` counts whole seconds, and they take 0 for unset.
_POLL_AGAIN: Final = {"Retry-After-Ms": "10"}

_MODEL: Final = "/documentintelligence/documentModels/{model_id}"
_RESULT: Final = _MODEL + "/analyzeResults/{result_id}"


@routes.add(
    "POST",
    _MODEL + ":analyze",
    AZURE_LEASE,
    upload=AnalyzeDocumentRequest,
    takes_raw_document=True,
    status=202,
    headers=["Operation-Location", *_POLL_AGAIN, CHARGE_ID_HEADER, *REPLAYED_HEADER],
    errors=CHARGE_ERRORS,
)
async def analyze_document(
    service: Service,
    context: RequestContext,
    *,
    request: Request,
    model_id: Path[str],
    query: Query[AnalyzeQuery],
    headers: Headers[ReadHeaders],
) -> Response:
    """Pay for a document's pages, and start a job. Poll the URL in `Operation-Location`."""
    model = parse_model(model_id)
    upload = await _document(service, context, request)
    params = RequestParams(
        query.options(model),
        query.pages,
        **headers.model_dump(),
        upload_name=upload.name,
        clips_pages=True,
        route=_MODEL,
    )
    with cancel_on_disconnect(request, context, params.idempotency_key):
        job, _ = await service.jobs.submit(context, upload.data, params)
    bind_contextvars(charge_id=str(job.id))
    operation = Operation(job.id, query.content_format, query.index_type)
    path = _RESULT.format(model_id=model, result_id=operation.result_id)
    location = request.url.replace(path=path, query=f"api-version={API_VERSION}")
    replayed = REPLAYED_HEADER if job.id != context.id else {}
    sent = {"Operation-Location": str(location), CHARGE_ID_HEADER: str(job.id), **replayed}
    return Response(status_code=202, headers=sent | _POLL_AGAIN)


@routes.add(
    "GET",
    _RESULT,
    AZURE_ACCOUNT,
    response=AnalyzeOperation,
    headers=[*_POLL_AGAIN, *RESULT_HEADERS],
    errors=[Code.RESULT_GONE, Code.TOO_MANY_REQUESTS],
)
async def get_analyze_result(
    service: Service,
    caller: Caller,
    *,
    model_id: Path[str],
    result_id: Path[ResultId],
    query: Query[VersionQuery],
) -> Response:
    """An analysis's status, and its result once it has succeeded."""
    model, operation = parse_model(model_id), Operation.parse(result_id)
    return LongPoll(
        partial(service.jobs.wait, caller.scope, operation.job_id, POLL_WAIT_SECONDS),
        partial(_operation_response, service, caller, model, operation),
    )


async def _operation_response(
    service: Service, caller: Caller, model: ModelId, operation: Operation
) -> Response:
    job, stored = await service.jobs.get(caller.scope, operation.job_id)
    if job.state != "settled":
        response = json_response(to_operation(job))
        response.headers.update(_POLL_AGAIN)
        return response
    if stored is None:
        raise Problem(Code.RESULT_GONE, job.detail)
    style = AnalyzeResult(
        model_id=model,
        string_index_type=operation.index_type,
        content_format=operation.content_format,
        content="",
    )
    renderer = Renderer(service, caller.scope, stored)
    chunks = json_stream.encode(operation_json(job, renderer, style))
    return await renderer.response(chunks, JSON, receipt_headers(stored))


@routes.add(
    "GET",
    _RESULT + "/pdf",
    AZURE_ACCOUNT,
    media_types=[PDF],
    headers=RESULT_HEADERS,
    errors=[Code.REQUEST_IN_PROGRESS, Code.RESULT_GONE],
)
async def get_analyze_result_pdf(
    service: Service,
    caller: Caller,
    *,
    model_id: Path[str],
    result_id: Path[ResultId],
    query: Query[VersionQuery],
) -> Response:
    """The searchable PDF of an analysis that had `output=pdf`."""
    parse_model(model_id)
    return await pdf_response(service, caller.scope, Operation.parse(result_id).job_id)


@routes.add("DELETE", _RESULT, AZURE_ACCOUNT, status=204)
async def delete_analyze_result(
    service: Service,
    caller: Caller,
    *,
    model_id: Path[str],
    result_id: Path[ResultId],
    query: Query[VersionQuery],
) -> Response:
    """Delete a result and its PDF. An analysis that has not ended is cancelled and refunded."""
    parse_model(model_id)
    job_id = Operation.parse(result_id).job_id
    try:
        await service.jobs.cancel(caller.scope, job_id)
    except Problem as problem:
        if problem.code is not Code.CONFLICT:  # Which means that the job has settled.
            raise
        async with service.database.connect() as db:
            await results.delete(db, caller.scope, job_id)
    return Response(status_code=204)


async def _document(service: Service, context: RequestContext, request: Request) -> Upload:
    settings = service.settings
    if not request.headers.get("content-type", "").lower().startswith(JSON):
        return await read_document(request, context, settings)
    data = await read_base64_body(request, context, settings)
    # The Python SDK also calls a stream JSON, unless it is one of the types that it knows.
    if data[:1000].lstrip().startswith(b"{"):
        data = await service.inspector.run(decode_source, data)
    if not data:
        detail = "The document is empty. Send its bytes as the body, or as `base64Source`."
        raise Problem(Code.INVALID_REQUEST, detail)
    if len(data) > settings.max_document_bytes:
        raise too_large(settings)
    return Upload(data)
