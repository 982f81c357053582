"""Static post-training quantization: a graph's convolutions multiply 8-bit integers.

Each input channel has its own range, which `python -m benchmarks.calibration` measures. A channel's
step is folded into the weights, and its offset into the bias.
"""

from collections.abc import Mapping
from typing import Final

import numpy as np
import openvino
from openvino import opset13 as ops

from pagemeter.engine.ocr.networks.graphs import find_nodes, weights_of
from pagemeter.engine.ocr.networks.runtime import Tensor

INPUT_LEVELS: Final = 256
# A CPU without VNNI adds two products in 16 bits, which larger weights would overflow.
WEIGHT_MAX: Final = 64
# For a channel that the calibration never saw change.
STEP_MIN: Final = 4e-6


def quantize(graph: openvino.Model, ranges: Mapping[str, Tensor]) -> None:
    """`ranges` has, by a convolution's name, the low, mean and high of each input channel."""
    for convolution in find_nodes(graph, "Convolution"):
        if (name := convolution.get_friendly_name()) in ranges:
            _quantize(convolution, *ranges[name].astype(np.float32))
    graph.validate_nodes_and_infer_types()


def _quantize(convolution: openvino.Node, low: Tensor, mean: Tensor, high: Tensor) -> None:
    weights = weights_of(convolution)
    first, offset = 0, low
    if weights.shape[2:] != (1, 1):
        # The integer 0 pads the input, so it must stand for zero.
        first = -INPUT_LEVELS // 2 if low.min() < 0 else 0
        offset, high = np.zeros_like(low), np.maximum(high, -low)
    last = first + INPUT_LEVELS - 1
    step = np.maximum((high - offset) / last, STEP_MIN)
    bounds = _by_channel(offset + first * step), _by_channel(offset + last * step)
    levels = np.float32(first), np.float32(last)
    inputs = ops.fake_quantize(convolution.input_value(0), *bounds, *levels, INPUT_LEVELS)

    folded = weights * _by_channel(step)
    scale = np.maximum(abs(folded).max(axis=(1, 2, 3), keepdims=True) / WEIGHT_MAX, 1e-20)
    integers = np.round(folded / scale).astype(np.int8)
    # The bias makes the mean output exact, which cancels most of the error of the rounded weights.
    exact = weights.sum(axis=(2, 3)) @ mean
    rounded = (integers * scale).sum(axis=(2, 3)) @ ((mean - offset) / step)

    convolution.set_argument(0, inputs.output(0))
    convolution.set_argument(1, ops.multiply(ops.convert(integers, np.float32), scale).output(0))
    targets = convolution.output(0).get_target_inputs()
    corrected = ops.add(convolution, _by_channel(exact - rounded))
    for target in targets:
        target.replace_source_output(corrected.output(0))


def _by_channel(values: Tensor) -> Tensor:
    return values.reshape(1, -1, 1, 1)
