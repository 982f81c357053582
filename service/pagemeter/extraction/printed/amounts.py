"""Numbers as they are printed, with any grouping, sign, currency or unit."""

import re
from decimal import Decimal
from typing import Final, Literal

from price_parser import Price

DecimalSeparator = Literal[".", ","]

# It has room for 18 digits, their separators, and a currency's name. Longer text is no amount.
AMOUNT_CHARACTERS_MAX: Final = 64

_PLAIN: Final = str.maketrans("\u2212\u2013\u2014\u2019\xa0\u202f\u2009", "---'   ")
_NO_CENTS: Final = re.compile(r"(?<=\d)(?:([.,])-+|/-)")
# In French, the sign may stand for the point.
_SIGN_AS_POINT: Final = re.compile(r"(?<=\d)€(?=\d\d$)")
# In a font of fixed width, OCR may see a space beside the point.
_LOOSE_CENTS: Final = re.compile(r"(?<=\d) ?([.,]) ?(?=\d\d(?!\d))")
_AMOUNT: Final = re.compile(
    r"(?P<before>\D*?)"
    r"(?P<number>(?:\d{1,3}(?P<group>[.,' ])(?:\d\d,)*\d{3}(?:(?P=group)\d{3})*|\d+|(?<![^\W\d]))"
    r"(?:(?P<point>[.,])\d+)?)(?<=\d)"
    r"(?P<after>\D*)",
    re.ASCII,
)
_AMBIGUOUS: Final = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_NEGATIVE: Final = re.compile(
    r"(?:^|\s|[^\w\s]|\b[A-Z]{2,3})-\s?\S{0,3}\s?#|#\s?(?:-(?!\w)|CR\b)|\(.*#.*\)"
)


def parse_amount(text: str, decimal_separator: DecimalSeparator = ".") -> Decimal | None:
    """None unless the text holds exactly one number.

    `decimal_separator` is the document's. It decides only what `1.234` and `1,234` mean.
    """
    if len(text) > AMOUNT_CHARACTERS_MAX:
        return None
    text = _LOOSE_CENTS.sub(r"\1", text.translate(_PLAIN).strip())
    if (dash := _NO_CENTS.search(text)) and dash[1] == ",":
        decimal_separator = ","
    found = _AMOUNT.fullmatch(_SIGN_AS_POINT.sub(",", _NO_CENTS.sub("", text)))
    if not found or (found["group"] and found["group"] == found["point"]):
        return None
    number, point = found["number"], found["point"]
    if ambiguous := _AMBIGUOUS.fullmatch(number):
        point = decimal_separator if ambiguous[1] == decimal_separator else None
    elif number.startswith(("0.", "0,")):
        point = number[1]
    digits = re.sub(f"[^0-9{point or ''}]", "", number)
    amount = Price.fromstring(f"0{digits}", decimal_separator=point).amount
    if amount and _NEGATIVE.search(f"{found['before']}#{found['after']}"):
        return amount.copy_negate()
    return amount
