import json
import os
import pty
import select
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import quote

import pytest

from tests.fixtures.locked import USER, lock
from tests.fixtures.pdf import build_pdf
from tests.support.servers import PAGEMETER, environment, pagemeter


@pytest.fixture
def settings(server, client, tmp_path):
    (tmp_path / "in").mkdir()
    files = {"a": lock(build_pdf(1)), "b": build_pdf(2), "c": lock(build_pdf(11))}
    for name, data in (files | {"d": lock(build_pdf(1), user="other")}).items():
        (tmp_path / f"in/{name}.pdf").write_bytes(data)
    return {"url": server.url, "api_key": client.key}


class Terminal:
    def __init__(self, descriptor):
        self.descriptor, self.shown = descriptor, ""

    def wait_for(self, words):
        while words not in self.shown:
            assert select.select([self.descriptor], [], [], 60)[0], self.shown
            self.shown += os.read(self.descriptor, 4096).decode(errors="replace")

    def answer(self, prompt, typed):
        self.wait_for(prompt)
        os.write(self.descriptor, f"{typed}\n".encode())


@contextmanager
def in_terminal(folder, settings):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*PAGEMETER, "ocr", "in"],
        cwd=folder,
        env=environment(**settings) | {"TERM": "xterm"},
        stdin=theirs,
        stdout=subprocess.PIPE,
        stderr=theirs,
        text=True,
        start_new_session=True,  # Or it would ask on the terminal that runs the tests.
    ) as process:
        try:
            yield process, Terminal(ours)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_the_password_comes_from_the_environment_and_is_written_nowhere(settings, tmp_path):
    command = [*PAGEMETER, "ocr", "in/a.pdf"]
    refused = subprocess.run(
        command, cwd=tmp_path, env=environment(**settings), input="", capture_output=True, text=True
    )
    assert "refused: The PDF needs a password. Set PAGEMETER_PDF_PASSWORD" in refused.stderr

    done = subprocess.run(
        [*PAGEMETER, "ocr", "in", "--out=out"],
        cwd=tmp_path,
        env=environment(**settings, pdf_password=USER),
        input="",
        capture_output=True,
        text=True,
    )
    assert "in/d.pdf: refused: The password does not open the PDF." in done.stderr
    assert "3 read, 1 refused, 0 refunded. Paid 91 credits." in done.stderr
    written = [path.read_text() for path in (tmp_path / "out").iterdir()]
    assert len(written) == 4  # With the manifest.
    for spelling in USER, quote(USER), json.dumps(USER):
        assert spelling not in "".join([*written, done.stdout, done.stderr])


def test_a_terminal_is_asked_once_for_files_that_share_a_password(settings, tmp_path):
    with in_terminal(tmp_path, settings) as (process, terminal):
        terminal.answer("Password for in/a.pdf", "mistyped")
        terminal.answer("That was wrong. Password for in/a.pdf", USER)
        terminal.answer("Password for in/d.pdf", "")
        terminal.wait_for("3 read, 1 refused")
        headings = [line for line in process.stdout if line.startswith("==>")]
    assert headings == [f"==> in/{name}.pdf <==\n" for name in "abc"]
    assert not any(words in terminal.shown for words in ("in/c.pdf", "mistyped", USER))


def test_ctrl_c_at_the_prompt_stops_at_once(settings, client, tmp_path):
    with in_terminal(tmp_path, settings) as (process, terminal):
        terminal.wait_for("Password for in/a.pdf")
        process.send_signal(signal.SIGINT)
        terminal.wait_for("Stopped.")
        assert process.wait(30) == 130
    assert "Traceback" not in terminal.shown
    assert client.movements() == []


@pytest.mark.slow
@pytest.mark.parametrize("command", [["estimate", "--model=gpt-5"], ["trace"]], ids=lambda c: c[0])
def test_the_commands_that_need_no_server_take_it_too(command, tmp_path):
    (tmp_path / "a.pdf").write_bytes(lock(build_pdf(1)))
    done = pagemeter(*command, "a.pdf", cwd=tmp_path, pdf_password=USER)
    assert (done.returncode, done.stderr) == (0, "")
