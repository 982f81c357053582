"""Loads what a worker reads with: the bundled networks, and the installed Tesseract languages."""

import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import cv2
import numpy as np

from pagemeter.engine.ocr.detection.detector import Detector
from pagemeter.engine.ocr.networks import graphs
from pagemeter.engine.ocr.networks.quantization import quantize
from pagemeter.engine.ocr.networks.runtime import Network
from pagemeter.engine.ocr.recognition.ctc_recognizer import CtcRecognizer
from pagemeter.engine.ocr.recognition.lines import Recognizer
from pagemeter.engine.ocr.recognition.two_pass import TwoPassRecognizer
from pagemeter.engine.ocr.scripts.languages import Languages

DETECTOR_RANGES: Final = Path(graphs.__file__).with_name("detector_ranges.npz")
RECOGNIZER_RANGES: Final = Path(graphs.__file__).with_name("recognizer_ranges.npz")
# Enough for every width of line.
RECOGNIZER_KERNELS_MAX: Final = 8000
# Pages come in too many shapes to cache. This holds the last one or two.
DETECTOR_KERNELS_MAX: Final = 200


@dataclass(frozen=True)
class Models:
    detector: Detector
    recognizer: Recognizer
    """The bundled one."""
    languages: Languages


def load_models(languages: Languages) -> Models:
    cv2.setNumThreads(1)
    network = _compile(graphs.load_detector(), DETECTOR_RANGES, DETECTOR_KERNELS_MAX)
    return Models(Detector(network), load_recognizer(), languages)


def load_recognizer() -> Recognizer:
    graph, output_layer = graphs.load_recognizer()
    network = _compile(graph, RECOGNIZER_RANGES, RECOGNIZER_KERNELS_MAX)
    return TwoPassRecognizer(CtcRecognizer(network, output_layer))


def _compile(graph: Any, ranges: Path, cached_kernels_max: int) -> Network:
    # The 8-bit graphs have been measured only on x86.
    if platform.machine() == "x86_64":
        with np.load(ranges) as by_convolution:
            quantize(graph, by_convolution)
    return Network(graph, cached_kernels_max)
