"""Calls the server from a command. The HTTP client is imported late, so that --help is instant."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from pagemeter.cli.output import printable

if TYPE_CHECKING:
    import httpx

    from pagemeter.cli.client.api import ApiClient

T = TypeVar("T")


def run_with_client(work: Callable[["ApiClient"], Awaitable[T]]) -> T:
    import asyncio

    from pagemeter.cli.client.api import connect

    async def run() -> T:
        async with connect(
            lambda reason: typer.echo(f"Waiting: {printable(reason)}", err=True)
        ) as api:
            return await work(api)

    return asyncio.run(run())


def call(method: str, path: str, **options: Any) -> "httpx.Response":
    return run_with_client(lambda api: api.call(method, path, **options))


def to_query(**options: object) -> dict[str, str]:
    """The options that were given."""
    return {name: str(value) for name, value in options.items() if value is not None}
