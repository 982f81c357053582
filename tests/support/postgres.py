"""Real databases for tests and benchmarks, on the embedded server."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor

import asyncpg


def sql(dsn, statement, *args):
    """Run one statement on a connection of its own, and commit it."""

    async def run():
        connection = await asyncpg.connect(dsn)
        try:
            return await connection.fetch(statement, *args)
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop.
        return thread.submit(asyncio.run, run()).result()


def create_database(server):
    """The URL of a new, empty database."""
    name = f"test_{secrets.token_hex(6)}"
    sql(server.dsn, f"CREATE DATABASE {name}")
    return server.dsn.replace("/postgres?", f"/{name}?")
