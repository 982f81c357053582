"""The page model holds words and cells, from OCR and from a text layer alike."""

import math
from contextlib import closing

import pytest
from PIL import Image

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import OcrOptions
from pagemeter.documents.sniff import sniff
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from tests.fixtures.digital import digital_pdf, text
from tests.fixtures.scans import encode, write


@pytest.fixture(scope="module")
def read_page():
    models = load_models(Languages())

    def read_page(data, **options):
        with closing(open_document(Document(data, sniff(data), 1), models)) as reader:
            return reader.read_page(1, OcrOptions(**options))

    return read_page


@pytest.mark.parametrize("mode", ["auto", "ocr"])
def test_a_row_keeps_its_cells_and_their_words(read_page, mode):
    row = text(72, 700, "Oak shelf") + text(300, 700, "154.00")
    [line] = read_page(digital_pdf(row, CropBox=[50, 660, 400, 740]), mode=mode).lines
    cells = [[word.text for word in phrase.words] for phrase in line.phrases]
    assert cells == [["Oak", "shelf"], ["154.00"]]
    assert line.words[2].box.bounds.left == pytest.approx(250 / 72 * 200, abs=5)


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_recognized_word_is_boxed_at_its_ink_and_angle(read_page, degrees):
    image = Image.new("L", (420, 100), "white")
    words = {30: "Amount", 165: "will", 235: "increase"}
    inks = [write(image, (x, 30), word) for x, word in words.items()]
    [line] = read_page(encode(image.rotate(-degrees, expand=True))).lines
    assert [word.text for word in line.words] == list(words.values())
    for word, (left, _, right, _) in zip(line.words, inks, strict=True):
        assert math.degrees(word.box.angle) % 360 == pytest.approx(degrees, abs=2)
        along = word.box.center(word.box.angle)[0]
        assert (along, word.box.length) == pytest.approx(((left + right) / 2, right - left), abs=5)


def test_a_word_of_a_text_layer_keeps_its_size_and_weight(read_page):
    page = read_page(digital_pdf(text(72, 700, "Terms", 18, "B") + text(72, 670, "apply", 9)))
    fonts = [word.font for line in page.lines for word in line.words]
    assert [(round(font.size), font.is_bold) for font in fonts] == [(50, True), (25, False)]
