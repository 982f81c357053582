"""The second step: validate a document that has been charged for, then read its pages."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pagemeter.billing.charges import OpenCharge
from pagemeter.datamodel import tree
from pagemeter.datamodel.packing import PackedPage, pack_page, unpacked_bytes
from pagemeter.datamodel.page import ILLEGIBLE
from pagemeter.documents.inspector import Inspector
from pagemeter.errors import Code, Problem
from pagemeter.observability.metrics import STAGE_SECONDS, counting_provider_failures
from pagemeter.pipeline.assemble import assemble, summarize, verify_legibility
from pagemeter.pipeline.extract.step import Extractor
from pagemeter.pipeline.pdf_writer import Overlays, PdfWriter
from pagemeter.pipeline.reread.regions import is_unread
from pagemeter.pipeline.reread.step import Rereader
from pagemeter.process_pool.meter import current_meter
from pagemeter.process_pool.threads import to_thread_if_large
from pagemeter.providers.protocol import InferenceCallback, OcrRequest, Provider
from pagemeter.storage.results import StoredResult


@dataclass(frozen=True)
class Processor:
    inspector: Inspector
    provider: Provider
    rereader: Rereader
    extractor: Extractor
    pdf_writer: PdfWriter

    def check(self, request: OcrRequest) -> None:
        """Raise if this process lacks the request's language or model."""
        self.provider.check(request)
        if request.options.model:
            self.rereader.find_price(request.options.model)

    async def validate(self, request: OcrRequest) -> None:
        """Check that the document holds the pages that it declares. No inference is wasted yet."""
        await self.inspector.validate(request.document)

    async def read(self, request: OcrRequest, on_inference: InferenceCallback) -> list[PackedPage]:
        """Return the request's pages in order, as they are to be stored."""
        if "pdf" in request.options.include:
            self.pdf_writer.pool.warm_up()
        if request.options.extracts:
            self.extractor.pool.warm_up()
        with STAGE_SECONDS.labels("read").time(), counting_provider_failures():
            pages = await self.provider.read(request, on_inference)
            pages.sort(key=lambda page: page.number)
            verify_page_numbers(request.numbers, [page.number for page in pages])
        pages = await self.rereader.reread(request, pages)
        unread = await to_thread_if_large(unpacked_bytes(pages), withhold_unread, pages)
        current_meter().unpaid_share = len(unread) / len(pages)
        return [unread.get(page.number, page) for page in pages]

    async def make_result(
        self, charge: OpenCharge, request: OcrRequest, pages: Sequence[PackedPage]
    ) -> StoredResult:
        """Extract from and assemble all of a document's pages, and give them as they are stored."""
        size_bytes = unpacked_bytes(pages)
        if not request.options.extracts:
            result = await to_thread_if_large(
                size_bytes, lambda: assemble(charge, summarize(pages))
            )
            return replace(result, pages=pages)
        summaries = await to_thread_if_large(size_bytes, summarize, pages)
        verify_legibility(summaries)  # Nothing is spent on a document that will be refunded.
        paid = [page for page, summary in zip(pages, summaries, strict=True) if summary.items]
        extraction = await self.extractor.extract(charge.request, request, paid)
        result = await to_thread_if_large(size_bytes, assemble, charge, summaries, extraction)
        if "words" not in request.options.include:
            pages = await asyncio.to_thread(_without_words, pages)
        return replace(result, pages=pages)

    async def write_pdf(self, request: OcrRequest, overlays: Overlays) -> bytes | None:
        """The searchable PDF, if the request asks for one."""
        if "pdf" not in request.options.include:
            return None
        return await self.pdf_writer.write(request.document, overlays)


def verify_page_numbers(charged: Sequence[int], returned: list[int]) -> None:
    """A provider must return exactly the pages that were charged, each once."""
    if returned != list(charged):
        raise Problem(
            Code.PAGE_COUNT_MISMATCH,
            "The OCR engine did not return the pages that were asked for.",
            status=502,
            cause=f"charged {len(charged)} pages; got {len(returned)}, from {returned[:10]}",
        )


def withhold_unread(pages: Sequence[PackedPage]) -> dict[int, PackedPage]:
    """By number, what replaces each page that is not paid for.

    Its overlay is kept, which has no words but may have to remove text from under a bar.
    """
    return {
        packed.number: pack_page(_without_content(page), packed.overlay)
        for packed in pages
        if is_unread(page := packed.unpack())
    }


def _without_words(pages: Sequence[PackedPage]) -> list[PackedPage]:
    return [pack_page(tree.drop_words(page.unpack())) for page in pages]


def _without_content(page: tree.Page) -> tree.Page:
    """It is built anew, so that no field can leak."""
    return tree.Page(
        number=page.number,
        source=page.source,
        width=page.width,
        height=page.height,
        dpi=page.dpi,
        is_legible=False,
        is_charged=False,
        has_words=page.has_words,
        model=page.model,
        given_text=ILLEGIBLE,
        given_markdown=ILLEGIBLE,
    )
