"""Turns a print into the value that a schema asks for."""

import re
from decimal import Decimal
from typing import Final

from pagemeter.extraction.printed import Conventions, parse_amount, parse_date
from pagemeter.extraction.schemas.fields import Printed, Schema
from pagemeter.extraction.schemas.search import Extent
from pagemeter.extraction.schemas.subset import validator_for

# What stands this near to a number can change it.
CONTEXT_CHARACTERS: Final = 16

_BROKEN_WORD: Final = re.compile(r"(?<=[^\W\d])[-\u2010]\n(?=[^\W\d])")
_SIGNS_BEFORE: Final = re.compile(r"(?<!\S)[^\w\s]+\Z")
_SIGNS_AFTER: Final = re.compile(r"[^\w\s]+(?!\S)")
# Within a sentence, as in "thirty (30) days". Elsewhere brackets make an amount negative.
_ASIDE: Final = re.compile(r"(?<= )\((\d+)\)(?:[.,;:]| [^\W\d])")
_SCALE: Final = re.compile(r"\d(?:[kKMB]\b| ?(?i:thousand|[mb]ill[io]|trilli|mio\b|mrd\b|bn\b))")


class Converter:
    def __init__(self, text: str, conventions: Conventions) -> None:
        self._text = text
        self._order, self._separator = conventions.date_order, conventions.decimal_separator

    def convert(self, field: Printed, extent: Extent, answer: str) -> str | float | None:
        """None if the print is ambiguous, or its value breaks the field's constraints."""
        for schema in field.alternatives:
            value = self._convert(schema, extent, answer)
            if value is not None and validator_for(schema).is_valid(value):
                return value
        return None

    def _convert(self, schema: Schema, extent: Extent, answer: str) -> str | float | None:
        printed = self._text[extent.start : extent.end]
        if schema["type"] != "string":
            return _as_json(self._amount(printed, extent))
        # The model's copy shows whether a hyphen at a line's end belongs to the word.
        hyphen = "-" if answer.count("-") >= printed.count("-") else ""
        text = " ".join(_BROKEN_WORD.sub(hyphen, printed).split())
        if schema.get("format") != "date":
            return text
        day = parse_date(text, self._order)
        return day.isoformat() if day else None

    def _amount(self, printed: str, extent: Extent) -> Decimal | None:
        """None also if the model left out a sign, or the number is scaled, as in 1.5 million."""
        start, end = extent
        if _SCALE.search(printed) or _SCALE.match(self._text, end - 1):
            return None
        before = _SIGNS_BEFORE.search(self._text, max(0, start - CONTEXT_CHARACTERS), start)
        after = _SIGNS_AFTER.match(self._text, end)
        start, end = before.start() if before else start, after.end() if after else end
        aside = _ASIDE.match(self._text, start)
        if aside and aside[1] == printed.strip("()"):
            return parse_amount(aside[1])
        amount = parse_amount(printed, self._separator)
        if amount and parse_amount(self._text[start:end], self._separator) == -amount:
            return None
        return amount


def _as_json(amount: Decimal | None) -> float | None:
    """None if a float would round it."""
    if amount is None:
        return None
    if amount == int(amount):
        return int(amount)
    return float(amount) if Decimal(repr(float(amount))) == amount else None
