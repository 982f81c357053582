import asyncio

import pytest
from starlette.responses import StreamingResponse

from pagemeter.api.delivery import BUILDS_PER_ACCOUNT_MAX, Deliveries


@pytest.mark.anyio
async def test_an_accounts_streams_take_turns_and_delay_no_other_account():
    deliveries, started, released = Deliveries(), [], asyncio.Event()

    async def download(account_id):
        async def chunks():
            started.append(account_id)
            if account_id == 1:
                await released.wait()
            yield b"chunk"

        response = deliveries.pace(account_id, StreamingResponse(chunks()))
        return [chunk async for chunk in response.body_iterator]

    crowd = asyncio.gather(*(download(1) for _ in range(20)))
    assert await asyncio.create_task(download(2)) == [b"chunk"]
    assert started.count(1) == BUILDS_PER_ACCOUNT_MAX
    released.set()
    assert await crowd == [[b"chunk"]] * 20
