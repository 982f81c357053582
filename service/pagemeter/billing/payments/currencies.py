"""Stripe counts money in whole minor units, whose size depends on the currency."""

from decimal import Decimal
from fractions import Fraction
from math import ceil
from typing import Final

from pagemeter.credits import MILLICREDITS_PER_CREDIT

_ZERO_DECIMAL: Final = frozenset(
    {"bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga", "pyg", "rwf", "vnd", "vuv"}
    | {"xaf", "xof", "xpf"}
)
# These are sent with two decimals, which must both be zero.
_WHOLE_UNITS_ONLY: Final = frozenset({"isk"})


def price(millicredits: int, credit_price: Decimal, currency: str) -> int:
    """The price in minor units, rounded up, so that many small top-ups are never cheaper."""
    major_units = Fraction(credit_price) * millicredits / MILLICREDITS_PER_CREDIT
    if currency in _WHOLE_UNITS_ONLY:
        major_units = Fraction(ceil(major_units))
    return ceil(major_units * Fraction(10) ** _decimals(currency))


def credits_for(major_units: Decimal, credit_price: Decimal) -> Decimal:
    """The fewest whole credits that cost this much, or a fraction if one credit costs more."""
    credits = Fraction(major_units) / Fraction(credit_price)
    if credits >= 1:
        return Decimal(ceil(credits))
    return Decimal(ceil(credits * MILLICREDITS_PER_CREDIT)) / MILLICREDITS_PER_CREDIT


def to_major_units(minor_units: int, currency: str) -> Decimal:
    return Decimal(minor_units).scaleb(-_decimals(currency))


def _decimals(currency: str) -> int:
    return 0 if currency in _ZERO_DECIMAL else 2
