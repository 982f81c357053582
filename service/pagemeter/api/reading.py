"""Quoting and reading a document."""

import asyncio

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from structlog.contextvars import bind_contextvars

from pagemeter.api.problems import CHARGE_ID_HEADER
from pagemeter.api.routing import JSON, Routes, prefers
from pagemeter.api.uploads import read_document
from pagemeter.credits import Amount
from pagemeter.holds import Hold
from pagemeter.pipeline import Delivery, Options, Quote, Result
from pagemeter.providers import Mode
from pagemeter.service import Service

routes = Routes()


class ReadQuery(BaseModel, extra="forbid"):
    pages: str | None = Field(None, description="From 1, as in `1-3,7`. Only these are charged.")
    mode: Mode = Field("auto", description="`ocr` never trusts a PDF's own text.")


class ReadHeaders(BaseModel):
    max_credits: Amount | None = Field(
        None, alias="Max-Credits", description="Refuse, for free, if the price is higher."
    )


@routes.add("POST", "/ocr", answer=Result)
async def read(
    request: Request, service: Service, hold: Hold, query: ReadQuery, headers: ReadHeaders
) -> Response:
    """Read a document, and pay for its pages."""
    data = await read_document(request, hold, service.settings)
    options = Options(**query.model_dump(), cap_millicredits=headers.max_credits)
    return await deliver(request, await service.pipeline.read(hold, data, options))


@routes.add("POST", "/quote", answer=Quote)
async def quote(request: Request, service: Service, hold: Hold, query: ReadQuery) -> Quote:
    """Count and price a document, for free."""
    data = await read_document(request, hold, service.settings)
    return await service.pipeline.quote(hold, data, Options(**query.model_dump()))


async def deliver(request: Request, delivery: Delivery) -> Response:
    bind_contextvars(charge_id=str(delivery.charge_id))
    headers = {CHARGE_ID_HEADER: str(delivery.charge_id)}
    if prefers(request, "text/plain"):
        result = await asyncio.to_thread(Result.model_validate_json, delivery.result)
        return PlainTextResponse("\f".join(f"{page.text}\n" for page in result.pages), 200, headers)
    return Response(delivery.result, 200, headers, JSON)
