"""A statement fails in the same way on the driver as on a SQLAlchemy connection."""

import asyncio
import secrets
from functools import partial
from urllib.parse import urlsplit

import pytest
from sqlalchemy import exc

from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.db.engine import fetch_row
from tests.support.postgres import sql
from tests.support.servers import eventually

pytestmark = pytest.mark.anyio


async def on_a_connection(database, statement):
    async with database.connect() as db:
        return await fetch_row(db, statement)


@pytest.fixture(params=[fetch_row, on_a_connection])
def fetch(request):
    return request.param


async def test_a_server_that_turns_connections_away_is_an_outage(fetch, dsn):
    role = f"role_{secrets.token_hex(6)}"
    sql(dsn, f"CREATE ROLE {role} LOGIN PASSWORD 'p' CONNECTION LIMIT 0")
    with pytest.raises(DatabaseUnavailable) as outage:
        await fetch(Database(f"postgresql://{role}:p@{dsn.partition('@')[2]}"), "SELECT 1")
    assert "too many connections" in outage.value.cause


async def test_the_pool_outlives_every_kind_of_failure(fetch, dsn):
    database = Database(dsn)
    for statement, error in {
        "SELECT pg_terminate_backend(pg_backend_pid())": DatabaseUnavailable,
        "SELECT 1 / 0": exc.DBAPIError,
        "SELECT pg_sleep(60)": TimeoutError,
    }.items():
        with pytest.raises(error):
            await asyncio.wait_for(fetch(database, statement), 1 if error is TimeoutError else 60)
        assert (await fetch(database, "SELECT 1 AS one"))["one"] == 1
    assert database.engine.pool.checkedout() == 0
    await database.engine.dispose()


async def test_a_statement_that_is_given_up_is_cancelled_in_postgres(fetch, dsn):
    """Otherwise each would keep a backend while it waits for a lock, and then commit."""
    database, statement = Database(dsn), "SELECT pg_sleep(600)"
    running = "SELECT FROM pg_stat_activity WHERE state = 'active' AND query = $1 AND datname = $2"
    is_running = partial(sql, dsn, running, statement, urlsplit(dsn).path[1:])
    fetching = asyncio.create_task(fetch(database, statement))
    await asyncio.to_thread(eventually, is_running)
    fetching.cancel()
    await asyncio.to_thread(eventually, lambda: not is_running(), 5)
    await asyncio.wait([fetching])
    await database.engine.dispose()
