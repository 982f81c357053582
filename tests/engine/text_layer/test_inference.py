"""A digital page is given to the networks only where they could change its text."""

import random
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest
from PIL import Image, ImageOps

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.options import OcrOptions
from pagemeter.documents.pdf import Pdf
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from pagemeter.engine.text_layer.glyphs import extract_glyphs
from pagemeter.engine.text_layer.shapes import ShapeMatcher
from tests.fixtures.digital import LETTER, digital_pdf, outlines, paragraph, text
from tests.fixtures.scans import TERMS, text_image

PROSE = [*TERMS["1. Payment"], "Account 48213 holds 1,907.56"]
BODY = paragraph(PROSE)
BARS = "72 400 m 300 400 l S " + "".join(
    f"{90 + 40 * n} 400 20 {15 + 9 * n} re B " for n in range(5)
)
# Upright strokes alone spell it.
HILL = "".join(
    f"{100 + x} {400 + y} {width} {height} re f "
    for x, y, width, height in [
        *[(x, 0, 2, 14) for x in (0, 9, 14, 19, 31)],
        *[(0, 6, 10, 2), (19, 0, 9, 2), (31, 0, 9, 2)],
    ]
)

NEEDLESS = {
    "sound fonts": BODY + text(72, 600, "Total 5,280.14 due", 14, "B"),
    "white on black": "60 600 500 120 re f 1 g " + BODY,
    "a turned page": "0 1 -1 0 792 0 cm " + BODY,
    "a double rule": BODY + "72 500 m 540 500 l 72 502.4 m 540 502.4 l S",
    "a plotted line": BODY + "72 500 m 72 300 l 400 300 l S 72 320 m 180 480 l 390 340 l S",
    "a bar chart": BODY + "1 0 0 rg " + BARS,
}


@pytest.fixture(scope="module")
def models():
    return load_models(Languages.installed())


def read_lines(content, models):
    with closing(open_document(Document(digital_pdf(content), Format.PDF, 1), models)) as reader:
        return [line.text for line in reader.read_page(1, OcrOptions()).lines]


def drawn(x, y, words, size):
    """The outlines of a line of Helvetica."""
    document = Document(digital_pdf(text(x, y, words, size)), Format.PDF, 1)
    with closing(Pdf(document)) as pdf, pdf.page(1) as page:
        image = Image.fromarray(page.render()[..., 0])
        left, top, _, _ = bounds = ImageOps.invert(image).getbbox()
    return outlines(image.crop(bounds), 0.36 * left, LETTER[1] - 0.36 * top)


@pytest.mark.parametrize("content", NEEDLESS.values(), ids=list(NEEDLESS))
def test_no_network_runs(models, content):
    detector, recognizer = Mock(wraps=models.small_detector), Mock(wraps=models.small_recognizer)
    lines = read_lines(
        content, replace(models, small_detector=detector, small_recognizer=recognizer)
    )
    assert lines[: len(PROSE)] == PROSE
    assert detector.mock_calls == recognizer.mock_calls == []


def test_print_that_touches_the_rules_of_a_large_drawing_is_read(models):
    plot = "72 500 m 72 300 l 400 300 l S 72 320 m 180 480 l 390 340 l S "
    words = outlines(text_image("Signed in Lisbon"), 100, 420)
    struck = "72 403 m 400 403 l S"
    assert "Lisbon" in read_lines(BODY + plot + words + struck, models)[-1]


@pytest.mark.parametrize("corners", ["72 400 m 90 440 l 108 400 l", "72 400 m 72 440 l 120 400 l"])
def test_a_solid_shape_is_no_character(models, corners):
    assert read_lines(f"{BODY} {corners} f", models) == PROSE


@pytest.mark.parametrize(("x", "y"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_a_corner_mark_is_no_character(models, x, y):
    mark = f"q {x} 0 0 {y} 300 400 cm 2 w 1 J 1 j 0 18 m 18 18 l 18 0 l S Q"
    assert read_lines(BODY + mark, models) == PROSE


@pytest.mark.parametrize("characters", ["7", "L", "000", "-912"])
def test_print_that_resembles_a_drawing_is_read(models, characters):
    assert read_lines(BODY + outlines(text_image(characters), 100, 420), models)[-1] == characters


def test_a_grid_line_through_a_number_is_no_minus(models):
    grid = "0.6 G 0.5 w 72 404 m 400 404 l S "
    assert read_lines(BODY + grid + drawn(200, 401, "912", 9), models) == [*PROSE, "912"]


@pytest.mark.parametrize("size", [66, 90])
def test_a_headline_of_straight_letters_is_read_whole(models, size):
    assert read_lines(BODY + drawn(72, 400, "LIFE", size), models) == [*PROSE, "LIFE"]


def test_a_code_of_round_dots_is_no_row_of_zeros(models):
    rng = random.Random(2)
    places = [(100 + 3 * x, 400 + 3 * y) for x in range(25) for y in range(25)]
    dots = "".join(f"{x} {y} m {x} {y} l " for x, y in places if rng.random() < 0.5)
    assert read_lines(f"{BODY} 2.6 w 1 J {dots} S", models) == PROSE


def test_letters_with_no_curve_are_not_taken_for_rules(models):
    assert read_lines(BODY + HILL, models) == [*PROSE, "HILL"]


@pytest.mark.parametrize(
    "box", [Box(190.4, 220, 333, 301.6), Box(-9, -9, 250, 3000), Box(0, 9, 0, 9)]
)
def test_a_part_of_a_page_is_rendered_as_in_the_whole(box):
    with closing(Pdf(Document(digital_pdf(BODY), Format.PDF, 1))) as pdf, pdf.page(1) as page:
        assert page.render_part(box).tobytes() == page.render()[box.slices].tobytes()


@pytest.mark.parametrize("font", "FBT")
@pytest.mark.parametrize("size", [5, 7, 11, 30])
def test_no_glyph_of_a_number_is_confirmed_as_another(font, size):
    signs = "0123456789+-=$%(),."
    document = Document(digital_pdf(text(72, 700, signs, size, font)), Format.PDF, 1)
    with closing(Pdf(document)) as pdf, pdf.page(1) as page:
        matcher = ShapeMatcher(page)
        confirmed = {
            (glyph.text, claimed)
            for glyph in extract_glyphs(page)
            for claimed in signs
            if matcher.confirms(replace(glyph, text=claimed))
        }
    assert confirmed
    assert all(drawn == claimed for drawn, claimed in confirmed)
