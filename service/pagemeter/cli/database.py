"""Database access for the operator's commands."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import typer

from pagemeter.db import Connection
from pagemeter.db.migrate import migrate, require_current, revision
from pagemeter.db.startup import connect_database
from pagemeter.settings import load_settings

T = TypeVar("T")


def run_in_transaction(
    work: Callable[[Connection], Awaitable[T]],
    isolation: str = "READ COMMITTED",
    may_create: bool = False,
) -> T:
    """Never upgrades a schema, since servers of an earlier version may be using it.

    `may_create` is for a command that can be the first step of an installation.
    """

    async def run() -> T:
        async with connect_database(load_settings(), may_create) as database:
            if may_create and await revision(database) is None:
                await migrate(database)
                typer.echo("There was no Pagemeter database, so a new one was created.", err=True)
            await require_current(database)
            async with database.transaction(isolation, timeout=None) as tx:
                return await work(tx)

    return asyncio.run(run())
