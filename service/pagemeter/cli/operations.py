"""Commands that run and maintain the service."""

import gc
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from pagemeter.cli.output import one_line, printable
from pagemeter.errors import SetupError

if TYPE_CHECKING:
    from pagemeter.db import Database
    from pagemeter.server.wiring import ProcessConfig

Workers = Annotated[
    int | None, Option(min=1, max=1024, help="OCR processes; by default, one for each core.")
]


def serve(
    context: typer.Context,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    workers: Workers = None,
    jobs: Annotated[bool, Option(help="Also work on jobs.")] = True,
) -> None:
    """Run the service."""
    with _without_collection():
        import uvloop

        from pagemeter.cli.banner import print_banner
        from pagemeter.server import lifecycle

    uvloop.run(lifecycle.serve(_config(context, workers, jobs), host, port, print_banner))


def worker(context: typer.Context, workers: Workers = None) -> None:
    """Work on jobs, on any machine that reaches the database."""
    with _without_collection():
        import uvloop

        from pagemeter.server import lifecycle

    uvloop.run(
        lifecycle.work(
            _config(context, workers, True), lambda: typer.echo("Pagemeter is ready for jobs.")
        )
    )


def _config(context: typer.Context, workers: int | None, take_jobs: bool) -> "ProcessConfig":
    from pagemeter.process_pool.cpus import usable_cpus
    from pagemeter.providers.chat.models import load_models
    from pagemeter.server.wiring import ProcessConfig, make_provider
    from pagemeter.settings import load_settings

    settings, workers = load_settings(), workers or usable_cpus()
    models = load_models(settings)
    provider = context.obj or make_provider(settings, workers)
    return ProcessConfig(settings, provider, workers, take_jobs, models)


def migrate() -> None:
    """Create the database, or bring its schema up to date."""
    import asyncio

    from pagemeter.db import open_database
    from pagemeter.db.migrate import revision
    from pagemeter.settings import load_settings

    async def run() -> None:
        async with open_database(load_settings()) as database:
            typer.echo(f"The database is up to date, at revision {await revision(database)}.")

    asyncio.run(run())


def audit() -> None:
    """Check balances, charges and the ledger in one snapshot. List any faults and exit 1."""
    from datetime import timedelta

    from pagemeter.billing.audit import audit
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.settings import load_settings

    grace = timedelta(seconds=load_settings().lease_seconds)
    report = run_in_transaction(lambda tx: audit(tx, grace), isolation="REPEATABLE READ")
    for fault in report.faults:
        typer.echo(printable(fault))
    verdict = "The books are wrong" if report.faults else "The books are right"
    typer.echo(f"{verdict}. " + ", ".join(f"{t}: {n:,}" for t, n in report.checked.items()))
    raise typer.Exit(1 if report.faults else 0)


def backup(
    file: Path, force: Annotated[bool, Option("--force", help="Replace the file.")] = False
) -> None:
    """Write a snapshot of the database. The service may be running."""
    from pagemeter.db.backup import back_up
    from pagemeter.db.migrate import require_revision

    async def save(database: "Database") -> None:
        await require_revision(database)
        back_up(database, file, overwrite=force)

    _transfer(save, file, may_create=False)
    typer.echo(f"Saved to {one_line(file)}.")


def restore(file: Path) -> None:
    """Load a backup into an empty database, and bring its schema up to date."""
    from pagemeter.db.backup import restore
    from pagemeter.db.migrate import migrate, revision

    async def load(database: "Database") -> None:
        if await revision(database) is not None:
            raise SetupError(
                "The database is not empty. Check PAGEMETER_DATABASE_URL or _DATA_DIR."
            )
        restore(database, file)
        await migrate(database)

    _transfer(load, file, may_create=True)
    typer.echo("Restored. Check it with `pagemeter audit`.")


def _transfer(move: Callable[["Database"], Awaitable[None]], file: Path, may_create: bool) -> None:
    import asyncio

    from pagemeter.db.startup import connect_database
    from pagemeter.settings import load_settings

    async def run() -> None:
        async with connect_database(load_settings(), may_create) as database:
            await move(database)

    try:
        asyncio.run(run())
    except OSError as error:
        raise SetupError(f"{file}: {error.strerror}.") from None


@contextmanager
def _without_collection() -> Iterator[None]:
    """Imports leave little garbage, and looking for it takes a sixth of their time."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
