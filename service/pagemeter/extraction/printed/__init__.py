"""Turns amounts and dates as they are printed into values."""

from pagemeter.extraction.printed.amounts import parse_amount
from pagemeter.extraction.printed.conventions import Conventions
from pagemeter.extraction.printed.dates import parse_date

__all__ = ["Conventions", "parse_amount", "parse_date"]
