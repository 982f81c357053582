"""A page gives the same numbers in the same cells, whatever has happened to its paper.

This is a seeded sample of benchmarks/paper.py.
"""

import random
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from pagemeter.datamodel.geometry import Box
from tests.fixtures.financial import Sheet, misplaced_numbers
from tests.fixtures.paper import CHANGES, as_jpeg, changed_sheet, photographed
from tests.fixtures.scans import encode, write

pytestmark = pytest.mark.anyio

ITEMS = ["Flour", "Black tea", "Leeks", "Oat milk", "Rice", "Pears", "Mustard", "Soap", "Salt"] * 2
RECEIPT = [f"{item} {1.15 + 0.85 * number:.2f}" for number, item in enumerate(ITEMS)]


def receipt():
    """Nothing but the direction of its letters leads from an item to its price."""
    image = Image.new("RGB", (1000, 1150), "white")
    for row, line in enumerate(RECEIPT):
        item, _, price = line.rpartition(" ")
        write(image, (90, 140 + 48 * row), item, 32)
        write(image, (910, 140 + 48 * row), price, 32, "ra")
    return image


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "seed", [100, *(pytest.param(n, marks=pytest.mark.slow) for n in (101, 102))]
)
async def test_every_number_stays_in_its_cell(read, change, seed):
    sheet, data = changed_sheet(change, seed)
    [page] = await read(data)
    assert misplaced_numbers(sheet, page) == []
    assert page.text.count("[illegible]") <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "seed"),
    [
        pytest.param("stamped", 1017, id="a stamp's stroke is no strike-out"),
        pytest.param("stamped", 2007, id="a level stamp over lone digits"),
        pytest.param("photographed", 1021, id="a sign is read once"),
        pytest.param("photographed", 2001, id="a footnote mark is read once"),
        pytest.param("shaded", 3025, id="the digit before a footnote mark is not raised"),
        pytest.param("photographed", 2009, id="thin dashes at a slant"),
    ],
)
async def test_every_number_stays_in_its_cell_on_a_hard_page(read, change, seed):
    sheet, data = changed_sheet(change, seed)
    [page] = await read(data)
    assert misplaced_numbers(sheet, page) == []


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("Fee\t7\t1 200\nTax\t-\t9", []),
        ("Fee 7 1 200\nTax - 9", []),
        ("Fee\t7\t[illegible]\nTax\t-\t9", []),
        ("Fee\t7\t9\nTax\t-\t1 200", ["1 200", "9"]),
        ("Fee\tDRAFT 7\t1 200\nTax\t-\t9", ["7"]),
        ("Fee 1 200\nTax - 9", ["7"]),
    ],
)
async def test_the_comparison_finds_numbers_that_moved_changed_or_went(text, wrong):
    sheet = Sheet("", [[], ["Fee", "7", "1 200"], ["Tax", "\u2013", "9"]], [], [])
    page = SimpleNamespace(blocks=[SimpleNamespace(type="table", text=text)])
    assert [number for number, _ in misplaced_numbers(sheet, page)] == wrong


@pytest.mark.parametrize(("seed", "quarters"), [(0, 0), (1, 0), (2, 1), (3, 2)])
async def test_prices_stay_with_their_items_in_a_photograph(read, seed, quarters):
    rng = random.Random(seed)
    [page] = await read(as_jpeg(np.rot90(photographed(np.asarray(receipt()), rng), quarters), rng))
    assert page.text.splitlines() == RECEIPT


async def test_boxes_refer_to_the_photograph_as_it_was_sent(read):
    image = receipt()
    left, top, right, bottom = write(image, (400, 1050), "Thank you", 32)
    corners = np.float32([[0, 0], [1000, 0], [1000, 1150], [0, 1150]])
    seen = np.float32([[60, 90], [980, 10], [1040, 1230], [20, 1120]])
    matrix = cv2.getPerspectiveTransform(corners, seen)
    photo = cv2.warpPerspective(np.asarray(image), matrix, (1080, 1260), borderValue=(90,) * 3)
    ends = np.float32([[[left, top], [right, top], [right, bottom], [left, bottom]]])
    expected = Box.around((x, y, x, y) for x, y in cv2.perspectiveTransform(ends, matrix)[0])
    [page] = await read(encode(Image.fromarray(photo)))
    assert (page.width, page.height, page.lines[-1].text) == (1080, 1260, "Thank you")
    assert page.lines[-1].box == pytest.approx(expected, abs=14)


@pytest.mark.parametrize(("change", "seed"), [("stamped", 100), ("watermarked", 100)])
async def test_a_stamp_is_read_after_the_body(read, change, seed):
    [page] = await read(changed_sheet(change, seed)[1])
    words = "RECEIVED PAID APPROVED COPY DRAFT CONFIDENTIAL SAMPLE"
    assert page.blocks[-1].type == "stamp"
    assert set(page.blocks[-1].text.split()) & set(words.split())


async def test_a_coloured_heading_and_highlighted_print_are_no_stamps(read):
    image = Image.new("RGB", (1000, 1150), "white")
    ImageDraw.Draw(image).line((60, 255, 940, 255), (255, 240, 80), 44)
    image = Image.fromarray(np.minimum(image, receipt()))
    write(image, (90, 40), "Corner Shop", 64, fill=(30, 60, 160))
    [page] = await read(as_jpeg(np.asarray(image), random.Random(0)))
    assert page.text.splitlines() == ["Corner Shop", *RECEIPT]


async def test_a_pie_chart_is_one_figure(read):
    image, pie = Image.new("RGB", (1000, 900), "white"), (330, 280, 680, 630)
    for top in (100, 146, 192, 690, 736):
        write(image, (80, top), "The boats lay at anchor while their crews mended the nets", 28)
    for start, stop, colour in ((-90, 20, "red"), (20, 160, "blue"), (160, 270, "green")):
        ImageDraw.Draw(image).pieslice(pie, start, stop, colour)
    [page] = await read(encode(image))
    [figure] = [block for block in page.blocks if block.type == "figure"]
    assert figure.box == pytest.approx(pie, abs=10)


async def test_print_far_smaller_than_the_rest_is_found(read):
    image = Image.new("L", (3500, 4900), "white")
    for row in range(4):
        write(image, (200, 200 + 260 * row), f"Survey of the northern district, sheet {row}", 150)
    rng, draw = random.Random(0), ImageDraw.Draw(image)
    labels = {
        (250 + 520 * (n % 6), 1600 + 600 * (n // 6)): f"Well {137 * n + 100}" for n in range(30)
    }
    for _ in range(5000):
        x, y = rng.randrange(3500), rng.randrange(1400, 4900)
        if not any(-30 < x - left < 170 and -30 < y - top < 50 for left, top in labels):
            draw.line((x, y, x + rng.randint(-9, 9), y + rng.randint(-9, 9)), "black", 2)
    for place, label in labels.items():
        write(image, place, label, 24)
    [page] = await read(encode(image))
    assert [label for label in labels.values() if label not in page.text] == []
