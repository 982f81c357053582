"""Database access for the operator's commands."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pagemeter.db import Connection, open_database
from pagemeter.settings import load_settings

T = TypeVar("T")


def run_in_transaction(
    work: Callable[[Connection], Awaitable[T]], isolation: str = "READ COMMITTED"
) -> T:
    async def run() -> T:
        async with (
            open_database(load_settings()) as database,
            database.transaction(isolation, timeout=None) as tx,
        ):
            return await work(tx)

    return asyncio.run(run())
