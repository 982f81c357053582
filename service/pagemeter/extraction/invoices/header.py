"""The fields that are no amounts: the parties, the number, the dates and the IBAN."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Final

from stdnum import iban

from pagemeter.extraction.invoices.candidates import SCORE_MIN, Candidate, Value, letters, rank
from pagemeter.extraction.invoices.documents import Document
from pagemeter.extraction.invoices.features import LEGAL_FORM
from pagemeter.extraction.invoices.tagger import Tag
from pagemeter.extraction.printed.dates import DateOrder, date_readings, parse_date

# A registered name is preferred to a trading name that the tagger thinks as likely.
LEGAL_NAME_WEIGHT: Final = 1.25
# An invoice is seldom due later than this, and a swap of day and month mostly moves it further.
PAYMENT_DAYS_MAX: Final = 92

_EDGES: Final = " ,;:*#-"
_ENCLOSED: Final = re.compile(r"^\((?=[^()]*\)?$)|(?<=\d)\)$|\($|^N[orº](?=\d)")


def header_fields(document: Document) -> dict[str, Value | None]:
    found = document.candidates
    vendor = _best(map(_prefer_legal_name, found[Tag.VENDOR]), _name)
    own = letters(vendor.value or "") if vendor else None
    return {
        "vendor": vendor,
        "vendor_tax_id": _best(found[Tag.VENDOR_TAX_ID], _code),
        "customer": _best((c for c in found[Tag.CUSTOMER] if letters(c.text) != own), _name),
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


def _prefer_legal_name(name: Candidate) -> Candidate:
    weight = LEGAL_NAME_WEIGHT if LEGAL_FORM.search(name.text) else 1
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
