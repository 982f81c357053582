from decimal import Decimal

import pytest

from pagemeter.billing.payments.currencies import price, to_major_units


@pytest.mark.parametrize(
    ("millicredits", "credit_price", "currency", "minor_units", "shown"),
    [
        (1_000_000, "0.01", "usd", 1000, "10.00"),
        (1_000_001, "0.01", "usd", 1001, "10.01"),
        (100_000, "0.07", "eur", 700, "7.00"),  # 701 in floating point
        (1_000_000, "0.1505", "jpy", 151, "151"),
        (1_000_000, "0.1505", "isk", 15100, "151.00"),
        (1_000_000, "0.1505", "huf", 15050, "150.50"),
    ],
)
def test_a_price_is_rounded_up_to_what_stripe_can_charge(
    millicredits, credit_price, currency, minor_units, shown
):
    assert price(millicredits, Decimal(credit_price), currency) == minor_units
    assert str(to_major_units(minor_units, currency)) == shown
