"""The interface of an inference runtime."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pagemeter.documents.raster import Pixels

Tensor = NDArray[np.float32]


class Network(Protocol):
    def metadata(self, key: str) -> str: ...

    def padded_width(self, width: int) -> int:
        """The width at which a line of text runs fastest. It is no less than `width`."""

    def run(self, batch: Tensor) -> Tensor:
        """The result is valid until the next run."""


def to_batch(pixels: Pixels) -> Tensor:
    """A batch of one image, with its channels first and its levels from -1 to 1."""
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[np.newaxis], np.float32) / 127.5 - 1
