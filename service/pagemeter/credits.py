"""Money is integer millicredits in code, and decimal strings of credits in JSON. Never floats."""

import re
from decimal import Decimal
from typing import Annotated, Final

from pydantic import BeforeValidator, PlainSerializer, ValidationInfo, WithJsonSchema

MILLICREDITS_PER_CREDIT: Final = 1000
# Amounts and prices are bounded so that no sum or product of them overflows 64 bits.
AMOUNT_PATTERN: Final = r"^(-?)([0-9]{1,15})(?:\.([0-9]{1,3})0*)?$"
PRICE_CREDITS_MAX: Final = 1_000_000


def parse_credits(text: object) -> int:
    """Read "6.5" as 6500. A whole JSON number is exact, so it is read too."""
    match = re.fullmatch(AMOUNT_PATTERN, str(text)) if isinstance(text, str | int) else None
    if match is None:
        raise ValueError(
            'write credits as a decimal string such as "6.5", with at most 15 digits '
            "before the point and 3 after"
        )
    sign, whole, fraction = match.groups("")
    return int(sign + whole + fraction.ljust(3, "0"))


def format_credits(millicredits: int) -> str:
    whole, fraction = divmod(abs(millicredits), MILLICREDITS_PER_CREDIT)
    sign = "-" if millicredits < 0 else ""
    return f"{sign}{whole}.{fraction:03}".rstrip("0").rstrip(".")


def _parse_unsigned(text: object) -> int:
    if (millicredits := parse_credits(text)) < 0:
        raise ValueError("this amount cannot be negative")
    return millicredits


def _parse_price(text: object) -> int:
    if (millicredits := _parse_unsigned(text)) > PRICE_CREDITS_MAX * MILLICREDITS_PER_CREDIT:
        raise ValueError(f"a page costs at most {PRICE_CREDITS_MAX:,} credits")
    return millicredits


def _parse_if_json(value: object, info: ValidationInfo) -> object:
    return parse_credits(value) if info.mode == "json" else value


_Credits = Annotated[
    int,
    PlainSerializer(format_credits, when_used="json"),
    WithJsonSchema({"type": "string", "pattern": AMOUNT_PATTERN, "examples": ["6.5"]}),
]
# A field that our code fills with millicredits. It is read from and written to JSON as credits.
Millicredits = Annotated[_Credits, BeforeValidator(_parse_if_json)]
# Fields that a user fills with credits, and that then hold millicredits.
SignedAmount = Annotated[_Credits, BeforeValidator(parse_credits)]
Amount = Annotated[_Credits, BeforeValidator(_parse_unsigned)]
Price = Annotated[_Credits, BeforeValidator(_parse_price)]

# What a model costs. It is written with no exponent.
Dollars = Annotated[Decimal, PlainSerializer(lambda usd: f"{usd.normalize():f}", str, "json")]
