"""Extracts the fields that a request or a job asks for, once all of its pages are read."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from pagemeter.accounts.cpu_allowances import CpuAllowances
from pagemeter.accounts.keys import Caller
from pagemeter.billing import pricing
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.extraction import ExtractionError
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.packing import PackedPage
from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.errors import Code, Problem
from pagemeter.observability.logs import log
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.pipeline.extract import tasks
from pagemeter.pipeline.extract.tasks import Entries
from pagemeter.process_pool import Pool, WorkerFailed
from pagemeter.providers.protocol import OcrRequest
from pagemeter.settings import Settings

# Loading the libraries takes about a second, and a page some tens of milliseconds.
CPU_SECONDS_MAX: Final = 20
PAGE_CPU_SECONDS_MAX: Final = 1

_NO_ENTRIES: Final = Entries.of([])
_NOTHING_FOUND: Final = ExtractionError("nothing_found", "None of the fields was found.")
_FAILED: Final = ExtractionError("failed", "The fields could not be extracted.")


class Extraction(NamedTuple):
    entries: Entries
    error: ExtractionError | None = None


class Extractor:
    """It has workers of its own, so that a long document delays no quote and no page."""

    def __init__(self, pool: Pool, database: Database, settings: Settings) -> None:
        self.pool, self._database = pool, database
        self._allowances = CpuAllowances(database, settings)
        self._listed_millicredits = settings.extraction_price_per_page
        self.is_offered = settings.has_word_boxes

    def rate(self, caller: Caller) -> pricing.Rate:
        return pricing.rate("extraction", self._listed_millicredits, caller.own_prices)

    def check(self, options: OcrOptions) -> None:
        """Refuse, before the charge, what this server cannot extract."""
        if not self.is_offered:
            detail = "extract: this server's provider gives no word boxes, which extraction needs."
            raise Problem(Code.INVALID_REQUEST, detail)

    async def extract(self, request: OcrRequest, pages: Sequence[PackedPage]) -> Extraction:
        """`pages` are those that are paid for. Only an outage of the database raises."""
        try:
            with STAGE_SECONDS.labels("extract").time():
                entries = await self._extract_built_in(request, pages)
        except DatabaseUnavailable:
            raise
        except (Problem, WorkerFailed) as error:
            log.warning("extraction failed", cause=str(error))
            return Extraction(_NO_ENTRIES, _FAILED)
        return Extraction(entries, None if entries.pages else _NOTHING_FOUND)

    async def _extract_built_in(self, request: OcrRequest, pages: Sequence[PackedPage]) -> Entries:
        arguments = pages, request.options.extract, await self._attachments(request.document)
        seconds = CPU_SECONDS_MAX + PAGE_CPU_SECONDS_MAX * len(pages)
        return await self.pool.run(tasks.extract_built_in, *arguments, cpu_seconds=seconds)

    async def _attachments(self, document: Document) -> list[bytes]:
        """The pages can be extracted without them, so a failure is only logged."""
        if document.format is not Format.PDF:
            return []
        try:
            return await self.pool.run(
                tasks.read_attachments, document, cpu_seconds=CPU_SECONDS_MAX
            )
        except (Problem, WorkerFailed) as error:
            log.warning("attachments unreadable", cause=str(error))
            return []
