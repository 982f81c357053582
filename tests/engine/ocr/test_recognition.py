"""Cropping a line, and reading it in one or two passes."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.engine.ocr.models import load_recognizer
from pagemeter.engine.ocr.networks import graphs
from pagemeter.engine.ocr.networks.runtime import Network
from pagemeter.engine.ocr.recognition import two_pass
from pagemeter.engine.ocr.recognition.cropping import crop_line
from pagemeter.engine.ocr.recognition.ctc_recognizer import CtcRecognizer
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS
from pagemeter.engine.ocr.recognition.two_pass import (
    DRAFT_PIXELS,
    DRAFTED_LINES_MIN,
    TwoPassRecognizer,
)
from tests.fixtures.scans import write

PROSE = "Goods travel at our risk until they reach your door"
WITH_AMOUNT = "Please pay the sum of 1,000,110.00 within thirty days of the invoice date"


class Recorder:
    """The real recognizer, with a record of what it was shown."""

    def __init__(self, recognizer):
        self._recognizer, self.readings = recognizer, []

    def recognize(self, lines):
        results = self._recognizer.recognize(lines)
        self.readings += [(len(a), text_of(b)) for a, b in zip(lines, results, strict=True)]
        return results


@pytest.fixture(scope="module")
def recognizer():
    graph, layer = graphs.load_recognizer()
    return CtcRecognizer(Network(graph, 2000), layer)


def text_of(characters):
    return "".join(character.text for character in characters)


def line_of(text, width_share=1):
    image = Image.new("RGB", (1400, LINE_PIXELS), "white")
    right = write(image, (12, 24), text, 32, "lm")[2] + 12
    line = image.crop((0, 0, right, LINE_PIXELS))
    return np.asarray(line.resize((round(width_share * right), LINE_PIXELS)))


def test_prose_is_read_only_as_drafts_and_its_numbers_again_at_full_size(recognizer):
    texts, recorder = [PROSE] * DRAFTED_LINES_MIN + [WITH_AMOUNT], Recorder(recognizer)
    results = TwoPassRecognizer(recorder).recognize([*map(line_of, texts)])
    assert [*map(text_of, results)] == texts
    full_size = [text for height, text in recorder.readings if height != DRAFT_PIXELS]
    assert full_size == ["of 1,000,110.00 within"]
    positions = [character.position for character in results[-1]]
    assert positions == sorted(positions)


def test_page_whose_drafts_would_be_read_again_is_only_sampled(recognizer):
    texts = ["2026-01-31 4,110.00 3,900.25 210.75 8,220.00"] * DRAFTED_LINES_MIN
    recorder = Recorder(recognizer)
    assert [*map(text_of, TwoPassRecognizer(recorder).recognize([*map(line_of, texts)]))] == texts
    drafts = [text for height, text in recorder.readings if height == DRAFT_PIXELS]
    assert len(drafts) == len(texts) // two_pass.SAMPLE_STEP


def test_condensed_print_keeps_its_doubled_letters_and_digits(recognizer):
    text = "Millennium committee 1000000 accessed"
    [result] = TwoPassRecognizer(recognizer).recognize([line_of(text, 0.6)])
    assert text_of(result) == text


@pytest.mark.parametrize("width_share", [1, 1.2])
def test_blurred_percent_sign_is_not_a_number(width_share):
    small = Image.new("RGB", (28, 14), "white")
    write(small, (4, 7), "20%", 9, "lm")
    size = round(width_share * 2 * LINE_PIXELS), LINE_PIXELS
    line = np.asarray(small.resize(size, Image.Resampling.BILINEAR))
    assert text_of(load_recognizer().recognize([line])[0]) == "20%"


def cropped(draw_more):
    """The crop of one word, with and without more ink around it."""
    plain = Image.new("RGB", (240, 120), "white")
    write(plain, (120, 60), "over 17", 32, "mm")
    marked = plain.copy()
    draw_more(ImageDraw.Draw(marked))
    box = RotatedBox(120, 60, 144, LINE_PIXELS, 0)
    return [crop_line(np.asarray(image), box) for image in (plain, marked)]


@pytest.mark.parametrize(
    "rectangle",
    [(100, 10, 103, 42), (100, 80, 103, 110), (184, 0, 185, 120)],
    ids=["tail from above", "ascender from below", "border of a cell"],
)
def test_ink_that_reaches_in_from_outside_a_line_is_erased(rectangle):
    plain, marked = cropped(lambda draw: draw.rectangle(rectangle, "black"))
    assert np.array_equal(plain.ink, marked.ink)


@pytest.mark.parametrize("top", [0, 36], ids=["within a table", "in its first row"])
def test_border_between_two_rules_is_erased_and_its_place_is_kept(top):
    def draw_cell(draw):
        draw.rectangle((0, 36, 240, 37), "black")
        draw.rectangle((0, 82, 240, 84), "black")
        draw.rectangle((182, top, 185, 84), "black")

    _, marked = cropped(draw_cell)
    assert not marked.ink[2:-2, 128:].any()
    assert marked.ink[[0, -1]].all(), "commas touch the rules, so those must stay"
    assert marked.borders == [pytest.approx(134, abs=3)]


@pytest.mark.parametrize(
    "rectangle",
    [(100, 36, 103, 41), (184, 40, 185, 80), (160, 0, 184, 120)],
    ids=["accent", "vertical bar", "a stamp that crosses it"],
)
def test_ink_that_may_be_or_hold_print_is_kept(rectangle):
    plain, marked = cropped(lambda draw: draw.rectangle(rectangle, "black"))
    assert marked.ink.sum() >= plain.ink.sum() + 20
