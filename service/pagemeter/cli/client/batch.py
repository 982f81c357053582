"""A run of `pagemeter ocr`: quote every document, read them, and report the outcomes."""

import asyncio
import json
from collections import Counter, deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, Final, Literal, TypeVar
from urllib.parse import quote as percent_encode

import httpx

from pagemeter.cli.client.api import ApiClient, ApiError
from pagemeter.cli.client.notes import (
    extraction_note,
    has_failed_extraction,
    legibility_notes,
    model_note,
)
from pagemeter.cli.client.progress import Reporter
from pagemeter.cli.client.purchase import Purchase
from pagemeter.cli.client.writers import Download, FolderWriter, StdoutWriter, is_complete
from pagemeter.cli.inputs import InputFile
from pagemeter.cli.output import one_line, pluralize
from pagemeter.cli.passwords import Passwords
from pagemeter.credits import format_credits, parse_credits
from pagemeter.errors import Code, Problem, SetupError

T = TypeVar("T")
Item = TypeVar("Item")

# Half of what an account may have in flight by default.
DOCUMENTS_AT_ONCE: Final = 4
# A longer document could exceed a proxy's timeout, so it is sent as a job.
DIRECT_PAGES_MAX: Final = 10
# The server answers as soon as a job ends. Until then, the progress bar moves this often.
JOB_WAIT_SECONDS: Final = 1

_MEDIA_TYPES: Final = {"text": "text/plain", "markdown": "text/markdown", "pdf": "application/pdf"}
# JSON allows these in a string, but some readers of JSON Lines end a line at them.
_LINE_SEPARATORS: Final = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}

Outcome = Literal["read", "already there", "refused", "refunded", "not written", "not extracted"]


@dataclass
class QuotedDocument:
    document: InputFile
    purchase: Purchase
    pages: int
    price_millicredits: int
    charge_id: str | None
    """The charge of an earlier run."""
    is_copy: bool = False
    """It duplicates an earlier document in this run, and shares its idempotency key."""

    @property
    def is_paid(self) -> bool:
        return self.charge_id is not None


