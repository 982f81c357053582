"""The published rules and prices, figure by figure."""

import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemeter.errors import Problem
from pagemeter.estimate.images import HIGH, STANDARD, image_tokens, page_ceiling
from pagemeter.providers.catalog import find

A4, A6, LETTER = (595.276, 841.89), (297.638, 419.528), (612, 792)


def drawn(page, dpi, rounding=round):
    return [max(1, rounding(round(side * dpi / 72, 6))) for side in page]


def by_the_rule(width, height, tier):
    """Shrink a pixel at a time, until both limits hold."""
    short, long = sorted((width, height))
    for edge in range(min(long, tier.edge_pixels), 0, -1):
        across, down = math.ceil(edge / 28), math.ceil(max(1, round(edge / (long / short))) / 28)
        if across * 28 <= tier.edge_pixels and across * down <= tier.tokens:
            return across * down
    raise AssertionError


@pytest.mark.parametrize(
    ("tier", "tokens"), [(STANDARD, [1560, 1564, 1560, 1551]), (HIGH, [2691, 3888, 4784, 4756])]
)
def test_images_and_an_a4_page(tier, tokens):
    sizes = [(1920, 1080), (2000, 1500), (3840, 2160)]
    assert [*(image_tokens(*size, tier) for size in sizes), page_ceiling(*A4, tier)] == tokens


def test_a_small_page_costs_more_than_300_dpi_would_say():
    assert [image_tokens(*drawn(A6, dpi), HIGH) for dpi in (300, 600)] == [2835, 4756]
    assert page_ceiling(*A6, HIGH) == 4756


def test_rounding_moves_a_letter_page_and_the_ceiling_takes_the_larger():
    assert {image_tokens(*drawn(LETTER, dpi), STANDARD) for dpi in range(112, 400)} == {1496, 1530}
    assert page_ceiling(*LETTER, STANDARD) == 1530


@given(
    st.tuples(st.floats(3, 14_400), st.floats(3, 14_400)) | st.sampled_from([A4, A6, LETTER]),
    st.integers(50, 1200),
    st.sampled_from([round, math.ceil, math.floor]),
    st.sampled_from([STANDARD, HIGH]),
)
def test_no_density_exceeds_a_pages_ceiling(page, dpi, rounding, tier):
    size = drawn(page, dpi, rounding)
    assert image_tokens(*size, tier) == by_the_rule(*size, tier)
    assert by_the_rule(*size, tier) <= page_ceiling(*page, tier) <= tier.tokens


@pytest.mark.parametrize(
    ("sent", "cached", "usd"),
    [
        (100_000, 0, "0.375"),
        (200_000, 0, "0.675"),
        (200_001, 0, "1.312506"),
        (300_000, 0, "1.9125"),
        (300_000, 150_000, "1.1025"),
    ],
)
def test_past_the_threshold_the_whole_request_is_repriced(sent, cached, usd):
    assert set(find("claude-sonnet-4-5[1m]").prices(sent, 5000, cached)) == {Decimal(usd)}


@pytest.mark.parametrize(
    ("given_id", "window"),
    [
        ("claude-sonnet-4-5", 200_000),
        ("anthropic/Claude-Sonnet-4-5-20250929", 200_000),
        ("claude-sonnet-4-5[1m]", 1_000_000),
        ("\x1b[1mclaude-sonnet-4-5\x1b[0m[1m]", 1_000_000),
        ("claude-sonnet-4-5[0m]", 200_000),
        ("claude-sonnet-4-5[1;32m]", 200_000),
        ("claude-sonnet-4-5\x1b[1m", 200_000),
        ("claude-sonnet-4-5\x1b[1m]", 200_000),
        ("claude-sonnet-4-5[1m][0m]", 200_000),
        ("gpt-5.4[1m]", 1_050_000),
        ("deepseek-v4-pro", 1_000_000),
        ("gpt-4.5-preview", None),
    ],
)
def test_only_a_literal_suffix_widens_the_window(given_id, window):
    assert find(given_id).window == window


@pytest.mark.parametrize(
    ("given_id", "said"),
    [
        ("claude-sonet-4-5", "nearest are claude-sonnet-4-5"),
        ("claude-sonnet-4-55", "nearest are claude-sonnet-4-5"),
        ("[1m]", "not known"),
        ("whisper-1", "no price"),
    ],
)
def test_an_unknown_model_is_never_free(given_id, said):
    with pytest.raises(Problem, match=said):
        find(given_id)
