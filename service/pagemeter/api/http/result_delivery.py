"""Records each attempt to send a result, because two periods are counted from it.

A request with no idempotency key is a retry until `REPLAY_MINUTES` after the last attempt ends,
however it ends. A result is fetched, which shortens its life, only when its last bytes go to a
client that is still there. Loading a result records nothing, since its response may yet be refused.
"""

import asyncio
import math
import time
from contextlib import suppress
from typing import Final
from uuid import UUID

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from pagemeter.api.services import Service
from pagemeter.db import DatabaseUnavailable
from pagemeter.storage import results

# A response that is sent in less than this has not waited for its client.
SLOW_SECONDS: Final = 0.1


class ResultDelivery(Response):
    """Wraps a response that holds a result or its PDF."""

    def __init__(
        self, service: Service, charge_id: UUID, response: Response, *, has_settled_it: bool = False
    ) -> None:
        """The request that has settled a result records nothing, unless it is slow."""
        self.response = response
        self._service, self._charge_id, self._has_settled_it = service, charge_id, has_settled_it

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "HEAD":  # Starlette would go through a stream, for nothing.
            head = {"status": self.response.status_code, "headers": self.response.raw_headers}
            await send({"type": "http.response.start", **head})
            return await send({"type": "http.response.body"})
        unsent_bytes = float(self.response.headers.get("content-length", "inf"))
        is_recorded = self._has_settled_it

        async def send_and_record(message: Message) -> None:
            nonlocal unsent_bytes, is_recorded
            chunk = message.get("body", b"")
            unsent_bytes -= len(chunk)
            # Before the last bytes, so that the client's next request sees the record.
            is_last = message["type"] == "http.response.body" and not message.get("more_body")
            if (is_last or not unsent_bytes) and not is_recorded:
                is_recorded = True
                await self._record(is_fetched=not await Request(scope, receive).is_disconnected())
            if chunk and not message.get("more_body"):
                # The server waits for a slow client before it takes a message, and not after.
                await send({**message, "more_body": True})
                message = {"type": "http.response.body"}
            await send(message)

        began, heartbeat = time.monotonic(), asyncio.create_task(self._record_while_slow())
        try:
            await self.response(scope, receive, send_and_record)
        finally:
            heartbeat.cancel()
            if time.monotonic() - began > SLOW_SECONDS:
                await self._record()

    async def _record_while_slow(self) -> None:
        """Keeps the result from being purged, and the window open even if this server dies."""
        settings = self._service.settings
        seconds = min(settings.replay_minutes * 60 / 3 or math.inf, settings.lease_seconds)
        await asyncio.sleep(SLOW_SECONDS)
        while True:
            await self._record()
            await asyncio.sleep(max(seconds, SLOW_SECONDS))

    async def _record(self, *, is_fetched: bool = False) -> None:
        with suppress(DatabaseUnavailable):  # The result is paid for, so it is sent anyway.
            async with self._service.database.connect() as db:
                await results.record_delivery(db, self._charge_id, is_fetched=is_fetched)
