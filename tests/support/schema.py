"""Dumps a database's schema. `python -m tests.support.schema` writes migrations/schema.sql."""

import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from alembic import command
from alembic.config import Config

from pagemeter.db.embedded import EmbeddedServer
from tests.support.postgres import create_database
from tests.support.servers import ROOT, in_transaction

FILE = ROOT / "migrations/schema.sql"
PREAMBLE = """\
-- The schema after every migration, grouped by table. It is for reading, and is never run.
-- `make schema` generates it. The migrations in versions/ have the comments.
"""
# pg_dump writes this comment before each object.
OBJECT_HEADER = re.compile(r"^--\n-- Name: .*\n--\n", re.MULTILINE)
SESSION_SETTING = re.compile(r"^SET default_\w+ = .*;$", re.MULTILINE)
OWNING_TABLE = re.compile(
    r"(?:(?:CREATE|ALTER) TABLE(?: ONLY)?|CREATE [A-Z ]*(?:INDEX|TRIGGER) .*? ON) (\w+)"
    r"|(?:CREATE|ALTER) SEQUENCE (\w+)_id_seq"
)


def migrate(dsn, revision="head"):
    def upgrade(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(ROOT / "migrations"))
        command.upgrade(config, revision)

    in_transaction(dsn, lambda tx: tx.run_sync(upgrade))


def definitions(postgres, dsn):
    """The SQL of each object in the database, in pg_dump's order."""
    options = ["--schema-only", "--no-owner", "--no-privileges", f"--dbname={dsn}"]
    dump = subprocess.check_output([postgres.program("pg_dump"), *options], text=True)
    dump = dump.partition("--\n-- PostgreSQL database dump complete")[0]
    dump = SESSION_SETTING.sub("", dump).replace("public.", "")
    return [definition.strip() for definition in OBJECT_HEADER.split(dump)[1:]]


def generate(postgres):
    """The text of schema.sql: each table with its constraints, indexes and triggers."""
    dsn = create_database(postgres)
    migrate(dsn)
    tables, others = defaultdict(list), []
    for definition in definitions(postgres, dsn):
        if match := OWNING_TABLE.match(definition):
            tables[match[1] or match[2]].append(definition)
        else:
            others.append(definition)
    sections = [f"-- Table {name}\n\n" + "\n".join(tables[name]) for name in sorted(tables)]
    return "\n\n".join([PREAMBLE.strip(), *sections, "-- Types and functions", *others]) + "\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, EmbeddedServer(Path(folder)).joined() as server:
        FILE.write_text(generate(server))
