"""Compiles a graph for one thread of this CPU."""

from typing import Final

import numpy as np
import openvino
from numpy.typing import NDArray

from pagemeter.documents.raster import Pixels

Tensor = NDArray[np.float32]

_SETTINGS: Final = {
    # With 8-bit convolutions, bf16 saves no time on a page, and would round differently.
    "INFERENCE_PRECISION_HINT": "f32",
    "INFERENCE_NUM_THREADS": 1,
    # Every worker would pin itself to the same core.
    "ENABLE_CPU_PINNING": False,
}


class Network:
    def __init__(self, graph: openvino.Model, cached_kernels_max: int) -> None:
        """OpenVINO builds kernels for each shape of input, and keeps the latest."""
        settings = _SETTINGS | {"CPU_RUNTIME_CACHE_CAPACITY": cached_kernels_max}
        self._request = openvino.compile_model(graph, "CPU", settings).create_infer_request()

    def run(self, pixels: Pixels) -> Tensor:
        """The result is valid until the next run."""
        batch = np.ascontiguousarray(pixels[np.newaxis])
        output: Tensor = self._request.infer(batch, share_inputs=True, share_outputs=True)[0][0]
        return output
