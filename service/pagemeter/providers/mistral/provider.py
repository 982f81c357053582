"""Calls the remote server, with bounded retries inside one deadline."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Final

import httpx
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

from pagemeter.datamodel.responses import PageResult
from pagemeter.errors import Code, Problem
from pagemeter.process_pool import Pool, WorkerFailed
from pagemeter.providers.mistral import bodies
from pagemeter.providers.protocol import OcrRequest
from pagemeter.settings import MIB, Settings

ATTEMPTS_MAX: Final = 4
FIRST_BACKOFF_SECONDS: Final = 0.25
CONNECT_SECONDS_MAX: Final = 10
# A dense page is about 10 KB of text, and we ask for no images.
RESPONSE_BYTES_MAX: Final = 128 * MIB

_TRANSIENT_STATUSES: Final = (408, 429, 500, 502, 503, 504)
# These statuses blame the document, so they stay 4xx. Clients retry a 5xx, which cannot help.
_DOCUMENT_FAULTS: Final = {
    413: Code.DOCUMENT_TOO_LARGE,
    415: Code.UNREADABLE_DOCUMENT,
    422: Code.UNREADABLE_DOCUMENT,
}
_BACKOFF: Final = wait_exponential(FIRST_BACKOFF_SECONDS) + wait_random(0, FIRST_BACKOFF_SECONDS)


class _TransientError(Exception):
    def __init__(self, cause: str, retry_after_seconds: float = 0) -> None:
        self.cause, self.retry_after_seconds = cause, retry_after_seconds


def _wait_seconds(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, _TransientError)
    return max(_BACKOFF(state), error.retry_after_seconds)


class MistralProvider:
    name = "mistral"

    def __init__(self, settings: Settings) -> None:
        base = str(settings.provider_url).rstrip("/").removesuffix("/ocr").removesuffix("/v1")
        self._url = f"{base}/v1/ocr"
        self._model, self._seconds = settings.provider_model, settings.provider_seconds
        headers = {"Content-Type": "application/json"}
        if settings.provider_key:
            headers["Authorization"] = f"Bearer {settings.provider_key.get_secret_value()}"
        self._client = httpx.AsyncClient(
            headers=headers, timeout=httpx.Timeout(None, connect=CONNECT_SECONDS_MAX)
        )
        self._pool = Pool(2)

    async def start(self) -> None:
        """There is nothing to load, and a trial call would cost money."""

    async def close(self) -> None:
        await self._client.aclose()
        await self._pool.close()

    def check(self, request: OcrRequest) -> None:
        """The API takes neither a mode nor a language: the server decides both."""

    async def read(
        self, request: OcrRequest, on_inference: Callable[[int], None]
    ) -> list[PageResult]:
        seconds = self._seconds
        deadline = time.monotonic() + seconds
        try:
            async with asyncio.timeout(seconds):
                return await self._read(request, on_inference, deadline)
        except TimeoutError:
            raise Problem(Code.PROVIDER_TIMEOUT, cause=f"no answer in {seconds:g} s") from None
        except WorkerFailed as error:
            raise Problem(Code.PROVIDER_FAILED, cause=str(error)) from None

    async def _read(
        self, request: OcrRequest, on_inference: Callable[[int], None], deadline: float
    ) -> list[PageResult]:
        run, seconds, numbers = self._pool.run, self._seconds, request.numbers
        body = await run(bodies.write_request, request, self._model, timeout=seconds)
        on_inference(len(numbers))
        status, answer = await self._post_with_retries(body, deadline)
        if status == 200:
            return await run(bodies.read_response, answer, numbers, timeout=seconds)

        # Another Pagemeter refuses a call that is mostly illegible. The call may be only one batch
        # of a legible job, so its other pages are sent again, and the pipeline judges the whole.
        pages = await run(bodies.read_refusal, answer, numbers, timeout=seconds)
        if not pages:
            raise _failure(status)
        if rest := sorted(set(numbers) - {page.number for page in pages}):
            pages += await self._read(replace(request, numbers=rest), lambda _: None, deadline)
        return pages

    async def _post_with_retries(self, request: bytes, deadline: float) -> tuple[int, bytes]:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_TransientError),
            wait=_wait_seconds,
            stop=stop_after_attempt(ATTEMPTS_MAX) | stop_before_delay(deadline - time.monotonic()),
            reraise=True,
        )
        try:
            return await retrying(self._post, request)
        except _TransientError as error:
            cause = f"{error.cause}, on attempt {retrying.statistics['attempt_number']}"
            raise Problem(Code.PROVIDER_FAILED, cause=cause) from None

    async def _post(self, request: bytes) -> tuple[int, bytes]:
        """Return the status and body of a 200 or a 422, and raise for any other."""
        try:
            async with self._client.stream("POST", self._url, content=request) as response:
                status = response.status_code
                if status in _TRANSIENT_STATUSES:
                    retry_after = _parse_retry_after(response.headers.get("Retry-After", ""))
                    raise _TransientError(f"the provider answered {status}", retry_after)
                if status not in (200, 422):
                    raise _failure(status)
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > RESPONSE_BYTES_MAX:
                        raise Problem(
                            Code.PROVIDER_FAILED, cause="the provider's answer is too large"
                        )
                return status, bytes(body)
        except httpx.RequestError as error:
            raise _TransientError(f"the call failed with {type(error).__name__}") from None


def _failure(status: int) -> Problem:
    code = _DOCUMENT_FAULTS.get(status, Code.PROVIDER_FAILED)
    return Problem(code, cause=f"the provider answered {status}")


def _parse_retry_after(retry_after: str) -> float:
    """The header holds seconds or a date."""
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
