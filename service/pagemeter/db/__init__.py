"""Postgres: the connection pool, the tables, the embedded server and the migration runner."""

from pagemeter.db.engine import Connection, Database, DatabaseUnavailable
from pagemeter.db.startup import open_database

__all__ = ["Connection", "Database", "DatabaseUnavailable", "open_database"]
