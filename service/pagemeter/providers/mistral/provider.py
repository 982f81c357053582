"""Calls the remote server, with bounded retries inside one deadline."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Final, cast

import httpx

from pagemeter.backoff import parse_retry_after
from pagemeter.datamodel.packing import PackedPage
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.errors import Code, Problem
from pagemeter.process_pool import Pool, WorkerFailed
from pagemeter.process_pool.worker import WorkerLimits
from pagemeter.providers.local import LocalProvider
from pagemeter.providers.mistral import bodies
from pagemeter.providers.mistral.empty_pages import refund_skipped_print
from pagemeter.providers.mistral.refusals import Refusal, RetryableFailure
from pagemeter.providers.protocol import InferenceCallback, OcrRequest, ProviderUnavailable
from pagemeter.providers.remote import ATTEMPTS_MAX, TIMEOUT, read_body, retrying
from pagemeter.settings import MIB, Settings

# A dense page is about 10 KB of text. The rest is room for images, blocks and word scores.
RESPONSE_BYTES_MAX: Final = 128 * MIB
# An error lists at most the numbers of a call's pages.
ERROR_BYTES_MAX: Final = MIB
# Mistral's limit for one call.
CALL_PAGES_MAX: Final = 1000


class MistralProvider:
    name = "mistral"

    def __init__(self, settings: Settings) -> None:
        base = str(settings.provider_url).rstrip("/").removesuffix("/ocr").removesuffix("/v1")
        self._url = f"{base}/v1/ocr"
        self._model, self._seconds = settings.provider_model, settings.provider_seconds
        self._document_bytes_max = settings.provider_max_bytes
        headers = {"Content-Type": "application/json"}
        if settings.provider_key:
            headers["Authorization"] = f"Bearer {settings.provider_key.get_secret_value()}"
        self._client = httpx.AsyncClient(headers=headers, timeout=TIMEOUT)
        limits = WorkerLimits(settings.max_worker_bytes)
        self._pool = Pool(2, limits=limits)
        self._local = LocalProvider(2, settings.page_seconds, Languages(), limits)

    async def start(self) -> None:
        """A trial call would cost money, and the local engine loads when a page needs it."""

    async def close(self) -> None:
        await self._client.aclose()
        await self._pool.close()
        await self._local.close()

    def check(self, request: OcrRequest) -> None:
        """The API takes neither a mode nor a language: the server decides both."""
        if "pdf" in request.options.include:
            detail = "This server's OCR engine gives no word boxes, which a searchable PDF needs."
            raise Problem(Code.INVALID_REQUEST, detail)

    async def read(self, request: OcrRequest, on_inference: InferenceCallback) -> list[PackedPage]:
        seconds = self._seconds
        deadline = time.monotonic() + seconds
        try:
            async with asyncio.timeout(seconds):
                pages = await self._read(request, on_inference, deadline)
        except TimeoutError:
            raise Problem(Code.PROVIDER_TIMEOUT, cause=f"no answer in {seconds:g} s") from None
        except WorkerFailed as error:
            raise Problem(Code.PROVIDER_FAILED, cause=str(error)) from None
        return await refund_skipped_print(pages, request, self._local)

    async def _read(
        self, request: OcrRequest, on_inference: InferenceCallback, deadline: float
    ) -> list[PackedPage]:
        """Make as many calls as the server's limits need."""
        run, seconds = self._pool.run, self._seconds
        pages: list[PackedPage] = []
        waiting, sent, pages_max = list(request.numbers), set[int](), CALL_PAGES_MAX
        while waiting:
            part = replace(request, numbers=waiting[:pages_max])
            call = await run(
                bodies.write_call, part, self._model, self._document_bytes_max, cpu_seconds=seconds
            )
            on_inference(len(set(call.numbers) - sent))
            sent.update(call.numbers)
            done = call.numbers
            try:
                answer = await self._post_with_retries(call, request.is_batch, deadline)
                pages += await run(
                    bodies.read_response,
                    answer,
                    call.numbers,
                    request.image_bytes_per_page,
                    request.mistral_options is not None,
                    cpu_seconds=seconds,
                )
            except Problem as problem:
                # Another Pagemeter refuses a call that is mostly illegible. The call may be one
                # part of a legible document, so the rest is sent again, and the pipeline judges.
                done = _illegible_numbers(problem, call.numbers)
                pages += map(bodies.unread_page, done)
                if not done:
                    may_split = problem.code in (Code.DOCUMENT_TOO_LARGE, Code.ILLEGIBLE_DOCUMENT)
                    if not may_split or len(call.numbers) == 1:
                        raise
                    pages_max = len(call.numbers) // 2
            waiting = sorted(set(waiting) - set(done))
        return pages

    async def _post_with_retries(self, call: bodies.Call, is_batch: bool, deadline: float) -> bytes:
        attempts = 1 if is_batch else ATTEMPTS_MAX  # A job has a retry budget of its own.
        retry = retrying(attempts, deadline - time.monotonic(), RetryableFailure)
        return await retry(self._post, call)

    async def _post(self, call: bodies.Call) -> bytes:
        """Return the body of a 200, and raise for any other answer."""
        headers, status = {"Idempotency-Key": call.idempotency_key}, None
        try:
            async with self._client.stream(
                "POST", self._url, content=call.body, headers=headers
            ) as response:
                if (status := response.status_code) == 200:
                    return await read_body(response, RESPONSE_BYTES_MAX)
                refusal = Refusal.parse(await read_body(response, ERROR_BYTES_MAX))
        except httpx.RequestError as error:
            cause = f"the call failed with {type(error).__name__}"
            if status == 200:
                raise RetryableFailure(cause) from None
            raise ProviderUnavailable(Code.PROVIDER_FAILED, cause) from None
        raise refusal.as_problem(status, parse_retry_after(response.headers.get("Retry-After", "")))


def _illegible_numbers(problem: Problem, numbers: Sequence[int]) -> Sequence[int]:
    """Version 0.1.0 does not list them, so its refusal is clear only for a single page."""
    if problem.code is not Code.ILLEGIBLE_DOCUMENT:
        return []
    places = set(cast(list[int], problem.fields["illegible_pages"]))
    return [n for place, n in enumerate(numbers, 1) if place in places or len(numbers) == 1]
