"""What passes between a pool and its workers: pickles, each after a header."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final

# The pickle's length.
CALL_HEADER: Final = struct.Struct("!Q")
# The same, and the CPU seconds that the worker has used since it started.
REPLY_HEADER: Final = struct.Struct("!Qd")


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    cpu_seconds: float
    makes_state: bool = False
    """The worker keeps the result, and passes it to each later function."""


@dataclass(frozen=True)
class Failure:
    """An unexpected exception in a worker."""

    summary: str
