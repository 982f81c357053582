"""Estimates of a document's cost at a language model."""

from functools import partial

from starlette.requests import Request

from pagemeter import estimate
from pagemeter.api.http.auth import FREE_LEASE
from pagemeter.api.http.parameters import Headers, Query
from pagemeter.api.http.routing import DOCUMENT, Routes
from pagemeter.api.http.uploads import read_document
from pagemeter.api.reading.purchases import DocumentHeaders, cancel_on_disconnect
from pagemeter.api.services import Service
from pagemeter.estimate.schemas import Estimate, EstimateOptions, Limits
from pagemeter.pipeline.context import RequestContext

routes = Routes("Reading")


@routes.add("POST", "/estimate", FREE_LEASE, upload=DOCUMENT, response=Estimate)
async def estimate_tokens(
    service: Service,
    context: RequestContext,
    *,
    request: Request,
    query: Query[EstimateOptions],
    headers: Headers[DocumentHeaders],
) -> Estimate:
    """What a document, or a JSON request with `messages`, would cost at a language model. Free."""
    data = (await read_document(request, context, service.settings)).data
    limits = Limits(service.settings.max_pages, service.settings.max_image_pixels)
    run = partial(estimate.estimate, password=headers.password)
    with cancel_on_disconnect(request, context):
        async with context.interruptible():
            return await service.background_pool.run(
                run, data, query, limits, context.caller.price_millicredits
            )
