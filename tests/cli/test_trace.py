"""`pagemeter trace` shows every stage, and keeps a document's text as text."""

import subprocess

import lxml.html
import pytest

from pagemeter.engine.stages import STAGES
from tests.fixtures.digital import digital_pdf, paragraph
from tests.support.servers import PAGEMETER

pytestmark = pytest.mark.slow

LINES = ["Total <script>alert(1)</script>", "due on Friday"]


def trace(tmp_path, *options):
    hidden = "1 g " + paragraph(["White"], y=500)
    (tmp_path / "in.pdf").write_bytes(digital_pdf(paragraph(LINES) + hidden))
    command = [*PAGEMETER, "trace", tmp_path / "in.pdf", "--out", tmp_path / "out.html", *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_each_stage_lists_its_changes(tmp_path):
    assert trace(tmp_path).returncode == 0
    page = lxml.html.parse(tmp_path / "out.html")
    changes = {each[0].text: each.xpath("ul/li/text()") for each in page.iter("details")}
    assert list(changes) == [stage.name for stage in STAGES]
    assert "".join(change[-1] for change in changes["drop_hidden"]) == "White"
    assert f"+ phrase: {LINES[0]}" in changes["check_fonts"]
    assert (changes["detect_lines"], page.xpath("//script")) == ([], [])


def test_a_page_past_the_end_is_named(tmp_path):
    done = trace(tmp_path, "--page", "2")
    assert (done.returncode, "run from 1 to 1" in done.stderr) == (1, True)
