"""Page images, for drawing a result's boxes on."""

from pydantic import BaseModel, Field
from starlette.requests import Request

from pagemeter.api.http.auth import FREE_LEASE
from pagemeter.api.http.parameters import Headers, Query
from pagemeter.api.http.routing import DOCUMENT, Routes
from pagemeter.api.http.uploads import read_document
from pagemeter.api.reading.purchases import DocumentHeaders, cancel_on_disconnect
from pagemeter.api.services import Service
from pagemeter.documents import previews
from pagemeter.documents.previews import Preview
from pagemeter.documents.selection import select_pages
from pagemeter.pipeline.context import RequestContext

routes = Routes("Reading")


class PreviewQuery(BaseModel, extra="forbid"):
    pages: str = Field("1", description=f"As for `/ocr`, but at most {previews.PAGES_MAX}.")


@routes.add("POST", "/preview", FREE_LEASE, upload=DOCUMENT, response=Preview)
async def preview(
    service: Service,
    context: RequestContext,
    *,
    request: Request,
    query: Query[PreviewQuery],
    headers: Headers[DocumentHeaders],
) -> Preview:
    """Pictures of some pages, for free, to draw a result's boxes on."""
    data = (await read_document(request, context, service.settings)).data
    with cancel_on_disconnect(request, context):
        async with context.interruptible():
            document = await service.inspector.count(data, headers.password)
            numbers = select_pages(query.pages, document.page_count, previews.PAGES_MAX)
            return await service.background_pool.run(previews.draw, document, numbers)
