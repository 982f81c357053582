"""Runs the pipeline's steps within one request."""

from dataclasses import dataclass

from pagemeter.billing.charge_service import ChargeService
from pagemeter.datamodel.responses import Quote
from pagemeter.errors import Code, Problem
from pagemeter.pipeline import finalize
from pagemeter.pipeline.admit import Admission, RequestParams
from pagemeter.pipeline.capacity import Capacity
from pagemeter.pipeline.context import RequestContext
from pagemeter.pipeline.process import Processor
from pagemeter.storage.results import StoredResult


@dataclass(frozen=True)
class Pipeline:
    admission: Admission
    processor: Processor
    charges: ChargeService
    queued_pages: Capacity

    async def read(
        self, context: RequestContext, data: bytes, params: RequestParams
    ) -> StoredResult:
        request, charge_request = await self.admission.price(context, data, params)
        with self.queued_pages.reserve(charge_request.page_count):
            charge = await self.admission.charge(context, charge_request)
            if isinstance(charge, StoredResult):
                return charge
            async with finalize.refund_on_error(self.charges, context):
                async with context.interruptible():
                    await self.processor.validate(request)
                    pages = await self.processor.read(request, context.record_inference)
                result = finalize.build_result(charge, request.numbers, pages)
                context.must_release_lease = False
                receipt = await self.charges.settle(charge_request, result)
                if receipt.state != "settled":
                    raise Problem(Code.ABANDONED)
        return result

    async def quote(self, context: RequestContext, data: bytes, params: RequestParams) -> Quote:
        request, charge_request = await self.admission.price(context, data, params)
        async with context.interruptible():
            await self.processor.validate(request)
        return Quote(
            format=request.document.format,
            page_count=charge_request.page_count,
            credits=charge_request.price_millicredits,
            balance=context.caller.balance_millicredits,
        )
