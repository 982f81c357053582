"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Final

# A spreadsheet runs a cell that starts with one of these, in either width. Some split a line at
# semicolons, whatever the quotes say.
_FORMULA: Final = re.compile(r"""(^|(?<=;))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def text_cell(text: str | None) -> str | None:
    """For every cell that a user wrote. Amounts must not pass through it: they can be negative."""
    return text and _FORMULA.sub("'", text)


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()
