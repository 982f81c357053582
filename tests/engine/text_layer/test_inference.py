"""A digital page is given to the networks only where they could change its text."""

from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.options import OcrOptions
from pagemeter.documents.pdf import Pdf
from pagemeter.engine.ocr.languages import Languages
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.reader import open_document
from pagemeter.engine.text_layer.glyphs import extract_glyphs
from pagemeter.engine.text_layer.shapes import ShapeMatcher
from tests.fixtures.digital import digital_pdf, outlines, paragraph, text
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


@pytest.mark.parametrize("content", NEEDLESS.values(), ids=list(NEEDLESS))
def test_no_network_runs(models, content):
    detector, recognizer = Mock(wraps=models.detector), Mock(wraps=models.recognizer)
    lines = read_lines(content, replace(models, detector=detector, recognizer=recognizer))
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
