"""A seeded sample of benchmarks/numbers.py."""

import pytest

from tests.fixtures.financial import Sheet, wrong_numbers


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
