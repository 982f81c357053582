"""What passes between a pool and its workers: pickles, each after its length."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

FRAME_LENGTH = struct.Struct("!Q")


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    seconds: float
    make_state: Callable[[], object] | None


@dataclass(frozen=True)
class Failure:
    """An unexpected exception in a worker."""

    summary: str
