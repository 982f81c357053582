"""The wheel works with nothing of the checkout beside it."""

import subprocess
import sys

import pytest

from tests.support.servers import ROOT, Server

pytestmark = pytest.mark.slow


def test_the_wheel_serves_a_real_request(tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run(
        [venv / "bin/pip", "install", "-qc", ROOT / "constraints.txt", wheel], check=True
    )

    with Server([venv / "bin/pagemeter"], cwd=tmp_path, data_dir=tmp_path / "data") as server:
        client = server.client(server.wait_for(r"PAGEMETER_API_KEY=(\S+)\n")[1])
        result = client.ocr((ROOT / "tests/fixtures/scan.pdf").read_bytes()).json()
        paths = "/", "/console/app.js", "/console/scalar.js", "/console/katex.js", "/openapi.json"
        assert {client.get(path).status_code for path in paths} == {200}
    assert (result["credits"], result["balance"]) == ("13", "987")
    assert "invoice" in result["pages"][0]["text"].lower()
