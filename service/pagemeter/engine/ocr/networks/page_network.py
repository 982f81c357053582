"""Our own line detector, a small U-Net. `make train-detector` trains it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import numpy as np
import openvino
from openvino import opset13 as ops

from pagemeter.engine.ocr.networks.convolutions import GraphBuilder, Layer
from pagemeter.engine.ocr.networks.runtime import Tensor

WEIGHTS_FILE: Final = Path(__file__).with_name("line_detector.npz")
# Each output channel is one pixel of a square of this side.
CELL_PIXELS: Final = 4


def _square(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> Layer:
    spread = dilation, dilation
    return Layer(inputs, outputs, (3, 3), (stride, stride), spread, spread, inputs == outputs)


LAYERS: Final = {
    "stem": Layer(1, 32, (6, 6), (4, 4), (1, 1)),
    "fine": _square(32, 32),
    "middle_in": _square(32, 48, stride=2),
    "middle": _square(48, 48),
    "coarse_in": _square(48, 64, stride=2),
    **{f"coarse{step}": _square(64, 64, dilation=step) for step in (1, 2, 4)},
    "coarse_out": Layer(64, 48, (1, 1)),
    "middle_out": _square(48, 32),
    "fine_out": _square(32, 32),
    "output": Layer(32, CELL_PIXELS**2, (1, 1), has_relu=False),
}


def forward(image: Any, apply: Callable[[str, Any], Any], enlarge: Callable[[Any], Any]) -> Any:
    """The logits, for OpenVINO and PyTorch alike. `enlarge` doubles the height and the width."""
    fine = apply("fine", apply("stem", image))
    middle = apply("middle", apply("middle_in", fine))
    coarse = apply("coarse_in", middle)
    for name in ("coarse1", "coarse2", "coarse4", "coarse_out"):
        coarse = apply(name, coarse)
    middle = apply("middle_out", middle + enlarge(coarse))
    return apply("output", apply("fine_out", fine + enlarge(middle)))


def build_graph() -> tuple[openvino.Model, dict[str, Tensor]]:
    """It gives what PP-OCR's detector does. The ranges are for quantization."""
    builder = GraphBuilder(LAYERS, WEIGHTS_FILE)
    cells = ops.sigmoid(forward(builder.image, builder.apply, _enlarge))
    return builder.finish(ops.depth_to_space(cells, "blocks_first", CELL_PIXELS)), builder.ranges


def _enlarge(features: openvino.Node) -> openvino.Node:
    scales, axes = np.full(2, 2, np.float32), np.array([2, 3])
    return ops.interpolate(features, scales, "nearest", "scales", axes=axes)
