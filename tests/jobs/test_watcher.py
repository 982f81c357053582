import asyncio
from uuid import uuid4

import pytest

from pagemeter.jobs import watcher
from pagemeter.jobs.watcher import JobWatcher
from tests.fixtures.pdf import build_pdf
from tests.support.servers import Server


@pytest.mark.anyio
async def test_a_close_is_found_by_a_poll_or_else_by_its_notification(database, monkeypatch):
    monkeypatch.setattr(watcher, "POLL_SECONDS", 600)
    here, elsewhere = JobWatcher(database), JobWatcher(database)
    polled, job_id = asyncio.Event(), uuid4()
    here.on_close(uuid4(), polled.set)
    async with here.running(), asyncio.timeout(30):
        await polled.wait()
        async with here.while_open(job_id):
            await elsewhere.announce_closed(job_id)
            await asyncio.Event().wait()


@pytest.mark.slow
def test_a_wait_does_not_delay_a_shutdown(dsn, threads):
    with Server(database_url=dsn, jobs=False) as server:
        client = server.account()
        job_id = client.submit(build_pdf(1))
        wait = threads.submit(client.job, job_id, wait=30)
        client.job(job_id, wait=0.5)
        server.process.terminate()
        assert wait.result(15)["state"] == "queued"
