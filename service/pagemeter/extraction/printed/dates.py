"""Dates as they are printed, in figures or with the name of a month."""

import re
from datetime import date
from functools import cache
from typing import Final, Literal

from dateparser.date import DateDataParser
from dateparser.languages.loader import default_loader
from dateparser.utils import normalize_unicode

DateOrder = Literal["DMY", "MDY"]

LANGUAGES: Final = ("en", "de", "fr", "es", "it", "nl", "pt")
# A date with its weekday and time is shorter. Longer text would only be slow to refuse.
DATE_CHARACTERS_MAX: Final = 80

MONTHS: Final = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_BY_NAME: Final = {
    spelling.lower(): month
    for language in LANGUAGES
    for month in MONTHS
    for name in default_loader.get_locale(language).info[month]
    if len(name) > 2 and name.isalpha()
    for spelling in (name, normalize_unicode(name))  # Capitals often go without accents.
}
_MONTH: Final = f"(?:{'|'.join(sorted(_MONTH_BY_NAME, key=len, reverse=True))})"
_DAY: Final = r"[0-3]?\d(?:st|nd|rd|th|er|[º°])?"
# OCR may lose the space before a time.
_YEAR: Final = r"(?:(?:19|20)\d\d|\d\d(?!:))(?=\d\d?:\d\d|\D|$)"
# Beside a month's name, digits may instead be an amount, as in `Lunch set 10.50`,
_NO_AMOUNT: Final = r"(?!\d\d?[.,]\d\d(?![\d:]))"
# or end a range of days, as in `May 1-31, 2026`.
_NAMED_YEAR: Final = rf"{_NO_AMOUNT}(?!\d\d[, ]{{0,3}}(?:19|20)\d\d\b){_YEAR}"
_GAP: Final = r"[-./,' ]{0,3}"
_NUMERIC_DATE: Final = (
    rf"(?<!\d)(?<!\d[.,/-])(?:[0-3]?\d ?(?P<mark>[-./]) ?[0-3]?\d ?(?P=mark) ?{_YEAR}"
    r"|(?:19|20)\d\d(?P<iso>[-./])[01]?\d(?P=iso)[0-3]?\d(?=\d\d:\d\d|\D|$))(?![-./]\d{3})"
)
DATE: Final = (
    rf"{_NUMERIC_DATE}|(?i:(?<!\d){_DAY}{_GAP}(?:de |of )?{_MONTH}{_GAP}(?:del? )?{_NAMED_YEAR}"
    rf"|\b{_MONTH}{_GAP}{_NO_AMOUNT}{_DAY}[-./,' ]{{1,3}}{_NAMED_YEAR}"
    rf"|(?<!\d)(?:19|20)\d\d[- ]{_MONTH}[- ]\d\d?\b)"
)
_DATE: Final = re.compile(DATE)
_PART: Final = re.compile(rf"\d+|{_MONTH}")


def parse_date(text: str, order: DateOrder | None = None) -> date | None:
    """None unless the text holds exactly one whole date.

    `order` is the document's. Without it, a date such as 03/04/2026 is None.
    """
    readings = date_readings(text)
    if order in readings:
        return readings[order]
    dates = set(readings.values())
    return dates.pop() if len(dates) == 1 else None


def date_readings(text: str) -> dict[DateOrder, date]:
    """What the text means in each order in which it is a date."""
    found = list(_DATE.finditer(text)) if len(text) <= DATE_CHARACTERS_MAX else []
    if len(found) != 1:
        return {}
    parts = [_MONTH_BY_NAME.get(part, part) for part in _PART.findall(found[0][0].lower())]
    if len(parts) != 3:
        return {}
    first, second, third = parts
    spellings: dict[DateOrder, tuple[str, str, str]]
    if len(first) == 4 and first.isdigit():
        spellings = {"DMY": (third, second, first), "MDY": (third, second, first)}
    elif first.isalpha() or second.isalpha():
        day, month = sorted([first, second], key=str.isalpha)
        spellings = {"DMY": (day, month, third), "MDY": (day, month, third)}
    else:
        spellings = {"DMY": (first, second, third), "MDY": (second, first, third)}
    return {order: value for order, each in spellings.items() if (value := _parse(*each))}


def _parse(day: str, month: str, year: str) -> date | None:
    if month.isdigit():
        # Given a number that is no month, the library would try another order.
        if not 1 <= int(month) <= len(MONTHS):
            return None
        month = MONTHS[int(month) - 1]
    parsed = _parser().get_date_data(f"{day} {month} {year}").date_obj
    return parsed.date() if parsed and parsed.day == int(day) else None


@cache
def _parser() -> DateDataParser:
    return DateDataParser(
        ["en"], settings={"DATE_ORDER": "DMY", "STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    )
