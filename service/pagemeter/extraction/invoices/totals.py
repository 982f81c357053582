"""Chooses the subtotal, the tax and the total. Those that add up are preferred."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, product
from typing import Final

from pagemeter.extraction.invoices.candidates import SCORE_MIN, Candidate, Value
from pagemeter.extraction.invoices.documents import Document
from pagemeter.extraction.invoices.tagger import Tag

# So many values of each tag are tried together.
CHOICES_MAX: Final = 5
# Each sum that arrives at a value multiplies its probability by this.
CONFIRMATION_WEIGHT: Final = 3
# An amount that no sum confirms must be this likely, since a null is better than a wrong amount.
UNCONFIRMED_MIN: Final = 0.5
ZERO: Final = Decimal(0)


@dataclass(frozen=True)
class Totals:
    fields: dict[str, Value | None]
    adjustments: frozenset[Decimal]
    """What some of the discounts, charges and roundings add up to, each with either sign."""
    subtotals: list[Decimal]
    """A document may print one before its discounts and one after."""

    def amount(self, name: str) -> Decimal | None:
        found = self.fields[name]
        return Decimal(found.value) if found and found.value else None

    def reach(self, start: Decimal, total: Decimal) -> bool:
        """Whether adjustments and the tax lead from one to the other. Prices may include it."""
        taxes = (self.amount("tax") or 0, 0)
        return any(total - start - tax in self.adjustments for tax in taxes)

    def check(self) -> dict[str, bool]:
        subtotal, total = self.amount("subtotal"), self.amount("total")
        if subtotal is None or total is None:
            return {}
        return {"total_adds_up": self.reach(subtotal, total)}


def find_totals(document: Document) -> Totals:
    subtotals, paid, change, balance, adjusting = (
        _likeliest(document.amounts(tag))
        for tag in (Tag.SUBTOTAL, Tag.PAID, Tag.CHANGE, Tag.BALANCE, Tag.ADJUSTMENT)
    )
    taxes = _likeliest(document.amounts(Tag.TAX)) | _sum_of_rates(document)
    if not document.names_tax:  # A tip or a fee would add up just as well.
        adjusting, taxes = dict(islice((adjusting | taxes).items(), CHOICES_MAX)), {}
    signed = product(*((ZERO, amount, -amount) for amount in _sure(adjusting)))
    adjustments = frozenset(sum(amounts, ZERO) for amounts in signed)
    items = [document.amount(c) for c in document.candidates[Tag.AMOUNT] if c.probability > 0.5]
    goods = sum(filter(None, items), ZERO)
    settled = {abs(p) - abs(c) for p in _sure(paid) for c in _sure(change) or [ZERO]}
    settled |= {abs(p) + b for p in _sure(paid) for b in _sure(balance)}
    sums = [
        {s + t + a for s in _sure(subtotals) for t in _sure(taxes) or [ZERO] for a in adjustments},
        {goods + t + a for t in [*_sure(taxes), ZERO] for a in adjustments},
        settled,
    ]
    total = _choose(_likeliest(document.amounts(Tag.TOTAL)), sums)
    # A slip may print only a price, and a payment that settles it.
    total = total or _choose({s: subtotals[s] for s in settled & subtotals.keys()}, [settled])
    # One print is not two fields, which would then always add up.
    subtotals, taxes = (
        {amount: v for amount, v in values.items() if not total or v.citations != total.citations}
        for values in (subtotals, taxes)
    )
    ends = [Decimal(total.value)] if total and total.value else []
    # A sum that needs no adjustment counts twice, since it is less likely to be chance.
    gaps = {end - s for end in ends for s in subtotals}
    tax = _choose(taxes, [gaps, {gap - a for gap in gaps for a in adjustments}])
    nets = {end - Decimal(tax.value if tax and tax.value else 0) for end in ends}
    subtotal = _choose(subtotals, [nets, {net - a for net in nets for a in adjustments}])
    fields = {"subtotal": subtotal, "tax": tax, "total": total}
    return Totals(fields, adjustments, _sure(subtotals))


def _likeliest(ranked: Mapping[Decimal, Candidate]) -> dict[Decimal, Value]:
    return {
        amount: Value(f"{amount:f}", found.citations, found.probability)
        for amount, found in islice(ranked.items(), CHOICES_MAX)
    }


def _sure(values: Mapping[Decimal, Value]) -> list[Decimal]:
    return [amount for amount, value in values.items() if value.probability >= SCORE_MIN]


def _sum_of_rates(document: Document) -> dict[Decimal, Value]:
    """The tax of a document that prints only each rate's. It cites them all."""
    parts = _likeliest(document.amounts(Tag.TAX_PART))
    parts = {amount: parts[amount] for amount in _sure(parts)}
    if len(parts) == 1:
        # Two taxes at one rate, as in India, are equal.
        twins = [c for c in document.candidates[Tag.TAX_PART] if c.probability >= SCORE_MIN]
        values = [Value(f"{amount:f}", c.citations) for amount in parts for c in twins[:2]]
    else:
        values = list(parts.values())
    tax = sum(Decimal(value.value or 0) for value in values)
    if not values or tax in document.amounts(Tag.TAX):
        return {}
    citations = [citation for value in values for citation in value.citations]
    # Unless a sum confirms it, this is too unlikely to be given.
    return {Decimal(tax): Value(f"{tax:f}", citations, UNCONFIRMED_MIN / 2)}


def _choose(values: Mapping[Decimal, Value], sums: Iterable[set[Decimal]]) -> Value | None:
    scores = {amount: value.probability for amount, value in values.items()}
    for results in sums:
        for amount in results & scores.keys():
            scores[amount] *= CONFIRMATION_WEIGHT
    best = max(scores, key=lambda amount: scores[amount], default=None)
    return values[best] if best is not None and scores[best] >= UNCONFIRMED_MIN else None
