"""What the networks alone get wrong on a scan: small marks, raised digits and turned regions."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.detection.missed_text import find_missed_text
from tests.fixtures.digital import digital_pdf, text
from tests.fixtures.scans import as_scanned, encode, text_image, write

pytestmark = pytest.mark.anyio

JAPANESE_FONT = Path("/usr/share/fonts/opentype/ipafont-gothic/ipag.ttf")
ROWS = [
    ("Item", "Count", "Rebate", "Total"),
    ("Oak shelf", "1", "-", "38.50"),
    ("Wood oil", "7", "1", "-84.00"),
    ("Fitting", "-", "0", "12.25"),
]


def table(rows):
    image = Image.new("L", (640, 40 + 44 * len(rows)), "white")
    for row, (label, *cells) in enumerate(rows):
        write(image, (24, 24 + 44 * row), label, 24)
        for x, cell in zip((290, 440, 610), cells, strict=True):
            write(image, (x, 24 + 44 * row), cell, 24, "ra")
    return image


def with_shifts(*parts):
    """One line, in which a part that starts with ^ is raised, and with _ lowered."""
    image, x = Image.new("L", (520, 100), "white"), 24
    for part in parts:
        size, y = {"^": (21, 49), "_": (21, 66)}.get(part[0], (32, 60))
        x = write(image, (x, y), part.lstrip("^_"), size, "ls")[2] + 1
    return image


async def lines_of(read, image):
    [page] = await read(encode(image))
    return page.text.splitlines()


@pytest.mark.parametrize("degrees", [0, 1.5, 90])
async def test_dashes_and_digits_alone_in_their_cells_are_read(read, degrees):
    scan = as_scanned(table(ROWS), degrees % 90).rotate(degrees // 90 * 90, expand=True)
    assert await lines_of(read, scan) == [" ".join(row) for row in ROWS]


async def test_a_dashed_rule_and_specks_are_not_dashes(read):
    image = text_image("Name", "Date of birth", size=(640, 160))
    draw = ImageDraw.Draw(image)
    for x in range(300, 600, 16):
        draw.line((x, 52, x + 8, 52), "black", 2)
    draw.ellipse((450, 98, 453, 101), "black")
    assert [line.rstrip("- ") for line in await lines_of(read, image)] == ["Name", "Date of birth"]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (("The fee is $75", "^1", " a year"), "The fee is $75¹ a year"),
        (("Sales of 1,340", "^12", " units"), "Sales of 1,340¹² units"),
        (("Emits CO", "_2", " at 25%"), "Emits CO₂ at 25%"),
        (('A 12" pipe at 90° for 1,250.75',), 'A 12" pipe at 90° for 1,250.75'),
    ],
)
async def test_a_raised_or_lowered_digit_joins_no_number(read, parts, expected):
    assert await lines_of(read, as_scanned(with_shifts(*parts), 0.5)) == [expected]


async def test_checkboxes_are_read_beside_their_labels(read):
    image = Image.new("L", (560, 170), "white")
    draw = ImageDraw.Draw(image)
    write(image, (24, 24), "Any claims?", 26)
    for x, y, label in (210, 28, "Yes"), (340, 28, "No"), (24, 104, "Send me a copy"):
        draw.rectangle((x, y, x + 24, y + 24), outline="black", width=2)
        write(image, (x + 36, y - 4), label, 26)
    draw.line((340, 28, 364, 52), "black", 3)
    draw.line((340, 52, 364, 28), "black", 3)
    draw.line((28, 114, 35, 124, 54, 96), "black", 3)  # It runs out of its box.
    expected = ["Any claims? ☐ Yes ☒ No", "☒ Send me a copy"]
    assert await lines_of(read, as_scanned(image, -0.7)) == expected


async def test_checkboxes_that_a_digital_page_draws_are_read(read):
    boxes = "72 698 10 10 re 72 678 10 10 re S 74 683 m 76 680 l 81 687 l S 72 658 10 10 re f\n"
    labels = text(90, 700, "By post") + text(90, 680, "By courier") + text(90, 660, "A bullet")
    [page] = await read(digital_pdf(boxes + labels))
    assert page.text.splitlines() == ["☐ By post", "☒ By courier", "A bullet"]


async def test_a_sideways_table_is_read_in_its_own_direction(read):
    prose = [
        "The table below is printed sideways to fit.",
        "Check every figure before you sign it.",
    ]
    page = Image.new("L", (720, 820), "white")
    page.paste(text_image(*prose, size=(720, 130), font_size=26))
    page.paste(table(ROWS).rotate(90, expand=True), (200, 160))
    assert await lines_of(read, page) == prose + [" ".join(row) for row in ROWS]


@pytest.mark.skipif(not JAPANESE_FONT.exists(), reason="needs Debian's fonts-ipafont-gothic")
async def test_vertical_japanese_keeps_its_small_kana(read):
    columns = ["切符を買って電車に乗った", "新しいシャツを三枚持っている"]
    image = Image.new("L", (200, 620), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.truetype(JAPANESE_FONT, 38)
    for x, column in zip((120, 50), columns, strict=True):
        for row, character in enumerate(column):
            shift = 5 * (character in "っャ")  # Vertical text sets them up and to the right.
            draw.text((x + shift, 30 + 40 * row - shift), character, "black", font)
    assert await lines_of(read, image) == columns


def test_print_outside_every_detected_line_is_found_and_a_drawing_is_not():
    image = Image.new("L", (640, 300), "white")
    write(image, (30, 30), "This line was detected", 26)
    missed = write(image, (30, 100), "and this one was overlooked", 26)
    scribble = [(60 + 9 * n, 220 + 40 * np.sin(n)) for n in range(40)]
    ImageDraw.Draw(image).line(scribble, "black", 2)
    pixels = np.asarray(image.convert("RGB"))
    detected = RotatedBox(165, 46, 290, 36, 0)
    ink = Ink(pixels, 0, [detected])
    [found] = find_missed_text(ink, [ink.upright(detected)], [ink.upright(detected)])
    assert ink.on_page(found).bounds == pytest.approx(missed, abs=10)


def test_a_lone_digit_between_rules_is_found_in_the_margin_of_another_row():
    image = Image.new("L", (400, 130), "white")
    write(image, (20, 50), "Anthracene", 26, "ls")
    digit = write(image, (300, 50), "4", 26, "ms")
    write(image, (300, 82), "200 kg", 26, "ms")
    for y in 27, 53:
        ImageDraw.Draw(image).line((0, y, 400, y), "black")
    lines = [RotatedBox(88, 41, 150, 36, 0), RotatedBox(300, 73, 100, 50, 0)]
    ink = Ink(np.asarray(image.convert("RGB")), 0, lines)
    rows = [ink.upright(line) for line in lines]
    [found] = find_missed_text(ink, rows, rows)
    assert ink.on_page(found).bounds == pytest.approx(digit, abs=8)
