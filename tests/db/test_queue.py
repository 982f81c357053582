import asyncio
from datetime import timedelta

import pytest

from pagemeter.db import queue


@pytest.mark.anyio
async def test_a_retry_waits_for_its_own_delay_and_not_for_a_poll(database, monkeypatch):
    monkeypatch.setattr(queue, "POLL_SECONDS_MAX", 600)
    waits, done = [timedelta(seconds=0.05)] * 2, asyncio.Event()

    async def handle(payload):
        await asyncio.sleep(0.2)  # The consumer has nothing else to do, and goes to sleep.
        return waits.pop() if waits else done.set()

    async with database.transaction() as tx:
        await tx.exec_driver_sql("SELECT 1")
        await queue.enqueue(tx, "topic", [b"message"], range(1))
    async with queue.Consumer(database, "topic", handle, 2, timedelta(hours=1)).running():
        await asyncio.wait_for(done.wait(), 8)
