"""Cropping a line, and reading it with the two recognizers."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.engine.ocr.models import load_paddle_recognizer, load_small_recognizer
from pagemeter.engine.ocr.recognition.cascade import Cascade
from pagemeter.engine.ocr.recognition.cropping import crop_line
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS
from pagemeter.engine.ocr.recognition.lines import Character
from pagemeter.engine.ocr.recognition.reconciliation import reconcile
from tests.fixtures.scans import write

FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
PROSE = "Goods travel at our risk until they reach your door"
WITH_AMOUNT = "Please pay the sum of 1,000,110.00 within thirty days of the invoice date"


class Recorder:
    """A real recognizer, with a record of what it read."""

    def __init__(self, recognizer):
        self._recognizer, self.texts = recognizer, []

    def recognize(self, lines):
        results = self._recognizer.recognize(lines)
        self.texts += map(text_of, results)
        return results


@pytest.fixture(scope="module")
def small():
    return load_small_recognizer()


@pytest.fixture(scope="module")
def large():
    return load_paddle_recognizer()


def text_of(characters):
    return "".join(character.text for character in characters)


def line_of(text, width_share=1):
    image = Image.new("RGB", (1400, LINE_PIXELS), "white")
    right = write(image, (12, 24), text, 32, "lm")[2] + 12
    line = image.crop((0, 0, right, LINE_PIXELS))
    return np.asarray(line.resize((round(width_share * right), LINE_PIXELS)))


def in_dejavu(text):
    if not FONT.exists():
        pytest.skip("DejaVu Sans is not installed")
    font = ImageFont.truetype(FONT, 32)
    image = Image.new("RGB", (round(font.getlength(text)) + 20, LINE_PIXELS), "white")
    ImageDraw.Draw(image).text((10, 24), text, "black", font, "lm")
    return np.asarray(image)


def test_clear_print_is_mostly_read_by_the_small_recognizer_alone(small, large):
    texts, recorder = [PROSE, WITH_AMOUNT], Recorder(large)
    assert [*map(text_of, Cascade(small, recorder).recognize([*map(in_dejavu, texts)]))] == texts
    assert len("".join(recorder.texts)) < len("".join(texts)) / 4


def test_a_line_reads_the_same_wherever_it_lies_in_the_strip(small, large):
    lines = [line_of(WITH_AMOUNT)] * 12
    assert {text_of(result) for result in Cascade(small, large).recognize(lines)} == {WITH_AMOUNT}
    results = small.recognize(lines)
    assert len({text_of(result) for result in results}) == 1
    assert len({tuple(character.position for character in result) for result in results}) == 1


def test_only_a_doubtful_word_is_read_again(small, large):
    class Doubting:
        def recognize(self, lines):
            [read] = small.recognize(lines)
            sure = [character._replace(confidence=1) for character in read]
            return [[c._replace(text="?", confidence=0.5) if c.text == "k" else c for c in sure]]

    recorder = Recorder(large)
    [result] = Cascade(Doubting(), recorder).recognize([in_dejavu(PROSE)])
    assert (text_of(result), recorder.texts) == (PROSE, ["risk"])
    assert result == sorted(result, key=lambda character: character.position)


def test_letters_that_the_small_recognizer_lacks_are_read_by_the_large_one(small, large):
    text = "Paweł Dvořák, Łódź"
    assert text_of(Cascade(small, large).recognize([in_dejavu(text)])[0]) == text


@pytest.mark.parametrize("sign", "$€£¥₹₺₴₩₽₪₫₱")
def test_a_currency_sign_is_read(small, large, sign):
    texts = [f"Total {sign}2,450.00", f"{sign}210"]
    assert [*map(text_of, Cascade(small, large).recognize([*map(in_dejavu, texts)]))] == texts


@pytest.mark.parametrize(
    ("draft", "confidence", "reading", "expected"),
    [
        ("₴210", 0.99, "2210", "₴210"),
        ("₹25O", 0.99, "_250", "₹250"),
        ("₴210", 0.6, "2210", "2210"),
        ("-4.5", 0.99, "_4.5", "-4.5"),
        ("are due", 0.99, "are_due", "are due"),
        ("Smlth", 0.99, "Smith", "Smith"),
        ("\ufffd-\ufffd", 0.99, "コーヒ", "コーヒ"),
    ],
)
def test_the_second_reading_wins_except_over_a_sure_sign(draft, confidence, reading, expected):
    """An underscore stands for a character that was dropped."""
    ours, theirs = (
        [Character(c, n / len(text), confidence) for n, c in enumerate(text) if c != "_"]
        for text in (draft, reading)
    )
    assert text_of(reconcile(ours, theirs)) == expected


def test_condensed_print_keeps_its_doubled_letters_and_digits(small, large):
    text = "Millennium committee 1000000 accessed"
    [result] = Cascade(small, large).recognize([line_of(text, 0.6)])
    assert text_of(result) == text


@pytest.mark.parametrize("width_share", [1, 1.2])
def test_blurred_percent_sign_is_not_a_number(small, large, width_share):
    tiny = Image.new("RGB", (28, 14), "white")
    write(tiny, (4, 7), "20%", 9, "lm")
    size = round(width_share * 2 * LINE_PIXELS), LINE_PIXELS
    line = np.asarray(tiny.resize(size, Image.Resampling.BILINEAR))
    assert text_of(Cascade(small, large).recognize([line])[0]) == "20%"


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
