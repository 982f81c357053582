"""The default runtime and the `fast` one read alike, and neither reports home."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pagemeter.engine.ocr import openvino_network
from pagemeter.process_pool.environment import WORKER_ENV
from tests.fixtures.scans import encode, text_image

SCRIPT = """
import sys
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine.ocr.languages import Languages
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.reader import open_document

sys.modules.update(dict.fromkeys(sys.argv[1:]))  # As if they were not installed.
document = Document(sys.stdin.buffer.read(), Format.PNG, 1)
[line] = open_document(document, load_models(Languages())).read_page(1, OcrOptions()).lines
names = "onnxruntime", "openvino", "openvino_telemetry"
print(line.text, [name for name in names if sys.modules.get(name)])
"""


def read_without(*missing):
    note = encode(text_image("Total due 360.00", size=(400, 100)))
    command = [sys.executable, "-c", SCRIPT, *missing]
    return subprocess.check_output(command, input=note, env=os.environ | WORKER_ENV).decode()


def test_default_install_reads_on_onnx_runtime():
    assert read_without("openvino") == "Total due 360.00 ['onnxruntime']\n"


def test_fast_extra_reads_on_openvino_without_its_telemetry():
    core = openvino_network.load_core()
    if not (core and openvino_network.is_supported(core)):
        pytest.skip("needs the `fast` extra and a CPU with bf16")
    assert read_without() == "Total due 360.00 ['openvino']\n"


@pytest.mark.parametrize("precision", ["bf16", "f32", "f16"])
def test_openvino_is_used_only_on_a_cpu_with_bf16(precision):
    native = SimpleNamespace(get_type_name=lambda: precision)
    core = SimpleNamespace(get_property=lambda device, name: native)
    assert openvino_network.is_supported(core) is (precision == "bf16")
