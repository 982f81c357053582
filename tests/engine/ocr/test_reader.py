"""Real OCR on pages as people have them."""

import io
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from PIL import ExifTags, Image, ImageOps

from tests.fixtures import scans
from tests.fixtures.scans import encode, scanned_pdf, text_image, write

pytestmark = pytest.mark.anyio

LINES = ["Invoice number 2041", "Total due 360.00"]
TEXT = "\n".join(LINES)
NOTE = text_image(*LINES, size=(400, 150))


def assert_boxes_fit_the_ink(page, shown):
    """The lines together cover the ink of the page as it is shown, and little more."""
    assert (page.width, page.height) == shown.size
    boxes = np.array([line.box for line in page.lines])
    covered = [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)]
    ink = shown.point(lambda level: 255 * (level < 128)).getbbox()
    assert covered == pytest.approx(ink, abs=16)


def ink_on_glass(colour):
    image = Image.new("RGBA", NOTE.size, colour)
    image.putalpha(ImageOps.invert(NOTE))
    return image


def deep_grey(ink, paper):
    return Image.fromarray((ink + np.asarray(NOTE) / 255 * (paper - ink)).astype(np.uint16))


def edited(data, **page_entries):
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(data)) as pdf:
        for key, value in page_entries.items():
            pdf.pages[0].obj[f"/{key}"] = value
        pdf.save(file)
    return file.getvalue()


ENCODINGS = {
    "WebP": encode(NOTE, "WEBP"),
    "CMYK": encode(NOTE.convert("CMYK"), "JPEG"),
    "depth map": encode(NOTE, "MPO", save_all=True, append_images=[text_image("Depth")]),
    "broken EXIF": encode(NOTE, "PNG", exif=b"Exif\0\0not a directory"),
    "palette": encode(NOTE.convert("RGB").quantize(8)),
    "1-bit": encode(NOTE.convert("1", dither=Image.Dither.NONE)),
    "16-bit": encode(deep_grey(4000, 60_000)),
    "12 bits of 16": encode(deep_grey(300, 4000)),
    "black on transparent": encode(ink_on_glass("black")),
    "white on transparent": encode(ink_on_glass("white")),
    "white on black": encode(ImageOps.invert(NOTE)),
}


async def test_sample_scan_is_read_with_its_table_rows_whole(read):
    sample = Path(scans.__file__).with_name("scan.pdf").read_bytes()
    invoice, terms = await read(sample, 2)
    rows = "\n".join(" ".join(row) for row in scans.ITEMS + scans.TOTALS)
    assert invoice.text.startswith("Harbour Lane Joinery\n")
    assert rows in invoice.text
    for heading, lines in scans.TERMS.items():
        assert "\n".join([heading, *lines]) in terms.text
    assert (terms.number, terms.source, terms.width, terms.height) == (2, "ocr", 1654, 2339)
    assert all(0.9 < line.confidence <= 1 for line in terms.lines)


