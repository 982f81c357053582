"""The second step: validate a document that has been charged for, then read its pages."""

from dataclasses import dataclass

from pagemeter.datamodel.responses import PageResult
from pagemeter.documents.inspector import Inspector
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.pipeline.pdf_writer import PdfWriter
from pagemeter.process_pool.meter import current_meter
from pagemeter.providers.protocol import InferenceCallback, OcrRequest, Provider


@dataclass(frozen=True)
class Processor:
    inspector: Inspector
    provider: Provider
    pdf_writer: PdfWriter

    async def validate(self, request: OcrRequest) -> None:
        """Check that the document holds the pages that it declares. No inference is wasted yet."""
        await self.inspector.validate(request.document)

    async def read(self, request: OcrRequest, on_inference: InferenceCallback) -> list[PageResult]:
        if "pdf" in request.options.include:
            self.pdf_writer.pool.warm_up()
        with STAGE_SECONDS.labels("read").time():
            pages = await self.provider.read(request, on_inference)
        unread = sum(not page.charged for page in pages)
        current_meter().unpaid_share = unread / len(request.numbers)
        return pages

    async def write_pdf(self, request: OcrRequest, pages: list[PageResult]) -> bytes | None:
        """The searchable PDF of the verified pages, if the request asks for one."""
        if "pdf" not in request.options.include:
            return None
        return await self.pdf_writer.write(request.document, pages)
