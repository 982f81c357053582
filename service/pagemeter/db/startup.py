"""Opens the database that the settings name: starts it if it is embedded, and migrates it."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import asyncpg

from pagemeter.db.embedded import EmbeddedServer
from pagemeter.db.engine import Database
from pagemeter.db.migrate import migrate
from pagemeter.errors import SetupError
from pagemeter.settings import Settings

POSTGRES_VERSION_MIN = 15


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    async with connect_database(settings) as database:
        await migrate(database)
        yield database


@asynccontextmanager
async def connect_database(settings: Settings) -> AsyncIterator[Database]:
    """Open the database without migrating it."""
    async with AsyncExitStack() as stack:
        if settings.database_url:
            database = Database(settings.database_url.get_secret_value())
        else:
            server = stack.enter_context(EmbeddedServer(settings.data_dir).joined())
            database = Database(server.dsn, server)
        stack.push_async_callback(database.engine.dispose)
        await _check_server(database)
        yield database


async def _check_server(database: Database) -> None:
    try:
        connection = await database.connect_driver()
    except ValueError:
        # The driver's message quotes the URL, and the URL holds a password.
        raise SetupError(
            "PAGEMETER_DATABASE_URL is not valid. Write postgres://USER:PASSWORD@HOST:PORT/NAME, "
            "with symbols in the password percent-encoded."
        ) from None
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise SetupError(f"Cannot reach the database: {str(error) or 'timed out'}") from None
    version = connection.get_server_version().major
    await connection.close()
    if version < POSTGRES_VERSION_MIN:
        raise SetupError(f"The database is PostgreSQL {version}; 15 or later is needed.")
