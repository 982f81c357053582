"""The fields that are no amounts: the parties, the number, the dates and the IBAN."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Final

from stdnum import iban

from pagemeter.extraction.invoices.candidates import SCORE_MIN, Candidate, Value, letters, rank
from pagemeter.extraction.invoices.documents import Document
from pagemeter.extraction.invoices.segments import LEGAL_FORM
from pagemeter.extraction.invoices.tagger import Tag
from pagemeter.extraction.printed.dates import DateOrder, date_readings, parse_date

# A registered name is preferred to a trading name that the tagger thinks as likely,
LEGAL_NAME_WEIGHT: Final = 1.25
# and both to one that starts with a number, as an address does.
NUMBERED_NAME_WEIGHT: Final = 0.5
# The evidence that a name is one party's must exceed that for the other party by this much.
LEAD_MIN: Final = 0.2
# The parties head the first page. What heads a later one may be any title.
LATER_PAGE_WEIGHT: Final = 0.5
# An invoice is seldom due later than this, and a swap of day and month mostly moves it further.
PAYMENT_DAYS_MAX: Final = 92

_EDGES: Final = " ,;:*#-"
_ENCLOSED: Final = re.compile(r"^\((?=[^()]*\)?$)|(?<=\d)\)$|\($|^N[orº](?=\d)")


def header_fields(document: Document) -> dict[str, Value | None]:
    found = document.candidates
    vendors, customers = (_prefer_first_page(found[tag]) for tag in (Tag.VENDOR, Tag.CUSTOMER))
    return {
        "vendor": _best(map(_weigh_name, _undisputed(vendors, customers)), _name),
        "vendor_tax_id": _best(found[Tag.VENDOR_TAX_ID], _code),
        "customer": _best(_undisputed(customers, vendors), _name),
        "number": _best(found[Tag.NUMBER], _code),
        **_dates(document),
        "iban": _best(found[Tag.IBAN], _iban),
    }


def iban_check(document: Document, found: Value | None) -> dict[str, bool]:
    """An IBAN with wrong check digits is left out, so the check says why there is none."""
    is_printed = any(c.probability > 0.5 for c in document.candidates[Tag.IBAN])
    return {"iban_is_valid": found is not None} if found or is_printed else {}


def _best(candidates: Iterable[Candidate], read: Callable[[str], str | None]) -> Value | None:
    for best in rank(candidates, lambda c: letters(read(c.text) or "") or None).values():
        if best.probability >= SCORE_MIN:
            return Value(read(best.text), best.citations, best.probability)
    return None


def _undisputed(names: Sequence[Candidate], rivals: Iterable[Candidate]) -> Iterator[Candidate]:
    """A name that is taken for both parties goes to the clearly likelier one, or to neither."""
    leads: dict[str, float] = defaultdict(float)
    for weight, candidates in ((1, names), (-1, rivals)):
        for candidate in candidates:
            leads[letters(candidate.text)] += weight * candidate.probability
    return (name for name in names if leads[letters(name.text)] >= LEAD_MIN)


def _prefer_first_page(names: Sequence[Candidate]) -> list[Candidate]:
    return [
        replace(name, probability=LATER_PAGE_WEIGHT * name.probability)
        if name.page > names[0].page
        else name
        for name in names
    ]


def _weigh_name(name: Candidate) -> Candidate:
    weight = NUMBERED_NAME_WEIGHT if name.text.partition(" ")[0].isdigit() else 1
    weight = LEGAL_NAME_WEIGHT if LEGAL_FORM.search(name.text) else weight
    return replace(name, probability=weight * name.probability)


def _name(text: str) -> str | None:
    return text.strip(_EDGES) if any(map(str.isalpha, text)) else None


def _code(text: str) -> str | None:
    return _ENCLOSED.sub("", text).strip(_EDGES + ".") if any(map(str.isdigit, text)) else None


def _iban(text: str) -> str | None:
    return str(iban.compact(text)) if iban.is_valid(text, check_country=False) else None


def _dates(document: Document) -> dict[str, Value | None]:
    printed = {
        name: _best(document.candidates[tag], lambda text: text if date_readings(text) else None)
        for name, tag in (("date", Tag.DATE), ("due_date", Tag.DUE_DATE))
    }
    order = document.conventions.date_order or _order_by_term(*printed.values())
    for name, found in printed.items():
        if found:
            day = parse_date(found.value or "", order)
            printed[name] = found._replace(value=day.isoformat() if day else None)
    return printed


def _order_by_term(issued: Value | None, due: Value | None) -> DateOrder | None:
    """The only order in which the invoice falls due soon after it is issued."""
    starts, ends = (date_readings(found.value or "") if found else {} for found in (issued, due))
    orders = [
        o for o in starts if o in ends and 0 <= (ends[o] - starts[o]).days <= PAYMENT_DAYS_MAX
    ]
    return orders[0] if len(orders) == 1 else None
