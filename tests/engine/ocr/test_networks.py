"""The rewritten and quantized networks give what the originals give."""

import os
import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest

from pagemeter.engine.ocr import models
from pagemeter.engine.ocr.networks import graphs
from pagemeter.engine.ocr.networks.quantization import quantize
from pagemeter.engine.ocr.networks.runtime import Network
from pagemeter.process_pool.environment import WORKER_ENV
from tests.fixtures.scans import TERMS, encode, text_image

LINES = [line for lines in TERMS.values() for line in lines]
PAGE = np.asarray(text_image(*LINES, size=(640, 224), font_size=18).convert("RGB"))

SCRIPT = """
import sys
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.reader import open_document

document = Document(sys.stdin.buffer.read(), Format.PNG, 1)
[line] = open_document(document, load_models(Languages())).read_page(1, OcrOptions()).lines
print(line.text, "openvino_telemetry" in sys.modules)
"""


def run(graph, pixels, ranges=None):
    if ranges:
        with np.load(ranges) as by_convolution:
            quantize(graph, by_convolution)
    return Network(graph, 100).run(pixels).copy()


def test_rewritten_detector_gives_the_same_probabilities():
    original = run(graphs.read_original(graphs.DETECTOR_FILE), PAGE)
    assert 0.05 < (original > 0.5).mean() < 0.5
    np.testing.assert_allclose(run(graphs.load_detector(), PAGE), original, atol=1e-4)


def test_quantized_detector_marks_nearly_the_same_pixels():
    exact = run(graphs.load_detector(), PAGE) > 0.3
    rounded = run(graphs.load_detector(), PAGE, models.DETECTOR_RANGES) > 0.3
    assert 0 < (exact != rounded).sum() < 0.1 * exact.sum()


def test_quantized_recognizer_scores_the_same_symbols_highest():
    line = np.asarray(text_image("Total due 360.00", size=(320, 80)).convert("RGB"))[28:76]
    texts = []
    for ranges in None, models.RECOGNIZER_RANGES:
        graph, layer = graphs.load_recognizer()
        best = (run(graph, line, ranges) @ layer.weights.T + layer.biases).argmax(axis=1)
        texts.append("".join(layer.symbols[symbol] for symbol, _ in groupby(best)))
    assert texts == ["Total due 360.00"] * 2


@pytest.mark.slow
def test_reading_loads_no_telemetry():
    note = encode(text_image("Total due 360.00", size=(400, 100)))
    command = [sys.executable, "-c", SCRIPT]
    output = subprocess.check_output(command, input=note, env=os.environ | WORKER_ENV)
    assert output == b"Total due 360.00 False\n"
