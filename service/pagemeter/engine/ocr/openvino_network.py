"""Run a network on OpenVINO, which the `fast` extra installs, in 16-bit floats."""

import sys
from functools import cache
from importlib.util import find_spec
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

_SETTINGS: Final = {
    "INFERENCE_PRECISION_HINT": "bf16",
    "INFERENCE_NUM_THREADS": 1,
    # Every worker would pin itself to the same core.
    "ENABLE_CPU_PINNING": False,
}


@cache
def pays() -> bool:
    """Whether it is installed and the CPU has bf16. In 32 bits it is hardly faster."""
    if not find_spec("openvino"):
        return False
    try:
        native = _core().get_property("CPU", "INFERENCE_PRECISION_HINT")
    except (ImportError, RuntimeError):
        return False  # A build that this system cannot load.
    return bool(native.get_type_name() == "bf16")


@cache
def _core() -> Any:
    # The model converter reports each import to Intel. OpenVINO does without it if it is missing.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    return openvino.Core()


class Network:
    def __init__(self, path: str, kernels_kept: int) -> None:
        """Kernels are built for each shape of input, so memory grows until the oldest go."""
        model = _core().read_model(path)
        self._metadata = model.get_rt_info()["framework"]
        settings = _SETTINGS | {"CPU_RUNTIME_CACHE_CAPACITY": kernels_kept}
        self._request = _core().compile_model(model, "CPU", settings).create_infer_request()

    def metadata(self, key: str) -> str:
        return str(self._metadata[key].astype(str))

    def run(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        """The next run overwrites the result."""
        outputs = self._request.infer(batch, share_inputs=True, share_outputs=True)
        output: NDArray[np.float32] = outputs[0]
        return output
