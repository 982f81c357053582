"""`pagemeter trace` shows every stage, and keeps a document's text as text."""

import random
import re
import subprocess

import lxml.html
import numpy as np
import pytest

from pagemeter.engine.stages import STAGES
from tests.fixtures.digital import digital_pdf, paragraph
from tests.fixtures.paper import as_jpeg, photographed
from tests.fixtures.scans import invoice
from tests.support.servers import PAGEMETER

pytestmark = pytest.mark.slow

LINES = ["Total <script>alert(1)</script>", "due on Friday"]


def trace(tmp_path, *options, data=None):
    hidden = "1 g " + paragraph(["White"], y=500)
    (tmp_path / "in").write_bytes(data or digital_pdf(paragraph(LINES) + hidden))
    command = [*PAGEMETER, "trace", tmp_path / "in", "--out", tmp_path / "out.html", *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_each_stage_lists_its_changes(tmp_path):
    assert trace(tmp_path).returncode == 0
    page = lxml.html.parse(tmp_path / "out.html")
    changes = {each[0].text: each.xpath("ul/li/text()") for each in page.iter("details")}
    assert list(changes) == [stage.name for stage in STAGES]
    assert "".join(change[-1] for change in changes["drop_hidden"]) == "White"
    assert f"+ phrase: {LINES[0]}" in changes["check_fonts"]
    assert (changes["detect_lines"], page.xpath("//script")) == ([], [])


def test_the_marks_of_a_straightened_page_lie_over_the_photograph(tmp_path):
    rng = random.Random(2)
    photo = as_jpeg(photographed(np.asarray(invoice().convert("RGB")), rng), rng)
    assert trace(tmp_path, data=photo).returncode == 0
    page = lxml.html.parse(tmp_path / "out.html")

    def center_of_title(stage):
        path = f"//details[summary/text()='{stage}']//rect[contains(title, 'Lane Joinery')]"
        transform = page.xpath(path)[-1].get("transform")
        return [float(number) for number in re.findall(r"-?[\d.]+", transform)[:2]]

    as_sent = center_of_title("undo_warp")
    for stage in ("recognize_lines", "split_words", "write_blocks"):
        assert center_of_title(stage) == pytest.approx(as_sent, abs=15), stage


def test_a_page_past_the_end_is_named(tmp_path):
    done = trace(tmp_path, "--page", "2")
    assert (done.returncode, "run from 1 to 1" in done.stderr) == (1, True)
