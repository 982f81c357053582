"""Runs the pipeline's steps within one request."""

import asyncio
from dataclasses import dataclass, replace
from typing import Final
from uuid import UUID

from pagemeter.billing.charge_service import ChargeService
from pagemeter.billing.charges import ChargeRequest, InProgress
from pagemeter.datamodel.responses import Quote
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.admit import Admission, RequestParams
from pagemeter.pipeline.capacity import Capacity
from pagemeter.pipeline.context import RequestContext
from pagemeter.pipeline.read import Processor
from pagemeter.pipeline.refund import refund_on_error
from pagemeter.providers import OcrRequest
from pagemeter.storage.results import StoredResult

# A retry polls, because its first attempt may run on any server, and a notification would cost
# every request. It holds a lease meanwhile, so an account's concurrency bounds the polling.
POLL_SECONDS: Final = 0.2


@dataclass(frozen=True)
class Pipeline:
    admission: Admission
    processor: Processor
    charges: ChargeService
    queued_pages: Capacity

    async def read(
        self, context: RequestContext, data: bytes, params: RequestParams
    ) -> StoredResult:
        """Read the document, or return the result of the request that this one retries."""
        request, charge_request = await self.admission.price(context, data, params)
        context.buffered.add(charge_request.pdf_bytes)
        while True:
            try:
                return await self._attempt(context, request, charge_request)
            except InProgress as running:
                if params.idempotency_key and not params.waits_for_key:
                    raise
                # If that charge settles, the next attempt replays it. If it is refunded, one of
                # the requests that waited opens a new charge, and the others wait for that one.
                await self._wait_until_closed(context, running.charge_id)

    async def _wait_until_closed(self, context: RequestContext, charge_id: UUID) -> None:
        """A charge always closes, since one whose server has died expires and is refunded."""
        while True:
            async with context.interruptible():
                await asyncio.sleep(POLL_SECONDS)
            # Even with a key there is no work to finish, and the next retry needs the lease.
            if context.is_disconnected:
                raise Problem(Code.CANCELLED, cause="the client hung up")
            if not await self.charges.is_open(charge_id):
                return

    async def _attempt(
        self, context: RequestContext, request: OcrRequest, charge_request: ChargeRequest
    ) -> StoredResult:
        with self.queued_pages.reserve(charge_request.page_count):
            charge = await self.admission.charge(context, charge_request)
            if isinstance(charge, StoredResult):
                return charge
            async with refund_on_error(self.charges, context):
                async with context.interruptible():
                    await self.processor.validate(request)
                    pages = await self.processor.read(request, context.record_inference)
                    result = await self.processor.make_result(charge, request, pages)
                    overlays = {page.number: page.overlay for page in pages}
                    pdf = await self.processor.write_pdf(request, overlays)
                context.buffered.add(max(0, len(pdf or b"") - charge_request.pdf_bytes))
                result = replace(result, pdf=pdf)
                context.must_release_lease = False
                receipt = await self.charges.settle(
                    charge_request, result, is_awaited=not context.is_disconnected
                )
                if receipt.state != "settled":
                    raise Problem(Code.ABANDONED)
        return result

    async def quote(self, context: RequestContext, data: bytes, params: RequestParams) -> Quote:
        request, charge_request = await self.admission.price(context, data, params)
        async with context.interruptible():
            await self.processor.validate(request)
        quote = charge_request.quote
        return Quote(
            format=request.document.format,
            page_count=charge_request.page_count,
            credits=quote.millicredits,
            lines=quote.lines,
            balance=context.caller.scope.visible_balance(context.caller.balance_millicredits),
        )
