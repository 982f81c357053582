"""A limit on CPU time, for native code that a file can send round in circles."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

# The status of a worker that has run over. Unlike a timeout, it owes nothing to a busy machine.
OVERRUN: Final = -signal.SIGVTALRM


@contextmanager
def cpu_budget(seconds: float) -> Iterator[None]:
    """The process ends if the block takes more, and the pool blames the document."""
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
