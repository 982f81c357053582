"""A limit on CPU time, for native code that a file can send into an endless loop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

# The exit status of a worker that went over. Unlike a timeout, a busy machine cannot cause it.
CPU_BUDGET_EXCEEDED: Final = -signal.SIGVTALRM


@contextmanager
def cpu_budget(seconds: float) -> Iterator[None]:
    """The process ends if the block takes more, and the pool blames the document."""
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
