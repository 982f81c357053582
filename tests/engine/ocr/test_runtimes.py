"""The default runtime and the `fast` one read alike, and neither reports home."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pagemeter.engine.ocr import openvino_network
from pagemeter.process_pool.pool import WORKER_ENV
from tests.fixtures.scans import encode, text_image

SCRIPT = """
import sys
from pagemeter.datamodel.document import Document
from pagemeter.datamodel.document import Format
from pagemeter.providers.local import tasks

sys.modules.update(dict.fromkeys(sys.argv[1:]))  # As if they were not installed.
document = Document(sys.stdin.buffer.read(), Format.PNG, 1)
page = tasks.read_page(tasks.Task(0, 1, "ocr", None, frozenset()), document)
names = "onnxruntime", "openvino", "openvino_telemetry"
print(page.text, [name for name in names if sys.modules.get(name)])
"""


def read_without(*missing):
    note = encode(text_image("Total due 360.00", size=(400, 100)))
    command = [sys.executable, "-c", SCRIPT, *missing]
    return subprocess.check_output(command, input=note, env=os.environ | WORKER_ENV).decode()


def test_default_install_reads_on_onnx_runtime():
    assert read_without("openvino") == "Total due 360.00 ['onnxruntime']\n"


def test_fast_extra_reads_on_openvino_without_its_telemetry():
    if not openvino_network.pays():
        pytest.skip("needs the `fast` extra and a CPU with bf16")
    assert read_without() == "Total due 360.00 ['openvino']\n"


@pytest.mark.parametrize(("precision", "pays"), [("bf16", True), ("f32", False), ("f16", False)])
def test_openvino_is_used_only_on_a_cpu_with_bf16(monkeypatch, precision, pays):
    native = SimpleNamespace(get_type_name=lambda: precision)
    core = SimpleNamespace(get_property=lambda device, name: native)
    monkeypatch.setattr(openvino_network, "find_spec", lambda name: True)
    monkeypatch.setattr(openvino_network, "_core", lambda: core)
    assert openvino_network.pays.__wrapped__() is pays
