"""Pages in scripts that the bundled models lack: marked illegible, or read by Tesseract."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine.ocr.languages import Languages
from pagemeter.providers import OcrRequest
from tests.fixtures.scans import as_scanned, encode

FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
INSTALLED = Languages.installed().tesseract

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(not FONT.exists(), reason="needs Debian's fonts-dejavu-core"),
]
needs_russian = pytest.mark.skipif(
    "rus" not in INSTALLED, reason="needs Tesseract and its Russian language"
)

ENGLISH = ["Payment is due in thirty days", "Please keep the packaging"]
RUSSIAN = ["Договор поставки товара", "Оплата через десять дней"]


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


@pytest.fixture
def read_in(provider):
    async def read_in(language, image):
        order = OcrRequest(
            Document(encode(image), Format.PNG, 1), [1], OcrOptions(language=language)
        )
        provider.check(order)
        [page] = await provider.read(order, lambda pages: None)
        return page

    return read_in


ILLEGIBLE = {
    "Russian": RUSSIAN,
    "Russian capitals, which look Latin": ["СРОК ОПЛАТЫ ТОВАРА", "АКТ СВЕРКИ РАСЧЕТОВ"],  # noqa: RUF001
    "Hebrew": ["התשלום בתוך שלושים יום"],
    "Arabic": ["يرجى الدفع خلال ثلاثين يوما من تاريخ الفاتورة"],
    "Greek": ["Η πληρωμή γίνεται εντός μηνός"],  # noqa: RUF001
    "Vietnamese": ["Thanh toán trong ba mươi ngày"],
    "half Russian": ENGLISH + RUSSIAN,
}
LEGIBLE = {
    "blank": sheet,
    "drawing": drawing,
    "no shapes": clouds,
    "leaders and rules": lambda: sheet("Preface " + "." * 40 + " 7", "Name " + "_" * 28),
    "formula": lambda: sheet("Δx = λ sin(θ + φ) / 2π"),
    "one foreign word": lambda: sheet(*ENGLISH, *ENGLISH, "Спасибо"),
}


@pytest.mark.parametrize("lines", ILLEGIBLE.values(), ids=list(ILLEGIBLE))
async def test_text_that_was_not_read_is_illegible(read_in, lines):
    assert not (await read_in(None, sheet(*lines))).legible


@pytest.mark.parametrize("draw", LEGIBLE.values(), ids=list(LEGIBLE))
async def test_page_that_lost_little_or_no_text_is_legible(read_in, draw):
    assert (await read_in(None, draw())).legible


async def test_noisy_scan_is_legible(read_in):
    page = await read_in("en", noisy(sheet(*ENGLISH)))
    assert (page.text.splitlines(), page.legible) == (ENGLISH, True)


@needs_russian
@pytest.mark.parametrize("degrees", [0, 90, 184])
async def test_russian_is_read_upright_and_boxed_as_shown(read_in, degrees):
    shown = sheet(*RUSSIAN).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    page = await read_in("ru", shown)
    assert (page.text.splitlines(), page.legible) == (RUSSIAN, True)
    assert all(0.8 < line.confidence <= 1 for line in page.lines)
    boxes = np.array([line.box for line in page.lines])
    ink = shown.point(lambda level: 255 * (level < 128)).getbbox()
    assert [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)] == pytest.approx(ink, abs=16)


@needs_russian
async def test_russian_table_keeps_its_rows_and_its_latin_words(read_in):
    rows = ["Доставка товара\t720.50", "Принтер Hewlett Jet\t154.00"]
    page = await read_in("rus", sheet(*rows))
    assert page.text.splitlines() == [row.replace("\t", " ") for row in rows]


@needs_russian
async def test_page_in_another_script_than_the_one_asked_for_is_illegible(read_in):
    assert not (await read_in("ru", sheet(*ILLEGIBLE["Arabic"]))).legible


@pytest.mark.skipif("ara" not in INSTALLED, reason="needs Tesseract and its Arabic")
async def test_arabic_row_is_read_from_the_right(read_in):
    left = "المبلغ المطلوب من الشركة"
    right = "التاريخ"
    page = await read_in("ar", sheet(f"{left}\t{right}"))
    assert page.text == f"{right} {left}"
