"""Finds the damage that image decoders pass over. This runs in a worker."""

import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

from pagemeter.errors import Code, Problem

# Some encoders leave a few stray bytes after a JPEG's last block. More than this, unless it is
# padding, means that the decoder lost its place and finished early.
JPEG_STRAY_BYTES_MAX: Final = 16

_LOST_DATA: Final = re.compile(r"(?i)premature end|bad \w+ code|instead of RST|not enough image")
_JPEG_LEFT_OVER: Final = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
_JPEG_PADDED_END: Final = bytes(JPEG_STRAY_BYTES_MAX) + b"\xff\xd9"


def damaged(cause: str) -> Problem:
    detail = "The image is damaged or cut off. Save or scan it again, and send the new file."
    return Problem(Code.UNREADABLE_DOCUMENT, detail, cause=cause)


def find_damage(
    warnings: str, data: bytes, stray_bytes_max: int = JPEG_STRAY_BYTES_MAX
) -> str | None:
    stray = _JPEG_LEFT_OVER.search(warnings)
    if stray and int(stray[1]) > stray_bytes_max and _JPEG_PADDED_END not in data:
        return stray[0]
    lost = _LOST_DATA.search(warnings)
    return lost[0] if lost else None


def decoder_warnings(data: bytes) -> str:
    """Pillow silently fills in lost rows. OpenCV lets libjpeg and libpng print warnings."""
    import cv2  # Here, because the server imports this module to name its functions.
    import numpy as np

    # Some sizes, such as 1 by 1, cannot be shrunk.
    with captured_stderr() as printed, suppress(cv2.error):
        cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_8)
    return printed.getvalue()


@contextmanager
def captured_stderr() -> Iterator[io.StringIO]:
    """Once the block ends, it holds what native libraries printed."""
    printed = io.StringIO()
    with tempfile.TemporaryFile() as file:
        stderr = os.dup(2)
        try:
            os.dup2(file.fileno(), 2)
            yield printed
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        file.seek(0)
        printed.write(file.read().decode(errors="replace"))
