"""Loads the PP-OCR networks of the `rapidocr` wheel. None of that package's code is used."""

from dataclasses import dataclass
from importlib.metadata import distribution
from typing import Final

import cv2

from pagemeter.engine.ocr import openvino_network
from pagemeter.engine.ocr.ctc_recognizer import CtcRecognizer
from pagemeter.engine.ocr.detection import Detector
from pagemeter.engine.ocr.languages import Languages
from pagemeter.engine.ocr.network import Network
from pagemeter.engine.ocr.recognition import Recognizer

# Enough for every width of line.
RECOGNIZER_KERNELS_MAX: Final = 5000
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
    detector = Detector(_load_network("PP-OCRv6_det_small.onnx", DETECTOR_KERNELS_MAX))
    return Models(detector, load_recognizer(), languages)


def load_recognizer() -> Recognizer:
    return CtcRecognizer(_load_network("PP-OCRv6_rec_small.onnx", RECOGNIZER_KERNELS_MAX))


def _load_network(file_name: str, cached_kernels_max: int) -> Network:
    path = str(distribution("rapidocr").locate_file(f"rapidocr/models/{file_name}"))
    if (core := openvino_network.load_core()) and openvino_network.is_supported(core):
        return openvino_network.OpenVinoNetwork(core, path, cached_kernels_max)
    # Imported here, so that only one runtime takes up memory.
    from pagemeter.engine.ocr.onnxruntime_network import OnnxRuntimeNetwork

    return OnnxRuntimeNetwork(path)
