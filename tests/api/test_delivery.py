import asyncio
from types import SimpleNamespace
from uuid import uuid4

import pytest
from starlette.responses import Response, StreamingResponse

from pagemeter.api.http.delivery import (
    BUILDS_PER_ACCOUNT_MAX,
    STREAMING_ACCOUNT_BYTES_MAX,
    Deliveries,
)
from pagemeter.api.http.result_delivery import ResultDelivery
from pagemeter.errors import Problem
from pagemeter.settings import Settings


@pytest.mark.anyio
async def test_an_accounts_streams_take_turns_and_delay_no_other_account():
    deliveries, started, released = Deliveries(), [], asyncio.Event()

    async def download(account_id):
        async def chunks():
            started.append(account_id)
            if account_id == 1:
                await released.wait()
            yield b"chunk"

        async def build():
            return response

        response = StreamingResponse(chunks())
        await deliveries.check_then_send(account_id, build)
        return [chunk async for chunk in response.body_iterator]

    crowd = asyncio.gather(*(download(1) for _ in range(20)))
    assert await asyncio.create_task(download(2)) == [b"chunk"]
    assert started.count(1) == BUILDS_PER_ACCOUNT_MAX
    released.set()
    assert await crowd == [[b"chunk"]] * 20


@pytest.mark.anyio
async def test_a_short_result_ends_with_a_message_that_waits_for_the_client(database):
    """On loopback the kernel takes any short body at once, so no socket can show this."""
    service, bodies = SimpleNamespace(settings=Settings(), database=database), []

    async def send(message):
        bodies.append((message.get("body", b""), message.get("more_body", False)))

    delivery = ResultDelivery(service, uuid4(), Response(b"{}"), has_settled_it=True)
    await delivery({"type": "http", "method": "POST"}, None, send)
    assert bodies[1:] == [(b"{}", True), (b"", False)]


@pytest.mark.anyio
async def test_a_stream_ends_if_its_account_holds_too_many_chunks():
    deliveries, is_stalled, sent = Deliveries(), asyncio.Event(), []
    scope = {"type": "http", "asgi": {"spec_version": "2.4"}}

    async def build():
        return StreamingResponse([bytes(STREAMING_ACCOUNT_BYTES_MAX)])

    async def stall(message):
        if message.get("body"):
            is_stalled.set()
            await asyncio.Future()

    async def take(message):
        sent.append(len(message.get("body", b"")))

    first, second, third = [await deliveries.fetch(1, build) for _ in range(3)]
    stalled = asyncio.create_task(first(scope, None, stall))
    await is_stalled.wait()
    with pytest.raises(Problem, match="too many large responses"):
        await second(scope, None, take)
    stalled.cancel()
    await asyncio.wait([stalled])
    await third(scope, None, take)
    assert sum(sent) == STREAMING_ACCOUNT_BYTES_MAX
