"""Keeps slow results in `.accuracy_cache/`, under a hash of their input and of their code."""

import hashlib
import pickle
import sqlite3
import zlib
from pathlib import Path

import pagemeter

FOLDER = Path(__file__).parents[2] / ".accuracy_cache"
SOURCE = Path(pagemeter.__file__).parent


def fingerprint(*patterns, without=()):
    """Of the package's files that match, weights included."""
    paths = {path for pattern in patterns for path in SOURCE.glob(pattern)}
    paths -= {path for pattern in without for path in SOURCE.glob(pattern)}
    files = sorted(path for path in paths if path.is_file() and path.suffix != ".pyc")
    return hashlib.blake2b(b"".join(path.read_bytes() for path in files), digest_size=8).hexdigest()


class Cache:
    def __init__(self, name, version):
        """Whatever another version stored under this name is deleted."""
        FOLDER.mkdir(exist_ok=True)
        for stale in set(FOLDER.glob(f"{name}-*")) - set(FOLDER.glob(f"{name}-{version}*")):
            stale.unlink(missing_ok=True)
        self._db = sqlite3.connect(FOLDER / f"{name}-{version}", 60, isolation_level=None)
        self._db.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS entries (key PRIMARY KEY, value)"
        )

    def get(self, inputs, compute):
        key = hashlib.sha256(pickle.dumps(inputs)).digest()
        for (stored,) in self._db.execute(
            "SELECT value FROM entries WHERE key = ?", [key]
        ).fetchall():
            return pickle.loads(zlib.decompress(stored))
        value = compute()
        row = key, zlib.compress(pickle.dumps(value), 1)
        self._db.execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", row)
        return value


class CachedMethod:
    """Stands in for an object that has one slow method."""

    def __init__(self, target, method, store):
        call = getattr(target, method)
        setattr(self, method, lambda *args: store.get((method, args), lambda: call(*args)))
