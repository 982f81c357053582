"""Bounds the memory that responses hold while their clients read them.

A handler returns either a `StreamingResponse`, which holds one chunk at a time, or a whole body.
`Endpoint.serve` passes every account's response through here, so a new route needs nothing more.
A large body counts against its account until it is sent, and `server/protocol.py` ends a
connection whose client takes too long.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Final
from weakref import WeakValueDictionary

from starlette.responses import Content, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from pagemeter.api.http.result_delivery import ResultDelivery
from pagemeter.errors import Code, Problem
from pagemeter.settings import MIB

# What a connection buffers at once. A body that is no larger is not counted.
CHUNK_BYTES: Final = 64 * 1024
# A result of 1,000 dense pages is about 10 MB, so an account can download several at once.
ACCOUNT_BYTES_MAX: Final = 64 * MIB
# Past this, each account is held to one large body, so that none is shut out by the others.
PROCESS_BYTES_MAX: Final = 256 * MIB
# Bodies, or chunks of streams, that are being built. A body's size is known only afterwards.
# This also leaves most of the database's connections to other accounts.
BUILDS_PER_ACCOUNT_MAX: Final = 3
RETRY_SECONDS: Final = 5

Build = Callable[[], Awaitable[Response]]


class LongPoll(Response):
    """A GET handler returns this to wait without holding one of its account's builds."""

    def __init__(self, wait: Callable[[], Awaitable[None]], build: Build) -> None:
        self.wait, self.build = wait, build


@dataclass(eq=False)
class _Account:
    builds: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(BUILDS_PER_ACCOUNT_MAX)
    )
    readers: Counter[bytes] = field(default_factory=Counter)
    """The number of clients that are reading each body."""

    @property
    def unsent_bytes(self) -> int:
        return sum(map(len, self.readers))


class Deliveries:
    """The responses that this process is building or sending, by account."""

    def __init__(self) -> None:
        self._accounts = WeakValueDictionary[int | None, _Account]()

    async def fetch(self, account_id: int, build: Build) -> Response:
        """For a request that changes nothing, and so can be refused once its size is known."""
        account = self._accounts.setdefault(account_id, _Account())
        async with account.builds:
            response = await build()
        if isinstance(response, LongPoll):
            await response.wait()
            return await self.fetch(account_id, response.build)
        content = response.response if isinstance(response, ResultDelivery) else response
        if _is_large(content) and content.body not in account.readers:
            self._require_room(account)
        return self._bound(account_id, account, response)

    async def check_then_send(self, account_id: int, build: Build) -> Response:
        """For a request that may be charged: it is refused before it starts, or not at all."""
        account = self._accounts.setdefault(account_id, _Account())
        self._require_room(account)
        return self._bound(account_id, account, await build())

    def throttle_stream(self, account_id: int | None, response: Response) -> Response:
        """Make an account's streams take turns. Requests with no account share one set of turns."""
        if isinstance(response, StreamingResponse):
            account = self._accounts.setdefault(account_id, _Account())
            response.body_iterator = _in_turns(response.body_iterator, account)
        return response

    def _bound(self, account_id: int, account: _Account, response: Response) -> Response:
        if isinstance(response, ResultDelivery):
            response.response = self._bound(account_id, account, response.response)
            return response
        if _is_large(response):
            return _CountedResponse(response, account)
        return self.throttle_stream(account_id, response)

    def _require_room(self, account: _Account) -> None:
        if account.readers and (
            account.unsent_bytes >= ACCOUNT_BYTES_MAX
            or sum(each.unsent_bytes for each in self._accounts.values()) >= PROCESS_BYTES_MAX
        ):
            detail = "The account has too many large responses unread. Read or close them first."
            raise Problem(Code.TOO_MANY_REQUESTS, detail, retry_after=RETRY_SECONDS)


async def _in_turns(chunks: AsyncIterable[Content], account: _Account) -> AsyncIterator[Content]:
    remaining = aiter(chunks)
    while True:
        async with account.builds:
            chunk = await anext(remaining, None)
        if chunk is None:
            return
        yield chunk


def _is_large(response: Response) -> bool:
    return not isinstance(response, StreamingResponse) and len(response.body) > CHUNK_BYTES


class _CountedResponse(Response):
    """Counts against an account while it is sent. Readers of equal bodies share one copy."""

    def __init__(self, response: Response, account: _Account) -> None:
        self.status_code, self.raw_headers = response.status_code, response.raw_headers
        self._account = account
        body = bytes(response.body)
        self._body = next((held for held in account.readers if held == body), body)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, readers = self._body, self._account.readers
        head = {"status": self.status_code, "headers": self.raw_headers}
        readers[body] += 1
        try:
            await send({"type": "http.response.start", **head})
            for start in range(0, len(body), CHUNK_BYTES):
                chunk = body[start : start + CHUNK_BYTES]
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        finally:
            readers[body] -= 1
            if not readers[body]:
                del readers[body]
