"""The PDFs that a worker keeps open from one page to the next, until their reads end."""

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Final

from pagemeter.providers.local.raster import Pdf

# Orders take turns, so several are open at once. PDFium's cache for each can grow to about the
# size of its file.
OPEN_DOCUMENTS_MAX: Final = 8
# How long a document can stay in a worker after its read.
SWEEP_SECONDS: Final = 0.5

# PDFium is not thread-safe, even across documents.
_pdfium_lock = threading.Lock()
_open: dict[Path, Pdf] = {}  # The longest unused comes first.


@contextmanager
def borrow(path: Path, page_count: int) -> Iterator[Pdf]:
    """Lend the PDF at `path`, and with it the sole right to call PDFium."""
    _start_housekeeping()
    with _pdfium_lock:
        _open[path] = _open.pop(path) if path in _open else Pdf(path, page_count)
        if len(_open) > OPEN_DOCUMENTS_MAX:
            _open.pop(next(iter(_open))).close()
        yield _open[path]


@cache
def _start_housekeeping() -> None:
    threading.Thread(target=_sweep, daemon=True).start()
    atexit.register(_delete_if_orphaned, os.getppid())


def _sweep() -> None:
    # A pool cannot address one worker, so the deleted file is the sign that a read has ended.
    while True:
        time.sleep(SWEEP_SECONDS)
        with _pdfium_lock:
            for path in [path for path in _open if not path.exists()]:
                _open.pop(path).close()


def _delete_if_orphaned(server_pid: int) -> None:
    """A server that was killed could not delete its files."""
    if os.getppid() != server_pid:
        for path in list(_open):
            path.unlink(missing_ok=True)
