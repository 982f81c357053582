"""Compares embedded XML with the pages. A reader sees only the pages, so they decide."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import accumulate, groupby
from typing import Final

from pagemeter.extraction.invoices.candidates import Candidate, Value, letters
from pagemeter.extraction.invoices.documents import Document, TaggedPage
from pagemeter.extraction.invoices.factur_x import AMOUNTS, DATES, EmbeddedInvoice
from pagemeter.extraction.invoices.items import Item
from pagemeter.extraction.invoices.segments import Segment, Shape
from pagemeter.extraction.invoices.tagger import Tag
from pagemeter.extraction.printed import parse_amount
from pagemeter.extraction.printed.dates import date_readings

# An amount or a date may be printed as another field. One that the tagger is so sure of stands.
SURE: Final = 0.9


def with_embedded(pages: Iterable[TaggedPage], invoice: EmbeddedInvoice) -> Iterator[TaggedPage]:
    """Adds a candidate, with no probability, where a page shows each of the XML's values."""
    for page in pages:
        found = [
            Candidate.of(Tag[name.upper()], 0, page.number, run)
            for name, value in invoice.fields.items()
            if name != "currency" and (run := _search(name, value, page.segments))
        ]
        yield replace(page, candidates=[*page.candidates, *found])


def describes(invoice: EmbeddedInvoice, document: Document) -> bool:
    return letters(invoice.fields.get("number", "")) in document.numbers


def reconcile(
    invoice: EmbeddedInvoice, document: Document, fields: dict[str, Value | None]
) -> dict[str, bool]:
    """Puts into `fields` the XML's values that the pages show, and returns the checks."""
    checks = {}
    for name, value in invoice.fields.items():
        own, shown = fields[name], _shown(name, value, document)
        if own and own.value and _same(name, own.value, value):
            agrees = True
        elif shown and not (own and own.value and _overrules(name, own, shown)):
            fields[name], agrees = shown, True
        elif own:
            agrees = False
        else:
            continue
        checks[f"xml_{name}_agrees"] = agrees
    return checks


def compare_items(invoice: EmbeddedInvoice, items: Sequence[Item]) -> dict[str, bool]:
    printed = Counter(abs(Decimal(a.value or 0)) for item in items if (a := item["amount"]))
    if not (printed and invoice.item_amounts):
        return {}
    return {"xml_items_agree": printed == Counter(map(abs, invoice.item_amounts))}


def _overrules(name: str, own: Value, shown: Value) -> bool:
    is_name = name in ("vendor", "customer")
    return not is_name and own.probability >= SURE and not shown.probability


def _shown(name: str, value: str, document: Document) -> Value | None:
    if name == "currency":
        citation = document.signs.citing(value)
        return Value(value, [citation], 0) if citation else None
    prints = (c for c in document.candidates[Tag[name.upper()]] if _shows(name, value, c.text))
    if not (best := max(prints, key=lambda candidate: candidate.probability, default=None)):
        return None
    if name in AMOUNTS and (amount := document.amount(best)) is not None:
        value = f"{amount:f}"
    return Value(value, best.citations, best.probability)


def _same(name: str, first: str, second: str) -> bool:
    """A credit note's XML has no minus signs, though its page may."""
    if name in AMOUNTS:
        return abs(Decimal(first)) == abs(Decimal(second))
    return letters(first) == letters(second)


def _shows(name: str, value: str, text: str) -> bool:
    if name in AMOUNTS:
        return (amount := parse_amount(text)) is not None and _same(name, value, str(amount))
    if name in DATES:
        return any(day.isoformat() == value for day in date_readings(text).values())
    return _same(name, value, text)


def _search(name: str, value: str, segments: Sequence[Segment]) -> Sequence[Segment]:
    if name in AMOUNTS or name in DATES:
        shape = Shape.DATE if name in DATES else Shape.AMOUNT
        return next(([s] for s in segments if s.shape is shape and _shows(name, value, s.text)), [])
    wanted = letters(value)
    in_order = sorted(segments, key=lambda segment: (segment.phrase, segment.start))
    for _, (*phrase,) in groupby(in_order, lambda segment: segment.phrase):
        if wanted and (start := letters(phrase[0].line).find(wanted)) >= 0:
            edges = list(accumulate((len(letters(s.text)) for s in phrase), initial=0))
            if start in edges and start + len(wanted) in edges:
                return phrase[edges.index(start) : edges.index(start + len(wanted))]
    return []
