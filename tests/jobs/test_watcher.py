import asyncio
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from pagemeter.jobs import watcher
from pagemeter.jobs.watcher import JobWatcher
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.servers import Server, eventually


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


@pytest.mark.anyio
async def test_polls_go_on_while_postgres_has_no_connection_to_spare(database, dsn, postgres):
    name = urlsplit(dsn).path[1:]
    sql(postgres.dsn, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    jobs = JobWatcher(database)
    async with jobs.running(), asyncio.timeout(5), jobs.while_open(uuid4()):
        await asyncio.Event().wait()


@pytest.mark.anyio
async def test_notifications_arrive_again_after_the_connection_is_lost(database, dsn, monkeypatch):
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.05)
    listeners = "FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"

    async def listener_other_than(pid):
        query = f"SELECT pid {listeners} AND state = 'idle' AND pid <> $1"
        return (await asyncio.to_thread(eventually, lambda: sql(dsn, query, pid)))[0]["pid"]

    async with JobWatcher(database).running():
        first = await listener_other_than(0)
        sql(dsn, "SELECT pg_terminate_backend($1)", first)
        assert await listener_other_than(first)


@pytest.mark.slow
def test_a_wait_does_not_delay_a_shutdown(dsn, threads):
    with Server(database_url=dsn, jobs=False) as server:
        client = server.account()
        job_id = client.submit(build_pdf(1))
        wait = threads.submit(client.job, job_id, wait=30)
        client.job(job_id, wait=0.5)
        server.process.terminate()
        assert wait.result(15)["state"] == "queued"
