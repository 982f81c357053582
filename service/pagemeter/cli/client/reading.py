"""`pagemeter ocr`: price every document, then read them, then say what became of each."""

import asyncio
import hashlib
import json
from collections import Counter, deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from itertools import islice
from typing import Any, Final, Literal, TypeVar

from pagemeter.cli.client.api import Api, Failure
from pagemeter.cli.client.outputs import Folder, Screen
from pagemeter.cli.client.progress import Reporter
from pagemeter.cli.inputs import Input
from pagemeter.cli.output import counted, one_line
from pagemeter.credits import format_credits, parse_credits
from pagemeter.errors import Problem, SetupError

T = TypeVar("T")
Item = TypeVar("Item")

# Half of what an account may have in flight by default.
DOCUMENTS_AT_ONCE: Final = 4
# A longer document could outlast a proxy's patience, so it goes as a job.
DIRECT_PAGES_MAX: Final = 10
POLL_SECONDS: Final = 0.5

Outcome = Literal["read", "already there", "refused", "refunded", "not written"]


@dataclass
class Offer:
    document: Input
    key: str
    pages: int
    price_millicredits: int
    is_paid: bool
    """By an earlier run."""
    is_copy: bool = False
    """Of an earlier document in this run, whose key it shares."""


class Run:
    def __init__(
        self, api: Api, query: dict[str, str], sink: Screen | Folder, reporter: Reporter
    ) -> None:
        self._api, self._query, self._sink, self._reporter = api, query, sink, reporter
        self._outcomes = Counter[Outcome]()
        self._paid: dict[str, int] = {}
        self._bytes_max = 0

    @property
    def went_well(self) -> bool:
        return self._outcomes.keys() <= {"read", "already there"}

    async def price(self, documents: Sequence[Input]) -> list[Offer]:
        self._bytes_max = (await self._api.call("GET", "/balance")).json()["max_document_bytes"]
        offers, keys = [], set()
        self._reporter.begin("Pricing", len(documents))
        async with aclosing(_in_order(self._quote, documents)) as quoted:
            async for _, offer in quoted:
                self._reporter.advance(1)
                if offer:
                    offers.append(offer)
                    offer.is_copy = offer.key in keys
                    keys.add(offer.key)
        return offers

    async def approve(self, offers: Sequence[Offer], cap_millicredits: int | None) -> None:
        due = [offer for offer in offers if not (offer.is_paid or offer.is_copy)]
        total = sum(offer.price_millicredits for offer in due)
        balance = parse_credits((await self._api.call("GET", "/balance")).json()["balance"])
        pages, repeats = counted(sum(o.pages for o in due), "page"), len(offers) - len(due)
        work = f"{pages} in {counted(len(due), 'document')}"
        free = f". Free, as repeats: {counted(repeats, 'document')}" if repeats else ""
        self._reporter.say(f"Price: {format_credits(total)} credits, for {work}{free}.")
        for name, limit in (("--max-credits", cap_millicredits), ("the balance", balance)):
            if limit is not None and total > limit:
                raise SetupError(
                    f"That is more than {name}, {format_credits(limit)}. Nothing was charged."
                )

    async def read(self, offers: Sequence[Offer]) -> None:
        self._reporter.begin("Reading", sum(offer.pages for offer in offers))
        async with aclosing(_in_order(self._read, offers)) as results:
            async for offer, result in results:
                if result:
                    self._deliver(offer, result)

    def summary(self) -> str:
        named: list[Outcome] = ["read", "refused", "refunded"]
        tally = ", ".join(
            f"{self._outcomes[o]:,} {o}" for o in dict.fromkeys([*named, *self._outcomes])
        )
        return f"{tally}. Paid {format_credits(sum(self._paid.values()))} credits."

    async def _quote(self, document: Input) -> Offer | None:
        try:
            data = document.read(self._bytes_max)
            if self._sink.has(document, key := self._key(data)):
                self._outcomes["already there"] += 1
                return None
            answer = await self._post("/quote", data, {"Idempotency-Key": key})
        except (Failure, Problem) as failure:
            self._note(document, "refused", failure.detail)
            return None
        quote, is_paid = answer.json(), "Pagemeter-Charge-Id" in answer.headers
        return Offer(document, key, quote["page_count"], parse_credits(quote["credits"]), is_paid)

    async def _read(self, offer: Offer) -> dict[str, Any] | None:
        shown = 0

        def show(pages_done: int) -> None:
            nonlocal shown
            self._reporter.advance(pages_done - shown)
            shown = pages_done

        try:
            data = offer.document.read(self._bytes_max)
            if self._key(data) != offer.key:
                raise Failure("The file has changed since it was priced.")
            # What was left out of the total must stay free, even if its result expires meanwhile.
            cap = format_credits(0 if offer.is_paid else offer.price_millicredits)
            headers = {"Idempotency-Key": offer.key, "Max-Credits": cap}
            if offer.pages <= DIRECT_PAGES_MAX:
                return dict((await self._post("/ocr", data, headers)).json())
            return await self._await_job((await self._post("/jobs", data, headers)).json(), show)
        except (Failure, Problem) as failure:
            refunded = isinstance(failure, Failure) and failure.refunded
            self._note(offer.document, "refunded" if refunded else "refused", failure.detail)
            return None
        finally:
            show(offer.pages)

    async def _await_job(self, job: dict[str, Any], show: Callable[[int], None]) -> dict[str, Any]:
        while job["state"] in ("queued", "running"):
            await asyncio.sleep(POLL_SECONDS)
            job = (await self._api.call("GET", f"/jobs/{job['id']}")).json()
            show(job["pages_done"])
        if job["result"] is None:
            raise Failure(job["detail"] or "The result is gone.", job["state"] == "refunded")
        return dict(job["result"])

    def _deliver(self, offer: Offer, result: dict[str, Any]) -> None:
        if not offer.is_paid:
            self._paid[offer.key] = parse_credits(result["credits"])
        try:
            with self._reporter.paused(isinstance(self._sink, Screen)):
                self._sink.put(offer.document, offer.key, result)
        except BrokenPipeError:
            raise
        except OSError as error:
            self._note(offer.document, "not written", f"{error.strerror}. A repeat is free.")
            return
        self._outcomes["read"] += 1
        if illegible := [page["number"] for page in result["pages"] if not page["legible"]]:
            name = one_line(offer.document.path)
            self._reporter.say(f"{name}: pages {illegible} are illegible. See --language.")

    def _key(self, data: bytes) -> str:
        """The same for the same request in any run, which is why a repeat pays nothing."""
        digest = hashlib.sha256(data)
        digest.update(json.dumps(self._query, sort_keys=True).encode())
        return f"cli-{digest.hexdigest()}"

    async def _post(self, path: str, data: bytes, headers: dict[str, str]) -> Any:
        return await self._api.call("POST", path, content=data, params=self._query, headers=headers)

    def _note(self, document: Input, outcome: Outcome, detail: str) -> None:
        self._outcomes[outcome] += 1
        self._reporter.say(f"{one_line(document.path)}: {outcome}: {detail}")


async def _in_order(
    work: Callable[[Item], Coroutine[Any, Any, T]], items: Iterable[Item]
) -> AsyncGenerator[tuple[Item, T], None]:
    """Work on a few at once, and give each outcome in its item's turn."""
    window: deque[tuple[Item, asyncio.Task[T]]] = deque()
    waiting = iter(items)
    try:
        while True:
            more = islice(waiting, DOCUMENTS_AT_ONCE - len(window))
            window.extend((item, asyncio.create_task(work(item))) for item in more)
            if not window:
                return
            yield window[0][0], await window[0][1]
            window.popleft()
    finally:
        for _, task in window:
            task.cancel()
        await asyncio.gather(*(task for _, task in window), return_exceptions=True)
