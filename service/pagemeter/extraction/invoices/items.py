"""Gathers descriptions, quantities, prices and amounts into a document's items."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from heapq import nlargest
from itertools import combinations, groupby, product
from typing import Final

from pagemeter.extraction.invoices.candidates import Candidate, Value
from pagemeter.extraction.invoices.columns import CENT
from pagemeter.extraction.invoices.documents import Document
from pagemeter.extraction.invoices.tagger import Tag
from pagemeter.extraction.invoices.totals import Totals

ITEM_FIELDS: Final = {
    Tag.DESCRIPTION: "description",
    Tag.QUANTITY: "quantity",
    Tag.UNIT_PRICE: "unit_price",
    Tag.AMOUNT: "amount",
}
# If the items do not add up, so many of the most doubtful amounts are put in or left out,
DOUBTFUL_MAX: Final = 10
# and so many at once. More would add up by chance.
CHANGES_MAX: Final = 3
# In logits. What the tagger is surer of stands, and the check reports that it does not add up.
COST_MAX: Final = 5
# So many of an item's quantities and prices are multiplied.
FACTORS_MAX: Final = 4

_FACTORS: Final = (Tag.QUANTITY, Tag.UNIT_PRICE)

Item = dict[str, Value | None]
_Parts = dict[Tag, list[Candidate]]


def find_items(document: Document, totals: Totals) -> list[Item]:
    # A doubtful quantity or price starts no item, but is kept for arithmetic to choose.
    parts = [replace(amount, probability=1) for amount in _choose_amounts(document, totals)]
    parts += (c for c in document.candidates[Tag.DESCRIPTION] if c.probability > 0.5)
    parts += document.candidates[Tag.QUANTITY] + document.candidates[Tag.UNIT_PRICE]
    items: list[_Parts] = []
    for row in _rows(parts):
        if not items or not _belongs(_sure(row), _sure(items[-1]), document):
            items.append({})
        for tag, found in row.items():
            items[-1].setdefault(tag, []).extend(found)
            if tag is not Tag.DESCRIPTION:
                items[-1][tag] = nlargest(FACTORS_MAX, items[-1][tag], lambda c: c.probability)
    return [_values(item, document) for item in items if Tag.AMOUNT in item]


def items_check(items: Sequence[Item], totals: Totals) -> dict[str, bool]:
    if not items or (totals.amount("subtotal") is None and totals.amount("total") is None):
        return {}
    amounts = (Decimal(found.value or 0) for item in items if (found := item["amount"]))
    return {"items_add_up": _adds_up(sum(amounts, Decimal(0)), totals)}


def _adds_up(goods: Decimal, totals: Totals) -> bool:
    total = totals.amount("total")
    is_subtotal = goods in (*totals.subtotals, totals.amount("subtotal"))
    return is_subtotal or (total is not None and totals.reach(goods, total))


def _choose_amounts(document: Document, totals: Totals) -> list[Candidate]:
    """The likeliest set that adds up, or else those that are more likely than not.

    Later pages may only break the items down, as a list of calls does.
    """
    found = [
        (c, a) for c in document.candidates[Tag.AMOUNT] if (a := document.amount(c)) is not None
    ]
    chosen = {n for n, (candidate, _) in enumerate(found) if candidate.probability > 0.5}
    goods = sum((found[n][1] for n in chosen), Decimal(0))
    costs = [abs(math.log(c.probability / max(1 - c.probability, 1e-6))) for c, _ in found]
    doubtful = sorted(range(len(found)), key=costs.__getitem__)[:DOUBTFUL_MAX]
    changes = (each for count in range(CHANGES_MAX + 1) for each in combinations(doubtful, count))
    for change in sorted(changes, key=lambda change: sum(costs[n] for n in change)):
        if sum(costs[n] for n in change) > COST_MAX:
            break
        if _adds_up(goods + sum(found[n][1] * (-1 if n in chosen else 1) for n in change), totals):
            return [found[n][0] for n in sorted(chosen ^ set(change))]
    likely, goods = [found[n] for n in sorted(chosen)], Decimal(0)
    for page, on_page in groupby(likely, lambda each: each[0].page):
        goods += sum(amount for _, amount in on_page)
        if _adds_up(goods, totals):
            return [candidate for candidate, _ in likely if candidate.page <= page]
    return [candidate for candidate, _ in likely]


def _rows(parts: Iterable[Candidate]) -> Iterator[_Parts]:
    rows: list[list[Candidate]] = []
    for part in sorted(parts, key=lambda part: (part.page, part.box.y)):
        first = rows[-1][0] if rows else None
        if not first or not _is_level(first, part):
            rows.append([])
        rows[-1].append(part)
    for row in rows:
        by_tag: _Parts = {}
        for part in sorted(row, key=lambda part: part.box.x):
            by_tag.setdefault(part.tag, []).append(part)
        yield by_tag


def _is_level(first: Candidate, second: Candidate) -> bool:
    is_near = abs(first.box.y - second.box.y) < 0.45 * max(first.box.height, second.box.height)
    return is_near and first.page == second.page


def _sure(parts: _Parts) -> _Parts:
    return {tag: found for tag, found in parts.items() if any(c.probability > 0.5 for c in found)}


def _belongs(row: _Parts, item: _Parts, document: Document) -> bool:
    """An item may take several rows, in any order, but has only one of each part."""
    if any(tag in item and not (tag is Tag.DESCRIPTION and row[tag][0].continues) for tag in row):
        return False
    if Tag.AMOUNT in item and row.keys() == set(_FACTORS):
        # Some tills print these above the item, and others below it.
        return bool(_factors(row, item[Tag.AMOUNT][0], document))
    return True


def _factors(parts: _Parts, amount: Candidate, document: Document) -> Sequence[Candidate]:
    """The likeliest quantity and price whose product is the amount, to the cent."""

    def size(number: Candidate) -> Decimal:
        return abs(document.amount(number) or Decimal(0))

    pairs = (
        (quantity, price)
        for quantity, price in product(*(parts.get(tag, [])[:FACTORS_MAX] for tag in _FACTORS))
        if quantity.box != price.box and abs(size(quantity) * size(price) - size(amount)) <= CENT
    )
    return max(pairs, key=lambda pair: pair[0].probability * pair[1].probability, default=())


def _values(parts: _Parts, document: Document) -> Item:
    item: Item = dict.fromkeys(ITEM_FIELDS.values())
    if lines := parts.pop(Tag.DESCRIPTION, None):
        text = re.sub(r"^[-~*] ", "", " ".join(line.text for line in lines))
        item["description"] = Value(text, [c for line in lines for c in line.citations])
    likeliest = [found[0] for found in _sure(parts).values()]
    for number in (*likeliest, *_factors(parts, parts[Tag.AMOUNT][0], document)):
        if (value := document.amount(number)) is not None:
            item[ITEM_FIELDS[number.tag]] = Value(f"{value:f}", number.citations)
    return item
