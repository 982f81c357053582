"""The two networks in the `rapidocr` wheel, on the faster runtime. None of its code is used."""

from functools import cache
from importlib.metadata import distribution
from typing import Final, Protocol

import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import Pixels
from pagemeter.engine.ocr import openvino_network

# OpenVINO builds kernels for each shape of input, which takes about as long as reading a line.
# So lines are padded to one of some sixty lengths, whose kernels are all kept.
LENGTH_STEP_PIXELS_MIN: Final = 16
LENGTHS_PER_DOUBLING: Final = 8
RECOGNIZER_KERNELS_KEPT: Final = 5000
# Pages come in too many shapes to keep. This holds the last one or two.
DETECTOR_KERNELS_KEPT: Final = 200


class Network(Protocol):
    def metadata(self, key: str) -> str: ...

    def run(self, batch: NDArray[np.float32]) -> NDArray[np.float32]: ...


def load() -> None:
    _detector()
    alphabet()


def detect(pixels: Pixels) -> NDArray[np.float32]:
    """Each pixel's chance of lying in the core of a line of text. Valid until the next call."""
    chances: NDArray[np.float32] = _detector().run(_batch(pixels))[0, 0]
    return chances


def recognize(line: Pixels) -> NDArray[np.float32]:
    """Each symbol's chance at each step along one line. Valid until the next call."""
    batch = _batch(line)
    if openvino_network.pays():
        length = line.shape[1]
        step = max(LENGTH_STEP_PIXELS_MIN, 2 ** (length.bit_length() - 1) // LENGTHS_PER_DOUBLING)
        batch = np.pad(batch, [(0, 0)] * 3 + [(0, -length % step)])  # With grey, as in training.
    chances: NDArray[np.float32] = _recognizer().run(batch)[0]
    return chances


@cache
def alphabet() -> list[str]:
    """The text of each symbol. The first is the blank that parts the others."""
    return ["", *_recognizer().metadata("character").split("\n"), " "]


def _batch(pixels: Pixels) -> NDArray[np.float32]:
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[np.newaxis], np.float32) / 127.5 - 1


@cache
def _detector() -> Network:
    return _network("PP-OCRv6_det_small.onnx", DETECTOR_KERNELS_KEPT)


@cache
def _recognizer() -> Network:
    return _network("PP-OCRv6_rec_small.onnx", RECOGNIZER_KERNELS_KEPT)


def _network(file_name: str, kernels_kept: int) -> Network:
    path = str(distribution("rapidocr").locate_file(f"rapidocr/models/{file_name}"))
    if openvino_network.pays():
        return openvino_network.Network(path, kernels_kept)
    from pagemeter.engine.ocr import onnxruntime_network  # Only one runtime takes up memory.

    return onnxruntime_network.Network(path)
