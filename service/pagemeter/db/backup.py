"""Backup and restore with pg_dump and psql, from the embedded server or else from the PATH."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Final
from urllib.parse import unquote, urlsplit

from pagemeter.db.engine import Database
from pagemeter.errors import SetupError

_DUMP_TRAILER: Final = b"-- PostgreSQL database dump complete"
# A setting in the dump's header that servers before version 17 do not know.
_VERSION_17_SETTING: Final = b"SET transaction_timeout = 0;"


def back_up(database: Database, target: Path, overwrite: bool) -> None:
    """Write to a temporary file first, so that a failure leaves an earlier backup intact."""
    target = target.resolve()
    if target.exists() and not target.is_file():
        raise SetupError(f"{target} is not a plain file.")
    if target.exists() and target.stat().st_size and not overwrite:
        raise SetupError(f"{target} exists. Choose another name, or replace it with --force.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        _run(database, "pg_dump", ["--no-owner", "--no-privileges", f"--file={draft}"])
        with draft.open("r+b", buffering=0) as file:
            head = file.read(4096)
            file.seek(0)
            file.write(head.replace(_VERSION_17_SETTING, b"--".ljust(len(_VERSION_17_SETTING))))
            os.fsync(file.fileno())
        draft.replace(target)


def restore(database: Database, source: Path) -> None:
    with source.open("rb") as file:
        file.seek(max(0, source.stat().st_size - 1024))
        if _DUMP_TRAILER not in file.read():  # psql would load half a file with no error.
            raise SetupError(f"{source} is cut off, or is not a backup.")
    options = [
        "--no-psqlrc",
        "--single-transaction",
        "--set=ON_ERROR_STOP=1",
        f"--file={source.absolute()}",
    ]
    _run(database, "psql", options)


def _run(database: Database, name: str, options: list[str]) -> None:
    # The embedded server's programs are built without TLS, so they are used only for it.
    program = database.embedded.program(name) if database.embedded else shutil.which(name)
    if program is None:
        raise SetupError(f"{name} is not on the PATH. Install PostgreSQL's client programs.")
    # Any user can read a command line, so the password goes in the environment.
    password = urlsplit(database.dsn).password
    dsn = database.dsn.replace(f":{password}@", "@", 1)
    env = {**os.environ, "PGPASSWORD": unquote(password)} if password else None
    command = [program, "--no-password", f"--dbname={dsn}", *options]
    done = subprocess.run(command, env=env, capture_output=True, check=False)
    if done.returncode:
        raise SetupError(done.stderr.decode(errors="replace").strip().partition("\n")[0])
