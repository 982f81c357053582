"""Turns pages into credits. No other Python does, and Postgres checks the sums for itself.

A quote takes every item for every page, so it is the most that a charge can cost. Settling keeps
the pages that used each item, and gives back the others.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Final, get_args

from pagemeter.datamodel.charge_lines import ChargeLine, Item

PagesByItem = Mapping[Item, int]

_ITEMS: Final[tuple[Item, ...]] = get_args(Item)


@dataclass(frozen=True)
class Rate:
    """What an account pays for one item on one page."""

    item: Item
    price_millicredits: int
    model: str | None = None


@dataclass(frozen=True)
class Bill:
    lines: list[ChargeLine]
    millicredits: int
    """The sum of the lines."""
    refunded_millicredits: int
    """The quote, less `millicredits`."""


def rate(
    item: Item, list_millicredits: int, own_prices: Mapping[Item, int], model: str | None = None
) -> Rate:
    """An account's own price for an item replaces the server's, even if it is zero."""
    return Rate(item, own_prices.get(item, list_millicredits), model)


def quote(rates: Iterable[Rate], page_count: int) -> Bill:
    return settle(rates, page_count, dict.fromkeys(_ITEMS, page_count))


def settle(rates: Iterable[Rate], page_count: int, used: PagesByItem) -> Bill:
    """An item that `used` leaves out is given back in full."""
    lines, paid, refunded = [], 0, 0
    for each in sorted(rates, key=lambda each: _ITEMS.index(each.item)):
        pages, price = used.get(each.item, 0), each.price_millicredits
        assert 0 <= pages <= used["ocr"] <= page_count
        unused = page_count - pages
        lines.append(ChargeLine(each.item, each.model, pages, price, pages * price, unused))
        paid, refunded = paid + pages * price, refunded + unused * price
    return Bill(lines, paid, refunded)
