"""An HTTP client that retries transient errors."""

import asyncio
import os
import re
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Final

import httpx

from pagemeter.cli.flags import name_flags
from pagemeter.errors import Code, Problem, SetupError

DEFAULT_URL: Final = "http://127.0.0.1:8000"
# A busy server is retried indefinitely, and an unavailable one for this long.
OUTAGE_SECONDS_MAX: Final = 300
# Longer than the server's own deadline for reading a few pages.
TIMEOUT: Final = httpx.Timeout(1800, connect=10)


class ApiError(SetupError):
    """An error response. It fails the current document, or the command if there is none."""

    def __init__(self, detail: str, refunded: bool = False) -> None:
        self.detail, self.refunded = name_flags(detail), refunded
        super().__init__(self.detail)


@dataclass
class ApiClient:
    http: httpx.AsyncClient
    on_wait: Callable[[str], None]
    has_connected: bool = False

    async def call(
        self, method: str, path: str, *, can_repeat: bool = True, **options: Any
    ) -> httpx.Response:
        """Every call that pays has an Idempotency-Key, so it is safe to repeat."""
        down_since, backoff = None, 0.5
        while True:
            try:
                response = await self.http.request(method, path, **options)
            except httpx.RequestError as error:
                cannot_connect = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if cannot_connect and not self.has_connected:
                    raise SetupError(
                        f"Cannot reach {self._url}: {error or 'timed out'}. "
                        "Start `pagemeter serve`, or set PAGEMETER_URL."
                    ) from None
                # Not an ApiError, which fails one document: the others would fail too.
                failure = SetupError(
                    "The server cannot be reached. Nothing is paid for twice if you retry."
                )
                is_busy, retry_after = False, ""
            else:
                self.has_connected = True
                if response.is_success:
                    return response
                failure = self._transient_error(response)
                is_busy = response.status_code in (409, 429)
                retry_after = response.headers.get("Retry-After", "")
            if not (can_repeat or is_busy):
                raise SetupError("The server gave no answer, but may have made the change. Check.")
            down_since = None if is_busy else down_since or time.monotonic()
            if down_since and time.monotonic() - down_since > OUTAGE_SECONDS_MAX:
                raise failure
            self.on_wait(str(failure))
            await asyncio.sleep(int(retry_after) if retry_after.isdecimal() else backoff)
            backoff = min(2 * backoff, 15)

    def _transient_error(self, response: httpx.Response) -> ApiError:
        """Return the response's error if it is transient, and raise it otherwise."""
        status = response.status_code
        is_ours = response.headers.get("content-type") == "application/problem+json"
        problem = response.json() if is_ours else {"detail": f"{self._url} answered {status}."}
        if status in (401, 403):
            raise SetupError(f"The server refused PAGEMETER_API_KEY. {problem['detail']}")
        if problem.get("code") == Code.PRICE_ABOVE_CAP:  # The cap was the quote.
            raise ApiError("The price has risen since the quote. Run it again for a new one.")
        if problem.get("code") == Code.PASSWORD_REQUIRED:
            raise Problem(Code.PASSWORD_REQUIRED)
        failure = ApiError(problem["detail"], problem.get("refunded") is True)
        if problem.get("code") == Code.CONFLICT:  # Unlike the other 409, waiting does not end it.
            raise failure
        # A proxy's 502 or 504 says nothing of the charge. Ours comes with its refund.
        if status in (409, 429, 503) or (status in (502, 504) and not is_ours):
            return failure
        raise failure

    @property
    def _url(self) -> httpx.URL:
        return self.http.base_url.copy_with(userinfo=b"")


@asynccontextmanager
async def connect(on_wait: Callable[[str], None]) -> AsyncIterator[ApiClient]:
    url = os.environ.get("PAGEMETER_URL") or DEFAULT_URL
    key = os.environ.get("PAGEMETER_API_KEY", "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise SetupError("Set PAGEMETER_API_KEY to an account's key.")
    try:
        if (scheme := httpx.URL(url).scheme) not in ("http", "https"):
            raise httpx.InvalidURL("no scheme")
    except httpx.InvalidURL:
        raise SetupError(f"PAGEMETER_URL must be a URL such as {DEFAULT_URL}.") from None
    headers = {"Authorization": f"Bearer {key}"}
    # Loading the certificates takes longer than a request, and plain HTTP needs none.
    verify = scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    async with httpx.AsyncClient(
        base_url=url, headers=headers, timeout=TIMEOUT, verify=verify
    ) as http:
        yield ApiClient(http, on_wait)