@pytest.mark.parametrize("data", ENCODINGS.values(), ids=list(ENCODINGS))
async def test_encoding_does_not_change_the_text(read, data):
    [page] = await read(data)
    assert page.text == TEXT


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 6, -12, 184])
async def test_turned_page_is_read_upright_and_boxed_as_shown(read, degrees):
    shown = NOTE.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    [page] = await read(encode(shown))
    assert page.text == TEXT
    if degrees % 90 == 0:
        assert_boxes_fit_the_ink(page, shown)


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(6, NOTE.transpose(Image.Transpose.ROTATE_90)), (2, ImageOps.mirror(NOTE))],
)
async def test_exif_orientation_is_applied(read, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    [page] = await read(encode(stored, "JPEG", exif=exif))
    assert page.text == TEXT
    assert_boxes_fit_the_ink(page, NOTE)


@pytest.mark.parametrize("size", [(1, 1), (1700, 2200), (30_000, 1)])
async def test_blank_page_is_a_page(read, size):
    [page] = await read(encode(Image.new("L", size, "white")))
    assert (page.number, page.text, page.lines) == (1, "", [])


async def test_few_words_on_an_empty_page_are_found(read):
    sheet = Image.new("L", (2339, 1653), "white")
    write(sheet, (720, 200), "Finished Product", 20, fill="grey")
    write(sheet, (2000, 1500), "Page 4", 20, fill="grey")
    [page] = await read(scanned_pdf([sheet]))
    assert page.text == "Finished Product\nPage 4"


@pytest.mark.parametrize("digit", "169")
async def test_lone_digit_is_not_taken_for_a_turned_page(read, digit):
    [page] = await read(encode(text_image(digit, size=(120, 120))))
    assert page.text == digit


async def test_note_up_the_margin_is_read(read):
    image = text_image(*LINES, "Payable within thirty days", size=(560, 260))
    image.paste(
        text_image("Office copy", size=(200, 70), font_size=24).rotate(90, expand=True), (480, 20)
    )
    [page] = await read(encode(image))
    assert page.text == f"{TEXT}\nPayable within thirty days\nOffice copy"


async def test_huge_photo_is_boxed_in_its_own_pixels(read):
    photo = Image.new("L", (9000, 6000), "white")
    ink = write(photo, (5000, 4000), "Meter reading 48213", 200)
    [page] = await read(encode(photo, "JPEG"))
    assert (page.text, page.width, page.height) == ("Meter reading 48213", 9000, 6000)
    assert page.lines[0].box == pytest.approx(ink, abs=80)


async def test_long_receipt_loses_no_row_between_tiles(read):
    rows = [(f"Item {number}", f"{number}.50") for number in range(10, 60)]
    receipt = Image.new("L", (320, 5200), "white")
    for row, (item, price) in enumerate(rows):
        write(receipt, (20, 50 + 102 * row), item, 24)
        write(receipt, (300, 50 + 102 * row), price, 24, "ra")
    [page] = await read(encode(receipt))
    assert page.text.splitlines() == [" ".join(row) for row in rows]


async def test_tiny_print_is_read(read):
    lines = [f"Clause {number} applies to every order" for number in range(20, 28)]
    [page] = await read(encode(text_image(*lines, size=(3400, 600), font_size=14)))
    assert page.text.splitlines() == lines


async def test_pdf_page_is_cropped_and_rotated_as_a_viewer_would(read):
    sheet = Image.new("L", (800, 150), "white")
    sheet.paste(NOTE)
    write(sheet, (450, 50), "Cropped away")
    [page] = await read(edited(scanned_pdf([sheet]), CropBox=[0, 0, 144, 54], Rotate=90))
    assert page.text == TEXT
    assert_boxes_fit_the_ink(page, NOTE.rotate(-90, expand=True))


async def test_user_unit_sets_the_size_of_the_page(read):
    [page] = await read(edited(scanned_pdf([NOTE], dpi=2000), UserUnit=10))
    assert page.text == TEXT
    assert_boxes_fit_the_ink(page, NOTE)


async def test_poster_is_rendered_within_the_pixel_limit(read):
    poster = text_image("Spring fair", size=(2100, 2100), font_size=24)
    [page] = await read(scanned_pdf([poster], dpi=18))
    assert page.text == "Spring fair"
    assert (page.width, page.height) == (7072, 7072)


async def test_filled_in_form_shows_its_value(read):
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(scanned_pdf([text_image("Reference")]))) as pdf:
        name = pikepdf.Name
        field = pikepdf.Dictionary(Type=name.Annot, Subtype=name.Widget, FT=name.Tx, F=4)
        field.T, field.V, field.DA = "reference", "Order 7731", "/Helv 12 Tf 0 g"
        field.Rect = [10, 10, 150, 30]
        pdf.pages[0].Annots = [pdf.make_indirect(field)]
        pdf.Root.AcroForm = pikepdf.Dictionary(Fields=pdf.pages[0].Annots, NeedAppearances=True)
        pdf.save(file)
    [page] = await read(file.getvalue())
    assert page.text == "Reference\nOrder 7731"
