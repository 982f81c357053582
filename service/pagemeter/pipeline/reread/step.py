"""Rereads the pages of a request, or of a job's batch."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Final, TypeVar
from uuid import UUID

from cachetools import TTLCache

from pagemeter.accounts.cpu_allowances import CpuAllowances
from pagemeter.datamodel import tree
from pagemeter.datamodel.document import Document
from pagemeter.datamodel.packing import PackedPage, pack_page
from pagemeter.db import Database
from pagemeter.errors import Code, Problem
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.pipeline.call_log import CallLog
from pagemeter.pipeline.concurrency import gather
from pagemeter.pipeline.reread.calls import Answers, PageCalls
from pagemeter.pipeline.reread.crops import Crop
from pagemeter.pipeline.reread.merging import could_become_read, merge
from pagemeter.pipeline.reread.regions import Region, find_regions, is_unread
from pagemeter.process_pool import Pool, WorkerFailed
from pagemeter.providers.chat.client import ChatClient
from pagemeter.providers.protocol import OcrRequest
from pagemeter.settings import Settings

T = TypeVar("T")

# A batch that fails keeps its answers until its next attempt, so that an outage does not have
# them paid for again and again. A job waits for about ten minutes at most.
INTERRUPTED_BATCHES_MAX: Final = 1000
INTERRUPTED_SECONDS_MAX: Final = 15 * 60


class Rereader:
    def __init__(
        self, clients: Mapping[str, ChatClient], pool: Pool, database: Database, settings: Settings
    ) -> None:
        prices = {name: client.model.price_per_page for name, client in clients.items()}
        self.prices = {name: price for name, price in prices.items() if price is not None}
        """In millicredits, of each model that a request may name."""
        self._clients = clients
        self._pool, self._database, self._page_seconds = pool, database, settings.page_seconds
        self._allowances = CpuAllowances(database, settings)
        self._interrupted: TTLCache[tuple[UUID, int], Answers] = TTLCache(
            INTERRUPTED_BATCHES_MAX, INTERRUPTED_SECONDS_MAX
        )

    def find_price(self, name: str) -> int:
        if name not in self.prices:
            offered = f"Choose from {', '.join(self.prices)}." if self.prices else "It has none."
            raise Problem(Code.INVALID_REQUEST, f"model: this server has no {name}. {offered}")
        return self.prices[name]

    async def reread(self, request: OcrRequest, pages: list[PackedPage]) -> list[PackedPage]:
        """Without a model in the request, nothing is sent anywhere."""
        if (name := request.options.model) is None:
            return pages
        client, batch = self._clients[name], (request.purchase_id, request.numbers[0])
        answers = self._interrupted.pop(batch, {})
        remaining, done = iter(pages), list[PackedPage]()

        async def reread_remaining() -> None:
            for page in remaining:
                log = CallLog(client, self._database, self._allowances, request.purchase_id)
                calls = PageCalls(log, page.number, answers)
                done.append(await self._reread_page(request, page, calls))

        try:
            with STAGE_SECONDS.labels("reread").time():
                # Enough pages to fill the model, so that the others' crops take no memory yet.
                await gather(reread_remaining() for _ in pages[: client.model.concurrency])
        except Problem:
            if request.is_batch:
                self._interrupted[batch] = answers
            raise
        return sorted(done, key=lambda page: page.number)

    async def _reread_page(
        self, request: OcrRequest, packed: PackedPage, calls: PageCalls
    ) -> PackedPage:
        page, regions = await asyncio.to_thread(_plan, packed)
        crops = await self._run(_cut_crops, request, page.number, regions) if regions else {}
        sent = [regions[index] for index in crops]
        if is_unread(page) and not could_become_read(page, sent):
            crops, sent = {}, []
        readings = await gather(calls.read(i, regions[i], crop) for i, crop in crops.items())
        accepted = [(region, it) for region, it in zip(sent, readings, strict=True) if it]
        overlay = packed.overlay
        if accepted:
            await asyncio.to_thread(merge, page, accepted)
        if accepted and not is_unread(page):
            page.model = calls.log.client.name
            if "pdf" in request.options.include:
                overlay = await self._run(_overlay_from_tree, request, page)
        else:
            await calls.log.count_as_waste()
        with_words = request.options.needs_words
        return await asyncio.to_thread(lambda: pack_page(_as_stored(page, with_words), overlay))

    async def _run(self, function: Callable[..., T], request: OcrRequest, *args: object) -> T:
        try:
            seconds = self._page_seconds
            return await self._pool.run(function, request.document, *args, cpu_seconds=seconds)
        except WorkerFailed as error:
            raise Problem(Code.PROVIDER_FAILED, cause=f"rereading: {error}") from None


def _plan(packed: PackedPage) -> tuple[tree.Page, list[Region]]:
    page = packed.unpack()
    return page, find_regions(page)


def _as_stored(page: tree.Page, with_words: bool) -> tree.Page:
    """Without what the engine added only for this step."""
    if not with_words:
        return tree.drop_words(page)
    for line in page.lines:
        line.words = [tree.Word(w.text, w.box, w.confidence) for w in line.words]
    return page


# These run in a worker. The server only names them, and must load no renderer.
def _cut_crops(document: Document, number: int, regions: Sequence[Region]) -> dict[int, Crop]:
    from pagemeter.pipeline.reread.cutting import cut_crops

    return cut_crops(document, number, regions)


def _overlay_from_tree(document: Document, page: tree.Page) -> bytes | None:
    from pagemeter.export.searchable_pdf.from_tree import overlay_from_tree

    return overlay_from_tree(document, page)
