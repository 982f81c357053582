"""What passes between a pool and its workers: pickles, each after its length."""

import struct
from dataclasses import dataclass

FRAME_LENGTH = struct.Struct("!Q")


@dataclass(frozen=True)
class Failure:
    """An unexpected exception in a worker."""

    summary: str
