"""Reads a number together with what is printed around it, which a model's copy may leave out."""

from decimal import Decimal
from typing import Final

import regex

from pagemeter.extraction.printed.amounts import DecimalSeparator, parse_amount
from pagemeter.extraction.schemas.search import Extent

# What stands this near to a number can change it.
CONTEXT_CHARACTERS: Final = 32

_MINUS: Final = r"[-\u2013\u2212]"
_CURRENCY_SIGN: Final = r"[A-Z]{0,3}\p{Sc}"
# A dash that stands apart is a minus only at the start of a cell.
_SIGNS_BEFORE: Final = regex.compile(
    rf"(?:(?<!\S)[^\w\s]+|(?<=\t){_MINUS} )"
    rf"(?:(?:{_CURRENCY_SIGN}|(?<=\p{{Sc}})|(?<={_MINUS})[A-Z]{{3}})[ \t]?)?\Z"
)
_SIGNS_AFTER: Final = regex.compile(rf"(?: {_CURRENCY_SIGN}(?=\)))?[^\w\s]+(?!\S)")
# As in "thirty (30) days" or "VAT (19%)". Elsewhere brackets make an amount negative.
_ASIDE: Final = regex.compile(r"(?<=\p{L} )\(([^()\n]{1,32})\)(?:(?<=%\))|[.,;:]| \p{L})")
# A number whose digits are only part of its value. The library would take those alone.
_PARTIAL: Final = regex.compile(
    r"(?<!\d[-.,/:]?|\p{L})[1-9]\d{0,2}(?P<groups> \d{3})+(?![-/:]?\d)"
    r"|\d(?:[kKMB]\b|(?<=\p{Sc} ?[\d.,]+)m\b"
    r"| ?(?i:thousand|(?:[mb]|tr)ill?(?:i[oa]|j[oa]|[oó]n)|lakh|crore|(?:mio|mrd|bn)\b)"
    r"| ?[千万萬億亿만억¼-¾⅐-⅞]|(?<![.,]\d+) [1-7]/[2-8](?![-/.]?\d))"
)


def read_number(text: str, extent: Extent, separator: DecimalSeparator) -> Decimal | None:
    """None if the extent leaves out a sign or some digits, or is scaled, as in 1.5 million."""
    printed = text[extent.start : extent.end]
    if _is_partial(text, extent):
        return None
    start, end = _with_signs(text, extent)
    whole = text[start:end]
    if aside := _ASIDE.match(text, start):
        whole = aside[1]
        if "(" in printed:  # The model may mean that it is negative.
            return parse_amount(whole) if whole.isdigit() else None
    amount = parse_amount(printed, separator)
    return None if amount and parse_amount(whole, separator) == -amount else amount


def _with_signs(text: str, extent: Extent) -> Extent:
    start, end = extent
    before = _SIGNS_BEFORE.search(text, max(0, start - CONTEXT_CHARACTERS), start)
    after = _SIGNS_AFTER.match(text, end)
    return Extent(before.start() if before else start, after.end() if after else end)


def _is_partial(text: str, extent: Extent) -> bool:
    start, end = extent
    window = max(0, start - CONTEXT_CHARACTERS), end + CONTEXT_CHARACTERS
    return any(
        not (found["groups"] and start <= found.start() and found.end() <= end)
        for found in _PARTIAL.finditer(text, *window)
        if found.start() < end and start < found.end()
    )
