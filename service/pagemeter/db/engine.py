"""The connection pool. Every kind of outage raises `DatabaseUnavailable`."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    asynccontextmanager,
    closing,
    contextmanager,
    suppress,
)
from typing import Any, Final, TypeAlias, cast

import asyncpg
from sqlalchemy import event, exc
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from pagemeter.db.embedded import EmbeddedServer
from pagemeter.db.url import translate
from pagemeter.errors import Code, Problem, SetupError

Connection: TypeAlias = AsyncConnection
Record: TypeAlias = Mapping[Any, Any]

POSTGRES_VERSION_MIN: Final = 15
# A connection is held for one statement at a time, never while a page is read.
CONNECTIONS_MAX: Final = 10
# Our statements take milliseconds, so a longer wait means that the server is down.
TIMEOUT_SECONDS: Final = 10
# For a statement that carries a whole document.
BULK_SECONDS: Final = 60
# For Postgres to confirm that it has cancelled a statement.
CANCEL_SECONDS: Final = 2
# Connection lost, standby, rolled back, out of resources, shutting down, I/O error.
TRANSIENT_SQLSTATES: Final = ("08", "25006", "40", "53", "57", "58")
# Raised by the trigger `forbid_if_erased`, when a request loses a race with an erasure.
ERASED_SQLSTATE: Final = "PM001"
DRIVER_ERRORS: Final = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)

# A statement, because PgBouncer refuses these as start-up parameters. The money functions lock a
# row and then read, which needs a fresh snapshot. The other settings keep rows and parameters out
# of Postgres's log, and two of them need a privilege.
_CONFIGURE_SESSION: Final = """
    SELECT set_config(name, value, false)
    FROM (VALUES
        ('default_transaction_isolation', 'read committed'),
        ('log_parameter_max_length_on_error', '0'),
        ('log_parameter_max_length', '0'),
        ('log_error_verbosity', 'terse')
    ) AS wanted (name, value) JOIN pg_settings USING (name)
    WHERE context = 'user' OR has_parameter_privilege(name, 'SET')
"""


class DatabaseUnavailable(Problem):
    """Postgres did not answer. A statement that was in flight may still have committed."""

    def __init__(self, error: BaseException) -> None:
        message = str(error).partition("\n")[0] or type(error).__name__
        super().__init__(Code.UNAVAILABLE, cause=f"database: {message}", retry_after=2)


class Database:
    def __init__(self, dsn: str, embedded: EmbeddedServer | None = None) -> None:
        url = translate(dsn)
        self.dsn = url.dsn
        self.connect_seconds = url.connect_seconds or TIMEOUT_SECONDS
        self.embedded = embedded
        self.engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self.connect_driver,
            isolation_level="AUTOCOMMIT",
            pool_size=CONNECTIONS_MAX,
            max_overflow=0,
            pool_use_lifo=True,  # The backend that was used last still has warm CPU caches.
            hide_parameters=True,
        )
        event.listen(self.engine.sync_engine, "checkout", _refuse_if_closed)

    async def connect_driver(self) -> "asyncpg.Connection[asyncpg.Record]":
        # asyncpg reads the URL itself, because SQLAlchemy's reading of it loses `sslmode`.
        connection = await asyncpg.connect(self.dsn, timeout=self.connect_seconds)
        try:
            if (version := connection.get_server_version().major) < POSTGRES_VERSION_MIN:
                raise SetupError(f"The database is PostgreSQL {version}; 15 or later is needed.")
            await connection.execute(_CONFIGURE_SESSION, timeout=TIMEOUT_SECONDS)
        except BaseException:
            connection.terminate()
            raise
        return connection

    @asynccontextmanager
    async def connect(self, timeout: float | None = TIMEOUT_SECONDS) -> AsyncIterator[Connection]:
        """Each statement commits by itself, in one round trip."""
        with _translated_errors():
            async with asyncio.timeout(timeout), self.engine.connect() as connection:
                yield connection

    @asynccontextmanager
    async def transaction(
        self, isolation: str = "READ COMMITTED", timeout: float | None = TIMEOUT_SECONDS
    ) -> AsyncIterator[Connection]:
        async with self.connect(timeout) as connection:
            await connection.execution_options(isolation_level=isolation)
            async with connection.begin():
                yield connection

    def snapshot(self) -> AbstractAsyncContextManager[Connection]:
        """For a report, whose statements must agree with each other and may be slow."""
        return self.transaction("REPEATABLE READ", BULK_SECONDS)

    async def fetch_row(self, statement: str, *args: object) -> Record | None:
        """Run and commit one statement on the driver, for a third of the CPU time of `connect`."""
        with _translated_errors():
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    with closing(await self.engine.raw_connection()) as pooled:
                        return await _fetch_from_driver(pooled.driver_connection, statement, args)
            except (asyncpg.PostgresError, self.engine.dialect.loaded_dbapi.Error) as error:
                # SQLAlchemy wraps these only on a connection of its own.
                raise exc.DBAPIError(statement, None, error) from error

    async def ping(self) -> None:
        async with self.connect(timeout=3) as db:
            await db.exec_driver_sql("SELECT 1")


async def fetch_row(db: Database | Connection, statement: str, *args: object) -> Record | None:
    """The first row of a statement with `$1` parameters. A connection may be in a transaction."""
    if isinstance(db, Database):
        return await db.fetch_row(statement, *args)
    row = (await db.exec_driver_sql(statement, args)).first()
    return row._mapping if row else None


async def _fetch_from_driver(driver: Any, statement: str, args: Sequence[object]) -> Record | None:
    try:
        return cast("Record | None", await driver.fetchrow(statement, *args))
    except BaseException:
        # Closing waits until Postgres has cancelled the statement, which could otherwise commit
        # later. If that fails, it drops the connection. The pool replaces a closed one.
        with suppress(OSError, *DRIVER_ERRORS):
            await asyncio.wait_for(driver.close(), CANCEL_SECONDS)
        raise


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        sqlstate = getattr(error.orig, "sqlstate", None) or "08"
        if error.connection_invalidated or sqlstate.startswith(TRANSIENT_SQLSTATES):
            raise DatabaseUnavailable(error.orig or error) from error
        if sqlstate == ERASED_SQLSTATE:
            raise Problem(Code.CONFLICT, "The account has been erased.") from None
        raise
    except (OSError, exc.TimeoutError, *DRIVER_ERRORS) as error:
        raise DatabaseUnavailable(error) from error


def _refuse_if_closed(connection: Any, *_: object) -> None:
    # After a restart of Postgres this finds the dead connections without the cost of a ping.
    if connection.driver_connection.is_closed():
        raise exc.DisconnectionError
