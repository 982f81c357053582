"""What is done with a document for free, besides a quote."""

from pydantic import BaseModel, Field
from starlette.requests import Request

from pagemeter import estimate
from pagemeter.api.routing import DOCUMENT, Routes
from pagemeter.api.services import Service
from pagemeter.api.uploads import read_document
from pagemeter.documents import previews
from pagemeter.documents.previews import Preview
from pagemeter.documents.selection import select_pages
from pagemeter.estimate.schemas import Estimate, EstimateOptions, Limits
from pagemeter.pipeline.context import RequestContext

routes = Routes("Reading")


class PreviewQuery(BaseModel, extra="forbid"):
    pages: str = Field("1", description=f"As for `/ocr`, but at most {previews.PAGES_MAX}.")


@routes.add("POST", "/preview", takes=DOCUMENT, answer=Preview)
async def preview(
    request: Request, service: Service, context: RequestContext, query: PreviewQuery
) -> Preview:
    """Pictures of some pages, for free, to draw a result's boxes on."""
    data = await read_document(request, context, service.settings)
    async with context.interruptible():
        document = await service.inspector.count(data)
        numbers = select_pages(query.pages, document.page_count, previews.PAGES_MAX)
        return await service.background_pool.run(previews.draw, document, numbers)


@routes.add("POST", "/estimate", takes=DOCUMENT, answer=Estimate)
async def estimate_tokens(
    request: Request, service: Service, context: RequestContext, query: EstimateOptions
) -> Estimate:
    """What a document, or a JSON request with `messages`, would cost at a language model. Free."""
    data = await read_document(request, context, service.settings)
    limits = Limits(service.settings.max_pages, service.settings.max_image_pixels)
    async with context.interruptible():
        return await service.background_pool.run(
            estimate.estimate, data, query, limits, context.caller.price_millicredits
        )
