"""Opens the database that the settings name, and starts it if it is embedded."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import asyncpg

from pagemeter.db.embedded import EmbeddedServer
from pagemeter.db.engine import TIMEOUT_SECONDS, Database
from pagemeter.db.migrate import migrate
from pagemeter.errors import SetupError
from pagemeter.settings import Settings


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    """Create or migrate the database, as a server or a worker does."""
    async with connect_database(settings, may_create=True) as database:
        if not database.embedded:
            await _check_notifications(database)
        await migrate(database)
        yield database


@asynccontextmanager
async def connect_database(settings: Settings, may_create: bool = False) -> AsyncIterator[Database]:
    """Open the database as it is. `may_create` allows a new data folder."""
    async with AsyncExitStack() as stack:
        if settings.database_url:
            database = Database(settings.database_url.get_secret_value())
        else:
            server = EmbeddedServer(settings.data_dir)
            if not may_create and not server.exists():
                raise SetupError(
                    f"There is no Pagemeter database in {server.home.parent}. "
                    "Check PAGEMETER_DATA_DIR, or create one with `pagemeter migrate`."
                )
            stack.enter_context(server.joined())
            database = Database(server.dsn, server)
        stack.push_async_callback(database.engine.dispose)
        await _check_server(database)
        yield database


async def _check_server(database: Database) -> None:
    try:
        connection = await database.connect_driver()
    except OSError as error:  # First, because a certificate's error is a ValueError too.
        raise SetupError(f"Cannot reach the database: {str(error) or 'timed out'}") from None
    except ValueError:
        # The driver's message quotes the URL, and the URL holds a password.
        raise SetupError(
            "PAGEMETER_DATABASE_URL is not valid. Write postgres://USER:PASSWORD@HOST:PORT/NAME, "
            "with symbols in the password percent-encoded. `sslmode=verify-full` and `verify-ca` "
            "need `sslrootcert`, which may be `system`."
        ) from None
    except (asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise SetupError(f"Cannot reach the database: {error}") from None
    await connection.close()


async def _check_notifications(database: Database) -> None:
    """A pooler in transaction mode loses notifications, and a session's settings with them."""
    channel, heard = f"pagemeter_{secrets.token_hex(8)}", asyncio.Event()
    async with AsyncExitStack() as stack:
        listener = await database.connect_driver()
        stack.push_async_callback(listener.close)
        try:
            await listener.add_listener(channel, lambda *_: heard.set())
            sender = await database.connect_driver()
            stack.push_async_callback(sender.close)
            await sender.execute(f"NOTIFY {channel}")
            await asyncio.wait_for(heard.wait(), TIMEOUT_SECONDS)
        except (TimeoutError, asyncpg.PostgresError) as error:
            raise SetupError(
                f"LISTEN does not work on this database ({str(error) or 'timed out'}). "
                "Connect to the primary directly, or through a pooler in session mode."
            ) from None
