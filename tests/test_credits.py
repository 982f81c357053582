import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemeter.credits import format_credits, parse_credits


@pytest.mark.parametrize(
    ("text", "millicredits"),
    [("6.5", 6500), ("-13", -13000), ("0", 0), ("1000", 10**6), ("-0.001", -1)],
)
def test_credits_are_plain_decimals(text, millicredits):
    assert parse_credits(text) == millicredits
    assert format_credits(millicredits) == text


@given(st.integers(-(10**17), 10**17))
def test_every_amount_survives_the_round_trip(millicredits):
    assert parse_credits(format_credits(millicredits)) == millicredits


@pytest.mark.parametrize(
    "text", ["", "1e3", "NaN", "0.0001", "1,000", "٣", "1\n", "9" * 16, 6.5, True]
)
def test_what_would_need_rounding_or_guessing_is_refused(text):
    with pytest.raises(ValueError, match="decimal string"):
        parse_credits(text)
