import io
import json
import runpy
import signal
import subprocess
import sys

import pytest

from pdfcount._command import main
from tests.fixtures.pdf import build_pdf
from tests.fixtures.pdf_encryption import Encryption


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "three.pdf").write_bytes(build_pdf(3))
    (tmp_path / "liar.pdf").write_bytes(build_pdf(3, count=2))
    (tmp_path / "a\n\x1b[2J.pdf").write_bytes(build_pdf(1))


def test_a_refusal_does_not_stop_the_rest(capsys):
    assert main(["liar.pdf", "missing.pdf", "three.pdf", "a\n\x1b[2J.pdf"]) == 1
    printed = capsys.readouterr()
    assert printed.out == "3\tthree.pdf\n1\t'a\\n\\x1b[2J.pdf'\n"
    liar, missing = printed.err.splitlines()
    assert liar.startswith("pdfcount: liar.pdf: bad_count: /Count is 2")
    assert missing == "pdfcount: missing.pdf: unreadable_file: No such file or directory"


def test_json_gives_a_line_for_each_file(capsys):
    assert main(["--json", "three.pdf", "liar.pdf"]) == 1
    three, liar = map(json.loads, capsys.readouterr().out.splitlines())
    assert three == {"file": "three.pdf", "pages": 3}
    assert (liar["reason"], "pages" in liar) == ("bad_count", False)


def test_a_password_comes_from_the_environment(tmp_path, monkeypatch):
    (tmp_path / "locked.pdf").write_bytes(build_pdf(2, encryption=Encryption(3, password=b"abc")))
    assert main(["locked.pdf"]) == 1
    monkeypatch.setenv("PDFCOUNT_PASSWORD", "abc")
    assert main(["locked.pdf", "three.pdf"]) == 0


def test_the_module_reads_standard_input(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["pdfcount", "-"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(build_pdf(2))))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as ended:
        runpy.run_module("pdfcount", run_name="__main__")
    assert (ended.value.code, capsys.readouterr().out) == (0, "2\t-\n")


def test_a_closed_pipe_ends_it_quietly():
    command = f"'{sys.executable}' -m pdfcount $(yes three.pdf | head -9000) | head -1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("3\tthree.pdf\n", "")
