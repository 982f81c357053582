"""Bounds the memory that responses hold while their clients read them.

A handler returns either a `StreamingResponse`, which holds one chunk at a time, or a whole body.
`Endpoint.serve` passes every account's response through here, so a new route needs nothing more.
A large body or chunk counts against its account until it is sent, and `server/protocol.py` ends a
connection whose client takes too long.
"""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Final
from weakref import WeakValueDictionary

from starlette.responses import Content, Response, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from pagemeter.api.http.result_delivery import ResultDelivery
from pagemeter.errors import Code, Problem
from pagemeter.settings import MIB
from pagemeter.storage.chunks import CHUNK_BYTES

# A result's images may take 48 MiB.
ACCOUNT_BYTES_MAX: Final = 64 * MIB
# A stream's later chunks may be larger than its first, so this much ends one that has begun.
STREAMING_ACCOUNT_BYTES_MAX: Final = 2 * ACCOUNT_BYTES_MAX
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
    unsent_bytes: int = 0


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
        if _is_large(response):
            self._require_room(account)
        return _throttled(response, account)

    async def check_then_send(self, account_id: int, build: Build) -> Response:
        """For a request that may be charged: it is refused before it starts, or not at all."""
        account = self._accounts.setdefault(account_id, _Account())
        self._require_room(account)
        return _throttled(await build(), account)

    def throttle_stream(self, response: Response) -> Response:
        """For a request with no account. All such streams share one limit on builds."""
        if isinstance(response, StreamingResponse):
            return _throttled(response, self._accounts.setdefault(None, _Account()))
        return response

    def _require_room(self, account: _Account) -> None:
        if account.unsent_bytes and (
            account.unsent_bytes >= ACCOUNT_BYTES_MAX
            or sum(each.unsent_bytes for each in self._accounts.values()) >= PROCESS_BYTES_MAX
        ):
            raise _too_much_unread()


def _too_much_unread() -> Problem:
    detail = "The account has too many large responses unread. Read or close them first."
    return Problem(Code.TOO_MANY_REQUESTS, detail, retry_after=RETRY_SECONDS)


def _is_large(response: Response) -> bool:
    if isinstance(response, ResultDelivery):
        return _is_large(response.response)
    return isinstance(response, StreamingResponse) or len(response.body) > CHUNK_BYTES


def _throttled(response: Response, account: _Account) -> Response:
    if isinstance(response, ResultDelivery):
        response.response = _throttled(response.response, account)
        return response
    if isinstance(response, StreamingResponse):
        response.body_iterator = _round_robin(response.body_iterator, account)
    return _CountedResponse(response, account) if _is_large(response) else response


async def _round_robin(chunks: AsyncIterable[Content], account: _Account) -> AsyncIterator[Content]:
    remaining = aiter(chunks)
    while True:
        async with account.builds:
            if account.unsent_bytes >= STREAMING_ACCOUNT_BYTES_MAX:
                raise _too_much_unread()
            chunk = await anext(remaining, None)
        if chunk is None:
            return
        yield chunk


class _CountedResponse(Response):
    """Sends each large body or chunk in parts, and counts it against an account meanwhile."""

    def __init__(self, response: Response, account: _Account) -> None:
        self.status_code, self.raw_headers = response.status_code, response.raw_headers
        self._response, self._account = response, account

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_parts(message: Message) -> None:
            if len(body := message.get("body", b"")) <= CHUNK_BYTES:
                return await send(message)
            self._account.unsent_bytes += len(body)
            try:
                for start in range(0, len(body), CHUNK_BYTES):
                    part = body[start : start + CHUNK_BYTES]
                    await send({**message, "body": part, "more_body": True})
                await send({**message, "body": b""})
            finally:
                self._account.unsent_bytes -= len(body)

        await self._response(scope, receive, send_in_parts)
