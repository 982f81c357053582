"""Calls the server, and waits out whatever will pass."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Final

import httpx

from pagemeter.errors import SetupError

DEFAULT_URL: Final = "http://127.0.0.1:8000"
# A busy server is waited for without end. One that is down gets this long to come back.
OUTAGE_SECONDS_MAX: Final = 300
# Longer than a server lets a read of a few pages take.
TIMEOUT: Final = httpx.Timeout(1800, connect=10)


class Failure(SetupError):
    """The server said no. That ends one document, or else the command."""

    def __init__(self, detail: str, refunded: bool = False) -> None:
        super().__init__(detail)
        self.detail, self.refunded = detail, refunded


@dataclass
class Api:
    http: httpx.AsyncClient
    on_wait: Callable[[str], None]
    has_answered: bool = False

    async def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Every call that pays has an Idempotency-Key, so any call is safe to repeat."""
        down_since, backoff = None, 0.5
        while True:
            try:
                answer = await self.http.request(method, path, **options)
            except httpx.RequestError as error:
                if (
                    isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                    and not self.has_answered
                ):
                    raise SetupError(
                        f"Cannot reach {self._place}: {error or 'timed out'}. "
                        "Start `pagemeter serve`, or set PAGEMETER_URL."
                    ) from None
                # No Failure, which would end one document: the others would fare no better.
                failure = SetupError(
                    "The server cannot be reached. A repeat pays for nothing twice."
                )
                is_busy, asked = False, ""
            else:
                self.has_answered = True
                if answer.is_success:
                    return answer
                failure, is_busy = self._judge(answer), answer.status_code in (409, 429)
                asked = answer.headers.get("Retry-After", "")
            down_since = None if is_busy else down_since or time.monotonic()
            if down_since and time.monotonic() - down_since > OUTAGE_SECONDS_MAX:
                raise failure
            self.on_wait(str(failure))
            await asyncio.sleep(int(asked) if asked.isdecimal() else backoff)
            backoff = min(2 * backoff, 15)

    def _judge(self, answer: httpx.Response) -> Failure:
        """Return a failure that will pass, and raise any other."""
        status = answer.status_code
        is_ours = answer.headers.get("content-type") == "application/problem+json"
        problem = answer.json() if is_ours else {"detail": f"{self._place} answered {status}."}
        if status in (401, 403):
            raise SetupError(f"The server refused PAGEMETER_API_KEY. {problem['detail']}")
        failure = Failure(problem["detail"], problem.get("refunded") is True)
        # A proxy's 502 or 504 says nothing of the charge. Ours comes with its refund.
        if status in (409, 429, 503) or (status in (502, 504) and not is_ours):
            return failure
        raise failure

    @property
    def _place(self) -> httpx.URL:
        return self.http.base_url.copy_with(userinfo=b"")


@asynccontextmanager
async def connect(on_wait: Callable[[str], None]) -> AsyncIterator[Api]:
    url = os.environ.get("PAGEMETER_URL") or DEFAULT_URL
    key = os.environ.get("PAGEMETER_API_KEY", "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise SetupError("Set PAGEMETER_API_KEY to an account's key.")
    try:
        if httpx.URL(url).scheme not in ("http", "https"):
            raise httpx.InvalidURL("no scheme")
    except httpx.InvalidURL:
        raise SetupError(f"PAGEMETER_URL must be a URL such as {DEFAULT_URL}.") from None
    headers = {"Authorization": f"Bearer {key}"}
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=TIMEOUT) as http:
        yield Api(http, on_wait)
