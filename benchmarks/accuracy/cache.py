"""Keeps slow results in `.accuracy_cache/`, under a hash of their input and of their code."""

import hashlib
import pickle
import sqlite3
import zlib
from functools import partial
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


class CachedDetector:
    def __init__(self, detector, store):
        self._detector, self._store = detector, store

    def detect(self, *args):
        return self._store.get(args, partial(self._detector.detect, *args))

    def search(self, *args):
        return self._store.get(args, partial(self._detector.search, *args))


class CachedRecognizer:
    """Line by line, since another stage may change which lines are read together."""

    def __init__(self, recognizer, store):
        self._recognizer, self._store = recognizer, store

    def recognize(self, lines):
        read = self._recognizer.recognize
        return [self._store.get((a.shape, a.tobytes()), partial(read, [a]))[0] for a in lines]
