"""The layers of our own convolutional networks, as training and OpenVINO both build them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
import openvino
from openvino import opset13 as ops

from pagemeter.engine.ocr.networks.runtime import Tensor

# The input is scaled so that this level is 0, and black is -1.
MIDDLE_LEVEL: Final = 128


class Layer(NamedTuple):
    inputs: int
    outputs: int
    kernel: tuple[int, int]
    stride: tuple[int, int] = 1, 1
    padding: tuple[int, int] = 0, 0
    dilation: tuple[int, int] = 1, 1
    is_residual: bool = False
    has_relu: bool = True


class GraphBuilder:
    """For a network that takes one image of grey bytes."""

    def __init__(self, layers: Mapping[str, Layer], path: Path, height: int = -1) -> None:
        with np.load(path) as stored:
            self._weights = {name: array.astype(np.float32) for name, array in stored.items()}
        self._layers, self._pixels = layers, ops.parameter([1, height, -1], np.uint8)
        levels = ops.convert(ops.unsqueeze(self._pixels, 1), np.float32)
        self.image = ops.subtract(ops.divide(levels, np.float32(MIDDLE_LEVEL)), np.float32(1))

    @property
    def ranges(self) -> dict[str, Tensor]:
        """Of each layer's input, as training saw it, for quantization."""
        names = (name for name in self._layers if f"{name}.ranges" in self._weights)
        return {name: self._weights[f"{name}.ranges"] for name in names}

    def apply(self, name: str, inputs: openvino.Node) -> openvino.Node:
        layer = self._layers[name]
        shape = map(list, (layer.stride, layer.padding, layer.padding, layer.dilation))
        outputs = ops.convolution(inputs, self._weights[f"{name}.kernel"], *shape, name=name)
        outputs = ops.add(outputs, self._weights[f"{name}.bias"].reshape(1, -1, 1, 1))
        outputs = ops.relu(outputs) if layer.has_relu else outputs
        return ops.add(inputs, outputs) if layer.is_residual else outputs

    def finish(self, outputs: openvino.Node) -> openvino.Model:
        return openvino.Model([outputs], [self._pixels])
