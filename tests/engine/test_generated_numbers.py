"""A seeded sample of benchmarks/numbers.py."""

import random

import pytest

from tests.fixtures.financial import KINDS, Sheet, make_sheet, wrong_numbers
from tests.fixtures.producers import clean_scan, reportlab


@pytest.mark.anyio
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
async def test_every_number_of_a_digital_page_is_right(read, kind, seed):
    sheet = make_sheet(kind, seed)
    [page] = await read(reportlab(sheet, random.Random(f"reportlab-{kind}-{seed}")))
    assert wrong_numbers(sheet, page.text) == []


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("Fee $75¹ - -1234,50", []),
        ("Fee $751 - -1 234,50", [("$75¹", "$751")]),
        ("Fee $75¹ 1 -1 234,50", [("\u2013", "1")]),
        ("Fee $75¹ - 1234,50", [("\u22121 234,50", "1234,50")]),
        ("Fee $75¹ -1 234,50", [("\u2013", None)]),
        ("Fee $75¹ - -1 234,50 7", [(None, "7")]),
    ],
)
def test_the_comparison_finds_changed_lost_and_invented_numbers(text, wrong):
    sheet = Sheet("", [], [], ["$75¹", "\u2013", "\u22121 234,50"])
    assert wrong_numbers(sheet, text) == wrong


@pytest.mark.anyio
@pytest.mark.parametrize(("kind", "seed"), [("form", 0), ("form", 1), ("invoice", 22)])
async def test_every_number_of_a_clean_scan_is_right(read, kind, seed):
    sheet, name = make_sheet(kind, seed), f"reportlab-{kind}-{seed}"
    pdf = reportlab(sheet, random.Random(name))
    [page] = await read(clean_scan(pdf, random.Random(name)))
    assert wrong_numbers(sheet, page.text) == []
