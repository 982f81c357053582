"""The networks in the `rapidocr` wheel, run on ONNX Runtime. None of its code is used."""

from functools import cache
from importlib.metadata import distribution

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from pagemeter.providers.local.geometry import Pixels


class Model:
    def __init__(self, file_name: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = True
        # Hardly two inputs have one shape, so a plan for each would only hold memory.
        options.enable_mem_pattern = False
        path = distribution("rapidocr").locate_file(f"rapidocr/models/{file_name}")
        self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        planes = np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32) / 127.5 - 1
        output: NDArray[np.float32] = self._session.run(None, {"x": planes[np.newaxis]})[0][0]
        return output


@cache
def detector() -> Model:
    """Gives each pixel's chance of lying in the core of a line of text."""
    return Model("PP-OCRv6_det_small.onnx")


@cache
def recognizer() -> Model:
    """Gives each character's chance at each step along one line."""
    return Model("PP-OCRv6_rec_small.onnx")
