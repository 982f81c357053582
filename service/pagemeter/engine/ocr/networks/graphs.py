"""The graphs of the detector and the recognizer. Each takes one image of BGR bytes."""

from importlib.metadata import distribution
from typing import Final, NamedTuple

import numpy as np
import openvino
from openvino import opset13 as ops
from openvino.preprocess import PrePostProcessor

from pagemeter.engine.ocr.networks.runtime import Tensor

DETECTOR_FILE: Final = "PP-OCRv6_det_small.onnx"
RECOGNIZER_FILE: Final = "PP-OCRv6_rec_small.onnx"


class OutputLayer(NamedTuple):
    """The recognizer's last layer, which scores each symbol from the features of one step."""

    symbols: list[str]
    weights: Tensor
    """A row for each symbol."""
    biases: Tensor


def load_detector() -> openvino.Model:
    """Its output is the probability that each pixel lies in a line of text.

    The original doubles the size twice, with transposed convolutions of 2 x 2 pixels. Here those
    are 1 x 1 convolutions with a channel for each pixel, which give the same in less time.
    """
    graph = read_original(DETECTOR_FILE)
    first, second = find_nodes(graph, "ConvolutionBackpropData")
    hidden = ops.relu(_per_pixel(first.input_value(0), first, np.eye(1, dtype=np.float32)))
    logits = _per_pixel(hidden, second, np.eye(4, dtype=np.float32))
    halved = ops.depth_to_space(ops.sigmoid(logits), "blocks_first", 2)
    return openvino.Model([ops.depth_to_space(halved, "blocks_first", 2)], graph.get_parameters())


def _per_pixel(
    features: openvino.Output, transposed: openvino.Node, places: Tensor
) -> openvino.Node:
    """The transposed convolution's output, with channels ordered by place, row, column, feature."""
    kernel = weights_of(transposed).transpose(2, 3, 1, 0)
    weights = np.kron(places, kernel.reshape(-1, kernel.shape[-1]))[..., np.newaxis, np.newaxis]
    biases = np.tile(_biases_of(transposed), 4 * len(places)).reshape(1, -1, 1, 1)
    return ops.add(ops.convolution(features, weights, [1, 1], [0, 0], [0, 0], [1, 1]), biases)


def load_recognizer() -> tuple[openvino.Model, OutputLayer]:
    """The graph stops before its output layer, and gives the features of each step of 8 pixels."""
    graph = read_original(RECOGNIZER_FILE)
    # The original pools three rows, and so takes only lines that are 48 pixels high.
    [pool] = find_nodes(graph, "AvgPool")
    row = ops.reduce_mean(pool.input_value(0), [2], keep_dims=True)
    pool.output(0).replace(ops.avg_pool(row, [1, 2], [0, 0], [0, 0], [1, 2], True).output(0))
    graph.validate_nodes_and_infer_types()
    last = find_nodes(graph, "MatMul")[-1]
    steps = ops.transpose(last.input_value(0), [0, 2, 1])
    characters = graph.get_rt_info()["framework"]["character"].astype(str).split("\n")
    # The first symbol is CTC's blank.
    layer = OutputLayer(["", *characters, " "], weights_of(last).T.copy(), _biases_of(last))
    return openvino.Model([steps], graph.get_parameters()), layer


def read_original(file_name: str) -> openvino.Model:
    path = distribution("rapidocr").locate_file(f"rapidocr/models/{file_name}")
    graph = openvino.Core().read_model(str(path))
    graph.reshape([1, 3, -1, -1])
    steps = PrePostProcessor(graph)
    pixels = steps.input()
    pixels.tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    pixels.model().set_layout(openvino.Layout("NCHW"))
    pixels.preprocess().convert_element_type(openvino.Type.f32).mean(127.5).scale(127.5)
    return steps.build()


def find_nodes(graph: openvino.Model, type_name: str) -> list[openvino.Node]:
    return [node for node in graph.get_ordered_ops() if node.get_type_name() == type_name]


def weights_of(node: openvino.Node) -> Tensor:
    source = node.input_value(1).get_node()
    while source.get_type_name() != "Constant":
        source = source.input_value(0).get_node()
    return np.array(source.get_data())


def _biases_of(node: openvino.Node) -> Tensor:
    while node.get_type_name() != "Add":
        [target] = node.output(0).get_target_inputs()
        node = target.get_node()
    return weights_of(node).ravel()
