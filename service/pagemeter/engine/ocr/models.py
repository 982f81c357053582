"""Loads what a worker reads with: the bundled networks, and the installed Tesseract languages."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import cv2
import numpy as np

from pagemeter.engine.ocr.detection.detector import PaddleDetector, SmallDetector
from pagemeter.engine.ocr.networks import graphs, line_network, page_network
from pagemeter.engine.ocr.networks.quantization import quantize
from pagemeter.engine.ocr.networks.runtime import Network, Tensor
from pagemeter.engine.ocr.recognition.cascade import Cascade
from pagemeter.engine.ocr.recognition.lines import Recognizer
from pagemeter.engine.ocr.recognition.paddle_recognizer import PaddleRecognizer
from pagemeter.engine.ocr.recognition.small_recognizer import SmallRecognizer
from pagemeter.engine.ocr.scripts.languages import Languages

DETECTOR_RANGES: Final = Path(graphs.__file__).with_name("detector_ranges.npz")
RECOGNIZER_RANGES: Final = Path(graphs.__file__).with_name("recognizer_ranges.npz")
# Enough for every width of line.
RECOGNIZER_KERNELS_MAX: Final = 8000
# Pages come in too many shapes to cache. This holds the last one or two.
DETECTOR_KERNELS_MAX: Final = 200


@dataclass(frozen=True)
class Models:
    small_detector: SmallDetector
    large_detector: PaddleDetector
    small_recognizer: Recognizer
    large_recognizer: Recognizer
    languages: Languages

    @property
    def recognizer(self) -> Recognizer:
        return Cascade(self.small_recognizer, self.large_recognizer)


def load_models(languages: Languages) -> Models:
    cv2.setNumThreads(1)
    small = _compile(*page_network.build_graph(), DETECTOR_KERNELS_MAX)
    large = _compile(graphs.load_detector(), _ranges(DETECTOR_RANGES), DETECTOR_KERNELS_MAX)
    detectors = SmallDetector(small), PaddleDetector(large)
    return Models(*detectors, load_small_recognizer(), load_paddle_recognizer(), languages)


def load_small_recognizer() -> Recognizer:
    return SmallRecognizer(_compile(*line_network.build_graph(), RECOGNIZER_KERNELS_MAX))


def load_paddle_recognizer() -> Recognizer:
    graph, output_layer = graphs.load_recognizer()
    network = _compile(graph, _ranges(RECOGNIZER_RANGES), RECOGNIZER_KERNELS_MAX)
    return PaddleRecognizer(network, output_layer)


def _ranges(path: Path) -> dict[str, Tensor]:
    with np.load(path) as by_convolution:
        return dict(by_convolution)


def _compile(graph: Any, ranges: Mapping[str, Tensor], cached_kernels_max: int) -> Network:
    # The 8-bit graphs have been measured only on x86.
    if platform.machine() == "x86_64":
        quantize(graph, ranges)
    return Network(graph, cached_kernels_max)
