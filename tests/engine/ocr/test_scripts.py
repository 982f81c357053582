"""Pages in scripts that the bundled models lack: read by Tesseract, or marked as gaps."""

# ruff: noqa: RUF001

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.page import ILLEGIBLE
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import ImageReader
from tests.fixtures.scans import as_scanned, encode
from tests.support.rendering import render_page

FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
INSTALLED = Languages.installed().tesseract

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not FONT.exists(), reason="needs Debian's fonts-dejavu-core"),
]
needs_tesseract = pytest.mark.skipif(
    not {"ara", "rus"} <= INSTALLED, reason="needs Tesseract with Arabic and Russian"
)

ENGLISH = ["Payment is due in thirty days", "Please keep the packaging"]
RUSSIAN = ["Договор поставки товара", "Оплата через десять дней"]
ARABIC = "يرجى الدفع خلال ثلاثين يوما من تاريخ الفاتورة"
GEORGIAN = "გადახდა ხდება ათი დღის ვადაში"


def sheet(*lines):
    """A tab in a line starts a cell at the right."""
    image = Image.new("L", (560, 50 + 42 * len(lines)), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.truetype(FONT, 26)
    for row, line in enumerate(lines):
        for x, cell in zip((30, 430), line.split("\t"), strict=False):
            draw.text((x, 25 + 42 * row), cell, "black", font)
    return image


def noisy(image):
    levels = np.asarray(as_scanned(image, 1.5).filter(ImageFilter.GaussianBlur(1)))
    grain = np.random.default_rng(1).normal(0, 16, levels.shape)
    return Image.fromarray((levels + grain).clip(0, 255).astype(np.uint8))


def drawing():
    image = Image.new("L", (560, 200), "white")
    draw = ImageDraw.Draw(image)
    for x in range(30, 500, 70):
        draw.ellipse((x, 20, x + 50, 70), outline="black", width=3)
        draw.rectangle((x, 100 + x // 10, x + 40, 180), fill="grey")
    return image


def clouds():
    coarse = np.random.default_rng(2).integers(0, 256, (10, 28, 3), np.uint8)
    return Image.fromarray(coarse).resize((560, 200), Image.Resampling.BICUBIC)


def barcode():
    bars = np.random.default_rng(3).integers(0, 2, 120, np.uint8).repeat(3) * 255
    image = sheet(ENGLISH[0], "")
    image.paste(Image.fromarray(np.tile(bars, (30, 1))), (30, 80))
    return image


def signature():
    image, t = sheet(ENGLISH[0], "", ""), np.linspace(0, 30, 400)
    x, y = 60 + 8 * t + 14 * np.cos(t), 115 + 24 * np.sin(1.3 * t) * np.cos(t / 5)
    ImageDraw.Draw(image).line(list(zip(x, y, strict=True)), "black", 2)
    return image


@pytest.fixture(scope="module")
def read():
    models = load_models(Languages())

    def read(image, language=None, installed=("ara", "rus")):
        document = Document(encode(image), Format.PNG, 1)
        reader = ImageReader(document, replace(models, languages=Languages(frozenset(installed))))
        return render_page(reader.read_page(1, OcrOptions(language=language)))

    return read


UNREAD = {
    "Russian": RUSSIAN,
    "Russian capitals, which look Latin": ["СРОК ОПЛАТЫ ТОВАРА", "АКТ СВЕРКИ РАСЧЕТОВ"],
    "Hebrew": ["התשלום בתוך שלושים יום"],
    "Arabic": [ARABIC],
    "Greek": ["Η πληρωμή γίνεται εντός μηνός"],
    "Vietnamese": ["Thanh toán trong ba mươi ngày"],
}
WITHOUT_GAPS = {
    "blank": sheet,
    "drawing": drawing,
    "no shapes": clouds,
    "barcode": barcode,
    "signature": signature,
    "leaders and rules": lambda: sheet("Preface " + "." * 40 + " 7", "Name " + "_" * 28),
    "formula": lambda: sheet("Δx = λ sin(θ + φ) / 2π"),
}
DETECTED = {
    "a page": RUSSIAN,
    "one word": ["Спасибо"],
    "words after a label": [ENGLISH[0], "Buyer: Северная фабрика, Москва"],
    "a look-alike word": ["Sent to Москва on 12 March by rail"],
    "a word with skipped letters": ["Contact: Сергей Орлов, manager"],
    "the numero sign": ["Счёт № 17 от 3 марта"],
    "look-alike capitals on a Russian page": [*RUSSIAN, "САХАР"],
    "look-alike capitals on an English page": [
        ENGLISH[0],
        "CAPEX",
        "OPEX and CAPEX rose",
        "MOCKBA",
    ],
    "the same beside a Russian name": [*ENGLISH, "Buyer: Северная фабрика", "CAPEX 1,200"],
    "numbers and codes": ["Итого: 540,00 руб. INV-2041"],
    "Arabic within English": ["Customer: شركة النور and partners"],
    "two scripts": [*RUSSIAN, ARABIC, ENGLISH[0]],
}


@pytest.mark.parametrize("lines", UNREAD.values(), ids=list(UNREAD))
def test_page_that_was_not_read_is_one_gap_and_free(read, lines):
    page = read(sheet(*lines), installed=())
    assert (page.text, page.legible, page.charged) == (ILLEGIBLE, False, False)
    assert (page.markdown, page.lines, page.blocks) == (ILLEGIBLE, [], [])


@pytest.mark.parametrize(("english", "legible"), [(1, False), (3, True)])
def test_unread_line_is_a_gap_in_its_place(read, english, legible):
    page = read(sheet(ENGLISH[0], RUSSIAN[0], *ENGLISH * english), installed=())
    assert page.text.splitlines() == [ENGLISH[0], ILLEGIBLE, *ENGLISH * english]
    assert page.lines[1].box == pytest.approx((30, 68, 380, 98), abs=14)
    assert (page.legible, page.charged) == (legible, True)


def test_word_that_lost_a_letter_is_a_gap(read):
    page = read(sheet(*ENGLISH, "The word договор means contract"), installed=())
    assert page.text.splitlines() == [*ENGLISH, f"The word {ILLEGIBLE} means contract"]


def test_sure_words_beside_a_gap_are_kept(read):
    page = read(sheet(*ENGLISH, "Seller: თბილისი ქარხანა 2026"), installed=())
    assert page.text.splitlines() == [*ENGLISH, f"Seller: {ILLEGIBLE} 2026"]


@pytest.mark.parametrize("draw", WITHOUT_GAPS.values(), ids=list(WITHOUT_GAPS))
def test_what_is_not_print_is_no_gap(read, draw):
    page = read(draw(), installed=())
    assert ILLEGIBLE not in page.text
    assert (page.legible, page.charged) == (True, True)


def test_noisy_scan_keeps_its_words_and_starts_no_tesseract(read):
    lines = [*ENGLISH, "CHECK THE TAX BOX"]
    # Tesseract would fail, since it has no such language.
    page = read(noisy(sheet(*lines)), installed=["chr_missing"])
    assert (page.text.splitlines(), page.legible) == (lines, True)


@needs_tesseract
@pytest.mark.parametrize("lines", DETECTED.values(), ids=list(DETECTED))
def test_script_is_detected(read, lines):
    assert read(sheet(*lines)).text.splitlines() == lines


@needs_tesseract
@pytest.mark.parametrize("line", [GEORGIAN, *UNREAD["Greek"], *UNREAD["Hebrew"]])
def test_script_that_is_not_installed_is_a_gap(read, line):
    lines = [*RUSSIAN, ENGLISH[0]]
    assert read(sheet(*lines, line)).text.splitlines() == [*lines, ILLEGIBLE]


@needs_tesseract
@pytest.mark.parametrize(("degrees", "language"), [(0, "ru"), (90, "en,ru"), (184, None)])
def test_russian_is_read_upright_and_boxed_as_shown(read, degrees, language):
    shown = sheet(*RUSSIAN).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    page = read(shown, language)
    assert (page.text.splitlines(), page.legible) == (RUSSIAN, True)
    assert all(0.8 < line.confidence <= 1 for line in page.lines)
    boxes = np.array([line.box for line in page.lines])
    ink = shown.point(lambda level: 255 * (level < 128)).getbbox()
    assert [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)] == pytest.approx(ink, abs=16)


@needs_tesseract
def test_russian_table_keeps_its_rows_and_its_latin_words(read):
    rows = ["Доставка товара\t720.50", "Принтер Hewlett Jet\t154.00"]
    assert read(sheet(*rows), "rus").text.splitlines() == [row.replace("\t", " ") for row in rows]


@needs_tesseract
def test_only_the_named_languages_are_tried(read):
    assert read(sheet(ARABIC), "ru").text == ILLEGIBLE


@needs_tesseract
def test_arabic_row_is_read_from_the_right(read):
    left = "المبلغ المطلوب من الشركة"
    right = "التاريخ"
    assert read(sheet(f"{left}\t{right}"), "ar").text == f"{right} {left}"
