"""A statement fails in the same way on the driver as on a SQLAlchemy connection."""

import asyncio
import secrets

import pytest
from sqlalchemy import exc

from pagemeter.db import Database, DatabaseUnavailable
from pagemeter.db.engine import fetch_row
from tests.support.postgres import sql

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
