"""Turns a print into the value that a schema asks for."""

import re
from decimal import Decimal
from typing import Final

from pagemeter.extraction.printed import Conventions, parse_amount, parse_date
from pagemeter.extraction.schemas.fields import Printed, Schema
from pagemeter.extraction.schemas.numbers import read_number
from pagemeter.extraction.schemas.search import Extent
from pagemeter.extraction.schemas.validation import validator_for

_BROKEN_WORD: Final = re.compile(r"(?<=[^\W\d])[-\u2010]\n(?=[^\W\d])")


class Converter:
    def __init__(self, text: str, conventions: Conventions) -> None:
        self._text = text
        self._order, self._separator = conventions.date_order, conventions.decimal_separator

    def convert(self, field: Printed, extent: Extent, answer: str) -> str | float | None:
        """None if the print is ambiguous, or its value breaks the field's constraints."""
        for schema in _alternatives(field, self._text[extent.start : extent.end]):
            value = self._convert(schema, extent, answer)
            if value is not None and validator_for(schema).is_valid(value):
                return value
        return None

    def _convert(self, schema: Schema, extent: Extent, answer: str) -> str | float | None:
        if schema["type"] != "string":
            return _as_json(read_number(self._text, extent, self._separator))
        printed = self._text[extent.start : extent.end]
        # The model's copy shows whether a hyphen at a line's end belongs to the word.
        hyphen = "-" if answer.count("-") >= printed.count("-") else ""
        text = " ".join(_BROKEN_WORD.sub(hyphen, printed).split())
        if schema.get("format") != "date":
            return text
        day = parse_date(text, self._order)
        return day.isoformat() if day else None


def _alternatives(field: Printed, printed: str) -> list[Schema]:
    """Where text and a number are both allowed, the print decides which it is."""
    texts = [each for each in field.alternatives if each["type"] == "string"]
    numbers = [each for each in field.alternatives if each["type"] != "string"]
    if not (texts and numbers):
        return field.alternatives
    # A Decimal is a number or a string, and would parse a print that was refused as a number.
    if any(each["type"] == "number" for each in numbers):
        return texts if parse_amount(printed) is None else numbers
    return field.alternatives if printed.isdigit() else texts


def _as_json(amount: Decimal | None) -> float | None:
    """None if a float would round it."""
    if amount is None:
        return None
    if amount == int(amount):
        return int(amount)
    return float(amount) if Decimal(repr(float(amount))) == amount else None
