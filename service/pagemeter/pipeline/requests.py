"""One request: count, price, CHARGE, walk, read, verify, then SETTLE or REFUND."""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from pagemeter.billing.charges import ChargeRequest, StoredResult
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.options import Mode, OcrOptions
from pagemeter.datamodel.responses import PageResult, Quote, Result
from pagemeter.documents.inspector import Inspector
from pagemeter.documents.selection import select_pages, spell_pages
from pagemeter.errors import Code, Problem
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.pipeline.capacity import Capacity
from pagemeter.pipeline.charging import ChargeService
from pagemeter.pipeline.context import RequestContext
from pagemeter.providers import OcrRequest, Provider


@dataclass(frozen=True)
class Options:
    pages: str | None = None
    mode: Mode = "auto"
    language: str | None = None
    cap_millicredits: int | None = None
    idempotency_key: str | None = None
    first_page: int = 1
    """The number that `pages` gives to the first page."""
    is_job: bool = False


@dataclass(frozen=True)
class Pipeline:
    inspector: Inspector
    provider: Provider
    till: ChargeService
    queued_pages: Capacity
    pages_max: int

    async def read(self, hold: RequestContext, data: bytes, options: Options) -> StoredResult:
        order, bill = await self.admit(hold, data, options)
        with self.queued_pages.share(bill.page_count):
            charged = await self.till.charge(hold, bill)
            if isinstance(charged, StoredResult):
                return charged
            async with self.till.refunding(hold):
                async with hold.interruptible():
                    await self.inspector.walk(order.document)
                    with STAGE_SECONDS.labels("read").time():
                        pages = await self.provider.read(order, hold.spend)
                result = deliverable(bill, charged, verify(order.numbers, pages))
                await self.till.settle(hold, result)
        return StoredResult(bill.id, result)

    async def quote(self, hold: RequestContext, data: bytes, options: Options) -> Quote:
        order, bill = await self.admit(hold, data, options)
        async with hold.interruptible():
            await self.inspector.walk(order.document)
        return Quote(
            format=order.document.format,
            page_count=bill.page_count,
            credits=bill.price_millicredits,
            balance=hold.caller.balance_millicredits,
        )

    async def admit(
        self, hold: RequestContext, data: bytes, options: Options
    ) -> tuple[OcrRequest, ChargeRequest]:
        """Sniff, count and price. A refusal here costs nothing."""
        async with hold.interruptible():
            document = await self.inspector.count(data)
        numbers = select_pages(
            options.pages, document.page_count, self.pages_max, options.first_page
        )
        order = OcrRequest(
            document, numbers, OcrOptions(mode=options.mode, language=options.language)
        )
        self.provider.check(order)
        return order, ChargeRequest(
            id=hold.id,
            account_id=hold.caller.id,
            page_count=len(numbers),
            unit_price_millicredits=hold.caller.price_millicredits,
            format=document.format,
            provider=self.provider.name,
            cap_millicredits=options.cap_millicredits,
            idempotency_key=options.idempotency_key,
            fingerprint=await _fingerprint(order, options) if options.idempotency_key else None,
        )


async def _fingerprint(order: OcrRequest, options: Options) -> bytes:
    digest = await asyncio.to_thread(hashlib.sha256, order.document.data)
    digest.update(
        json.dumps([order.numbers, options.mode, options.language, options.is_job]).encode()
    )
    return digest.digest()


def verify(charged: Sequence[int], pages: list[PageResult]) -> list[PageResult]:
    """The provider boundary: the pages delivered are those charged, each once, and mostly read."""
    pages = sorted(pages, key=lambda page: page.number)
    delivered = [page.number for page in pages]
    if delivered != list(charged):
        raise Problem(
            Code.PAGE_COUNT_MISMATCH,
            "The OCR engine did not return the pages that were asked for.",
            status=502,
            cause=f"charged {len(charged)} pages; got {len(delivered)}, from {delivered[:10]}",
        )
    illegible = [page.number for page in pages if not page.legible]
    if 2 * len(illegible) > sum(not page.legible or bool(page.text.strip()) for page in pages):
        raise Problem(
            Code.ILLEGIBLE_DOCUMENT,
            f"Most pages hold text that could not be read: {spell_pages(illegible)}. "
            "Name their script with `language`, or choose the other pages with `pages`.",
            illegible_pages=illegible,
        )
    return pages


def deliverable(bill: ChargeRequest, balance_millicredits: int, pages: list[PageResult]) -> bytes:
    result = Result(
        id=bill.id,
        format=Format(bill.format),
        page_count=bill.page_count,
        credits=bill.price_millicredits,
        balance=balance_millicredits,
        pages=pages,
    )
    return result.model_dump_json().encode()
