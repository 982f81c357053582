"""Extracts the fields that a request or a job asks for, once all of its pages are read."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Final, NamedTuple

from pagemeter.accounts.authentication import Caller
from pagemeter.accounts.cpu_allowances import CpuAllowances
from pagemeter.billing import pricing
from pagemeter.billing.charges import ChargeRequest
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.extraction import SCHEMA_BYTES_MAX, ExtractionError
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.packing import PackedPage
from pagemeter.datamodel.sizes import format_size
from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.documents.inspector import Inspector
from pagemeter.errors import Code, Problem
from pagemeter.observability.logs import log
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.pipeline.call_log import CallLog
from pagemeter.pipeline.extract import tasks
from pagemeter.pipeline.extract.calls import ExtractionFailed, SchemaCalls
from pagemeter.pipeline.extract.tasks import Entries
from pagemeter.process_pool import Pool, WorkerFailed
from pagemeter.process_pool.meter import Meter, current_meter, metered
from pagemeter.providers.chat.client import ChatClient
from pagemeter.providers.protocol import OcrRequest, ProviderUnavailable
from pagemeter.settings import Settings

_NOTHING_FOUND: Final = ExtractionError("nothing_found", "None of the fields was found.")
_UNAVAILABLE: Final = ExtractionError("model_unavailable", "The model is not available.")
_FAILED: Final = ExtractionError("failed", "The fields could not be extracted.")


class Extraction(NamedTuple):
    entries: Entries = Entries.of([])
    error: ExtractionError | None = None


class Extractor:
    """It has workers of its own, so that a long document delays no quote and no page."""

    def __init__(
        self,
        clients: Mapping[str, ChatClient],
        pool: Pool,
        inspector: Inspector,
        database: Database,
        settings: Settings,
    ) -> None:
        self.pool, self._inspector, self._database = pool, inspector, database
        self._clients, self.model = clients, settings.extraction_model
        self._allowances = CpuAllowances(database, settings)
        self._listed_millicredits = settings.extraction_price_per_page

    def rate(self, caller: Caller, *, has_schema: bool = False) -> pricing.Rate:
        model = self.model if has_schema else None
        return pricing.rate("extraction", self._listed_millicredits, caller.own_prices, model)

    async def accept(self, options: OcrOptions, schema: bytes | None) -> OcrOptions:
        """Add a caller's schema to the options, or refuse what this server cannot extract."""
        if schema is None:
            return options
        if options.extract:
            raise _refusal("schema: send either it or `extract`, not both.")
        if self.model is None:
            raise _refusal("schema: this server has no model for it. `extract` needs none.")
        if len(schema) > SCHEMA_BYTES_MAX:
            raise _refusal(f"schema: it may be at most {format_size(SCHEMA_BYTES_MAX)}.")
        context_tokens = self._clients[self.model].model.context_tokens
        accepted = await self._inspector.run(tasks.accept_schema, schema, context_tokens)
        return options.model_copy(update={"extraction_schema": accepted})

    async def extract(
        self, charge: ChargeRequest, request: OcrRequest, pages: Sequence[PackedPage]
    ) -> Extraction:
        """`pages` are those that are paid for. Only an outage of the database raises."""
        outer, extraction = current_meter(), Extraction(error=_FAILED)
        with metered(charge.account_id) as meter, STAGE_SECONDS.labels("extract").time():
            try:
                extraction = await self._try(charge, request, pages)
            finally:
                await self._account_for(meter, outer, extraction.error)
        return extraction

    async def parseable_values(self, schema: bytes, extracted: bytes, pages: int) -> str | None:
        seconds = tasks.cpu_seconds_max(pages)
        return await self.pool.run(tasks.parseable_values, schema, extracted, cpu_seconds=seconds)

    async def _account_for(self, meter: Meter, outer: Meter, error: ExtractionError | None) -> None:
        """Work that failed or was cancelled is waste, unless the cause was the model's outage."""
        assert meter.account_id is not None
        if error is None:  # It is paid for if the charge settles.
            outer.model_tokens += meter.model_tokens
        elif error.code != "model_unavailable":
            # Finding nothing takes little CPU time beside the reading, which is paid for.
            seconds = meter.cpu_seconds if error.code == "failed" else 0
            await self._allowances.use(meter.account_id, "waste", seconds, meter.model_tokens)

    async def _try(
        self, charge: ChargeRequest, request: OcrRequest, pages: Sequence[PackedPage]
    ) -> Extraction:
        try:
            if schema := request.options.extraction_schema:
                entries = await self._extract_schema(charge, schema, pages)
            else:
                entries = await self._extract_built_in(request, pages)
            return Extraction(entries, None if entries.pages else _NOTHING_FOUND)
        except DatabaseUnavailable:
            raise
        except ProviderUnavailable as outage:
            error, cause = _UNAVAILABLE, outage.cause
        except ExtractionFailed as failure:
            error, cause = ExtractionError("failed", failure.detail), failure.cause
        except Problem as problem:
            error, cause = _FAILED, problem.cause
        except WorkerFailed as failure:
            error, cause = _FAILED, str(failure)
        log.warning("extraction failed", code=error.code, cause=cause)
        return Extraction(error=error)

    async def _extract_schema(
        self, charge: ChargeRequest, schema: str, pages: Sequence[PackedPage]
    ) -> Entries:
        """The text goes only to the model on the charge's line, whichever process runs a job."""
        [name] = [rate.model for rate in charge.added_rates if rate.item == "extraction"]
        client = self._clients.get(name or "")
        if not (client and client.model.context_tokens):
            raise ProviderUnavailable(Code.UNAVAILABLE, f"this process has no model {name}")
        new_log = partial(CallLog, client, self._database, self._allowances, charge.id)
        calls = SchemaCalls(self.pool, new_log, schema, pages)
        return await calls.extract(client.model.context_tokens)

    async def _extract_built_in(self, request: OcrRequest, pages: Sequence[PackedPage]) -> Entries:
        arguments = pages, request.options.extract, await self._attachments(request.document)
        seconds = tasks.cpu_seconds_max(len(pages))
        return await self.pool.run(tasks.extract_built_in, *arguments, cpu_seconds=seconds)

    async def _attachments(self, document: Document) -> list[bytes]:
        """The pages can be extracted without them, so a failure is only logged."""
        if document.format is not Format.PDF:
            return []
        try:
            seconds = tasks.cpu_seconds_max()
            return await self.pool.run(tasks.read_attachments, document, cpu_seconds=seconds)
        except (Problem, WorkerFailed) as error:
            log.warning("attachments unreadable", cause=str(error))
            return []


def _refusal(detail: str) -> Problem:
    return Problem(Code.INVALID_REQUEST, detail)
