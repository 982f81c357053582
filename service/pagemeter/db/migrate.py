"""Brings the schema up to date."""

from pathlib import Path
from typing import Final

import sqlalchemy
from alembic import command, op
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import exc, func, select, text
from sqlalchemy.util import await_only

from pagemeter.db.engine import Database
from pagemeter.errors import SetupError

MIGRATION_LOCK: Final = int.from_bytes(b"pagemetr")
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the migrations inside the package. A checkout keeps them at its top.
MIGRATIONS: Final = (
    _PACKAGE / "migrations"
    if (_PACKAGE / "migrations").is_dir()
    else _PACKAGE.parents[1] / "migrations"
)


async def migrate(database: Database) -> None:
    """A lock serializes replicas that start together, so that only the first one migrates."""
    try:
        async with database.transaction(timeout=None) as tx:
            await tx.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            await tx.run_sync(_upgrade)
    except CommandError as error:
        raise SetupError(f"The database belongs to a newer Pagemeter: {error}") from None
    except exc.ProgrammingError as error:
        raise SetupError(f"Cannot migrate the database: {error.orig}") from None


async def revision(database: Database) -> str | None:
    """None if the database is empty."""
    async with database.connect() as db:
        if await db.scalar(text("SELECT to_regclass('alembic_version')")) is None:
            return None
        return str(await db.scalar(text("SELECT version_num FROM alembic_version")))


async def require_revision(database: Database) -> str:
    if (found := await revision(database)) is None:
        raise SetupError(
            "The database holds no Pagemeter data. Check PAGEMETER_DATABASE_URL or _DATA_DIR, "
            "or set it up with `pagemeter migrate`."
        )
    return found


async def require_current(database: Database) -> None:
    found = await require_revision(database)
    newest, *earlier = (each.revision for each in ScriptDirectory(MIGRATIONS).walk_revisions())
    if found in earlier:
        raise SetupError(
            f"The database is at revision {found}, and this Pagemeter needs {newest}. "
            "Stop the earlier version's servers, and run `pagemeter migrate`."
        )
    if found != newest:
        raise SetupError(f"The database belongs to a newer Pagemeter: it is at revision {found}.")


def _upgrade(connection: sqlalchemy.Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def run_script(script: Path) -> None:
    run_sql(script.read_text(encoding="utf-8"))


def run_sql(statements: str) -> None:
    """For migrations: `op.execute` cannot run several statements at once."""
    driver = op.get_bind().connection.driver_connection
    assert driver is not None
    await_only(driver.execute(statements))