class Batch:
    def __init__(
        self,
        api: ApiClient,
        query: dict[str, str],
        writer: StdoutWriter | FolderWriter,
        reporter: Reporter,
        reread: bool,
    ) -> None:
        self._api, self._query, self._writer, self._reporter = api, query, writer, reporter
        self._keeps_complete = "language" in query and not reread
        self._extracts, self._rereads = "extract" in query or "schema" in query, reread
        self.extracted: dict[Path, list[dict[str, Any]]] = {}
        """By document, including those that an earlier run wrote."""
        self._outcomes = Counter[Outcome]()
        self._paid: dict[str, int] = {}
        self._bytes_max = 0
        self._passwords = Passwords(partial(reporter.paused, True))

    @property
    def succeeded(self) -> bool:
        return self._outcomes.keys() <= {"read", "already there"}

    async def price(self, documents: Sequence[InputFile]) -> list[QuotedDocument]:
        self._bytes_max = (await self._api.call("GET", "/balance")).json()["max_document_bytes"]
        answers = []
        self._reporter.begin("Pricing", len(documents))
        async with aclosing(_in_order(self._quote_unless_locked, documents)) as results:
            async for document, answer in results:
                self._reporter.advance(1)
                answers.append((document, answer))
        # Passwords are asked for only now, because a prompt would stall the uploads in flight.
        quotes, keys = [], set()
        for document, answer in answers:
            if quoted := await self._quote_locked(document) if answer == "locked" else answer:
                quotes.append(quoted)
                quoted.is_copy = quoted.purchase.key in keys
                keys.add(quoted.purchase.key)
        return quotes

    async def approve(self, quotes: Sequence[QuotedDocument], cap_millicredits: int | None) -> None:
        due = [quoted for quoted in quotes if not (quoted.is_paid or quoted.is_copy)]
        total = sum(quoted.price_millicredits for quoted in due)
        account = (await self._api.call("GET", "/balance")).json()
        # A restricted key is not told the balance, and a key may have no budget.
        balance, budget = (
            parse_credits(account[name]) if account.get(name) else None
            for name in ("balance", "budget_left")
        )
        pages, repeats = (
            pluralize(sum(quoted.pages for quoted in due), "page"),
            len(quotes) - len(due),
        )
        work = f"{pages} in {pluralize(len(due), 'document')}"
        free = f". Free, as repeats: {pluralize(repeats, 'document')}" if repeats else ""
        # The price of a model or of extraction is given back for each page that does not use it.
        price = "at most " * ("model" in self._query or self._extracts) + format_credits(total)
        self._reporter.say(f"Price: {price} credits, for {work}{free}.")
        limits = {
            "--max-credits": cap_millicredits,
            "the balance": balance,
            "what is left of the key's budget": budget,
        }
        for name, limit in limits.items():
            if limit is not None and total > limit:
                raise SetupError(
                    f"That is more than {name}, {format_credits(limit)}. Nothing was charged."
                )

    async def read(self, quotes: Sequence[QuotedDocument]) -> None:
        self._reporter.begin("Reading", sum(quoted.pages for quoted in quotes))
        async with aclosing(_in_order(self._read, quotes)) as results:
            async for quoted, download in results:
                if download:
                    self._write_result(quoted, download)

    def summary(self, skipped: Sequence[Path]) -> Iterator[str]:
        if skipped:
            yield f"Skipped: {', '.join(map(one_line, skipped))}"
        named: list[Outcome] = ["read", "refused", "refunded"]
        tally = ", ".join(
            f"{self._outcomes[o]:,} {o}" for o in dict.fromkeys([*named, *self._outcomes])
        )
        tally += f", {len(skipped):,} skipped" if skipped else ""
        yield f"{tally}. Paid {format_credits(sum(self._paid.values()))} credits."

    async def _quote_unless_locked(
        self, document: InputFile
    ) -> QuotedDocument | Literal["locked"] | None:
        try:
            return await self._quote(document, self._passwords.given)
        except (ApiError, Problem) as error:
            if isinstance(error, Problem) and error.code is Code.PASSWORD_REQUIRED:
                return "locked"
            if error.detail.startswith(("--schema: ", "--extract: ")):  # Every document would fail.
                raise SetupError(error.detail) from None
            self._report_failure(document, "refused", error.detail)
            return None

    async def _quote_locked(self, document: InputFile) -> QuotedDocument | None:
        attempt = partial(self._quote, document)
        try:
            return await self._passwords.unlock(document.path, attempt, has_tried_given=True)
        except (ApiError, Problem) as error:
            self._report_failure(document, "refused", error.detail)
            return None

    async def _quote(self, document: InputFile, password: str) -> QuotedDocument | None:
        data, document.password = document.read(self._bytes_max), password
        quoted = await self._quote_purchase(document, data, Purchase.of(data, self._query))
        # A key replays a failed extraction, so another attempt has its own.
        for attempt in count(1) if self._extracts else ():
            earlier = await self._stored_result(quoted) if quoted else self._writer.load(document)
            if not (earlier and has_failed_extraction(earlier)):
                break
            purchase = Purchase.of(data, self._query, attempt)
            retry = await self._quote_purchase(document, data, purchase)
            if retry and not (retry.is_paid or self._rereads):
                break
            quoted = retry
        if not quoted:
            written = self._writer.load(document) if self._extracts else None
            self._count("already there", document, written or {})
        return quoted

    async def _quote_purchase(
        self, document: InputFile, data: bytes, purchase: Purchase
    ) -> QuotedDocument | None:
        """None if the output exists. A document read in full is not reread in a new language."""
        if self._writer.has(document, purchase.key):
            return None
        if self._keeps_complete and self._writer.has_complete(document, purchase.base_key):
            return None
        quoted = await self._ask_price(document, data, purchase)
        if self._keeps_complete and not quoted.is_paid:
            earlier = await self._ask_price(document, data, purchase.without_language())
            if (result := await self._stored_result(earlier)) and is_complete(result):
                return None if self._writer.has(document, purchase.base_key) else earlier
        return quoted

    async def _ask_price(
        self, document: InputFile, data: bytes, purchase: Purchase
    ) -> QuotedDocument:
        answer = await self._post("/quote", data, purchase, _password_header(document))
        quote, charge_id = answer.json(), answer.headers.get("Pagemeter-Charge-Id")
        price = parse_credits(quote["credits"])
        return QuotedDocument(document, purchase, quote["page_count"], price, charge_id)

    async def _stored_result(self, quoted: QuotedDocument) -> dict[str, Any] | None:
        if not quoted.is_paid:
            return None
        try:
            stored = await self._api.call("GET", f"/charges/{quoted.charge_id}/result")
        except ApiError:  # It was refunded, or its result is gone.
            return None
        return dict(stored.json())

    async def _read(self, quoted: QuotedDocument) -> Download | None:
        shown = 0

        def show(pages_done: int) -> None:
            nonlocal shown
            self._reporter.advance(pages_done - shown)
            shown = pages_done

        try:
            data = quoted.document.read(self._bytes_max)
            if Purchase.of(data, quoted.purchase.query, quoted.purchase.attempt) != quoted.purchase:
                raise ApiError("The file has changed since it was priced.")
            # A document quoted as free must stay free, even if its stored result expires meanwhile.
            cap = format_credits(0 if quoted.is_paid else quoted.price_millicredits)
            headers = {"Max-Credits": cap} | _password_header(quoted.document)
            if quoted.pages <= DIRECT_PAGES_MAX:
                result = (await self._post("/ocr", data, quoted.purchase, headers)).json()
            else:
                job = (await self._post("/jobs", data, quoted.purchase, headers)).json()
                result = await self._await_job(job, show)
            if not quoted.is_paid:
                self._paid[quoted.purchase.key] = parse_credits(result["credits"])
            return await self._download(result)
        except (ApiError, Problem) as error:
            refunded = isinstance(error, ApiError) and error.refunded
            self._report_failure(
                quoted.document, "refunded" if refunded else "refused", error.detail
            )
            return None
        finally:
            show(quoted.pages)

    async def _await_job(self, job: dict[str, Any], show: Callable[[int], None]) -> dict[str, Any]:
        while job["state"] in ("queued", "running"):
            path = f"/jobs/{job['id']}?wait={JOB_WAIT_SECONDS}"
            job = (await self._api.call("GET", path)).json()
            show(job["pages_done"])
        if job["result"] is None:
            raise ApiError(job["detail"] or "The result is gone.", job["state"] == "refunded")
        return dict(job["result"])

    async def _download(self, result: dict[str, Any]) -> Download:
        if self._writer.output_format in ("json", "csv"):
            return Download(result, json.dumps(result, ensure_ascii=False).encode())
        path, query = f"/charges/{result['id']}", self._writer.format_query
        if self._writer.output_format == "chunks":
            chunks = (await self._api.call("GET", f"{path}/chunks", params=query)).json()["chunks"]
            lines = (f"{json.dumps(chunk, ensure_ascii=False)}\n" for chunk in chunks)
            return Download(result, "".join(lines).translate(_LINE_SEPARATORS).encode())
        accept = {"Accept": _MEDIA_TYPES[self._writer.output_format]}
        answer = await self._api.call("GET", f"{path}/result", params=query, headers=accept)
        return Download(result, answer.content)

    def _write_result(self, quoted: QuotedDocument, download: Download) -> None:
        try:
            with self._reporter.paused(isinstance(self._writer, StdoutWriter)):
                self._writer.put(quoted.document, quoted.purchase, download)
        except BrokenPipeError:
            raise
        except OSError as error:
            self._report_failure(
                quoted.document, "not written", f"{error.strerror}. A repeat is free."
            )
            return
        self._count("read", quoted.document, download.result)
        notes = [f"{note} See --language." for note in legibility_notes(download.result)]
        if model := self._query.get("model"):
            notes.append(model_note(model, download.result))
        for note in notes:
            self._reporter.say(f"{one_line(quoted.document.path)}: {note}")

    def _count(self, outcome: Outcome, document: InputFile, result: dict[str, Any]) -> None:
        self._outcomes["not extracted" if has_failed_extraction(result) else outcome] += 1
        if self._writer.output_format == "csv":
            self.extracted[document.path] = result["extracted"]
        if note := extraction_note(result):
            self._reporter.say(f"{one_line(document.path)}: {note}")

    async def _post(
        self, path: str, data: bytes, purchase: Purchase, headers: dict[str, str]
    ) -> httpx.Response:
        headers = {"Idempotency-Key": purchase.key} | headers
        query = dict(purchase.query)
        body: dict[str, Any] = {"content": data}
        if schema := query.pop("schema", None):
            body = {"files": {"file": data}, "data": {"schema": schema}}
        return await self._api.call("POST", path, params=query, headers=headers, **body)

    def _report_failure(self, document: InputFile, outcome: Outcome, detail: str) -> None:
        self._outcomes[outcome] += 1
        self._reporter.say(f"{one_line(document.path)}: {outcome}: {detail}")


def _password_header(document: InputFile) -> dict[str, str]:
    encoded = percent_encode(document.password, errors="surrogateescape")
    return {"Pagemeter-Password": encoded} if encoded else {}


async def _in_order(
    work: Callable[[Item], Coroutine[Any, Any, T]], items: Iterable[Item]
) -> AsyncGenerator[tuple[Item, T], None]:
    """Process a few items concurrently, and yield the results in input order."""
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
