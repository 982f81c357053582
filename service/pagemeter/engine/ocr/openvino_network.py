"""Runs a network on OpenVINO, which the `fast` extra installs, in 16-bit floats."""

import sys
from typing import Any, Final

from pagemeter.engine.ocr.network import Tensor

# OpenVINO builds kernels for each shape of input, which takes about as long as reading a line.
# So lines are padded to one of some sixty widths, whose kernels are all cached.
WIDTH_STEP_PIXELS_MIN: Final = 16
WIDTHS_PER_DOUBLING: Final = 8

_SETTINGS: Final = {
    "INFERENCE_PRECISION_HINT": "bf16",
    "INFERENCE_NUM_THREADS": 1,
    # Every worker would pin itself to the same core.
    "ENABLE_CPU_PINNING": False,
}


def load_core() -> Any | None:
    """OpenVINO's entry point, if it is installed and this system can load it."""
    # The model converter reports each import to Intel. OpenVINO does without it if it is missing.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    try:
        import openvino

        return openvino.Core()
    except (ImportError, RuntimeError):
        return None


def is_supported(core: Any) -> bool:
    """Whether the CPU has bf16. In 32 bits, OpenVINO is hardly faster than ONNX Runtime."""
    return bool(core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name() == "bf16")


class OpenVinoNetwork:
    def __init__(self, core: Any, path: str, cached_kernels_max: int) -> None:
        model = core.read_model(path)
        self._metadata = model.get_rt_info()["framework"]
        settings = _SETTINGS | {"CPU_RUNTIME_CACHE_CAPACITY": cached_kernels_max}
        self._request = core.compile_model(model, "CPU", settings).create_infer_request()

    def metadata(self, key: str) -> str:
        return str(self._metadata[key].astype(str))

    def padded_width(self, width: int) -> int:
        step = max(WIDTH_STEP_PIXELS_MIN, (1 << width.bit_length() - 1) // WIDTHS_PER_DOUBLING)
        return width + -width % step

    def run(self, batch: Tensor) -> Tensor:
        output: Tensor = self._request.infer(batch, share_inputs=True, share_outputs=True)[0]
        return output
