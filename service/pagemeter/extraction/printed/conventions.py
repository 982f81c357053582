"""How a document writes its dates and numbers, judged from all of its text."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from typing import Final, NamedTuple, TypeVar

from pagemeter.extraction.printed.amounts import DecimalSeparator
from pagemeter.extraction.printed.dates import DateOrder

_T = TypeVar("_T")


class _Region(NamedTuple):
    date_order: DateOrder | None
    decimal_separator: DecimalSeparator
    currency: str | None
    """If its sign, such as `$`, is also another's."""
    words: str
    """Its currencies, taxes, legal forms and common words, in lower case."""
    pattern: str | None = None
    """Its addresses."""


# Canada shares these telephone numbers, so one counts only as a word does, under this name.
_NANP: Final = "+1"
_NANP_NUMBER: Final = re.compile(
    r"(?<![\d-])(?:\([2-9]\d\d\) ?|[2-9]\d\d[-. ] ?)[2-9]\d\d ?[-.] ?\d{4}(?![\d-])"
)
_STATES: Final = (
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]"
    "|T[NX]|UT|V[AT]|W[AIVY]"
)
_REGIONS: Final = (
    _Region(
        "MDY",
        ".",
        "USD",
        f"usa llc {_NANP}",
        rf"[A-Za-z][,. ] ?(?:{_STATES})[,.]? ?\d{{5}}\b|(?i:united states|sales ?tax)",
    ),
    # Both orders are in use in Canada.
    _Region(
        None,
        ".",
        "CAD",
        "canada cad hst pst qst tps tvq",
        r"\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b|(?m:[A-Za-z], ?(?:AB|BC|MB|N[BLS]|ON|PE|QC|SK)$)",
    ),
    _Region("DMY", ".", "AUD", "australia aud abn pty nsw qld"),
    _Region("DMY", ".", "NZD", "zealand nzd auckland"),
    _Region("DMY", ".", "SGD", "singapore sgd pte uen"),
    _Region("DMY", ".", "MXN", "méxico mexico mxn rfc cfdi"),
    _Region("DMY", ".", "INR", "₹ inr india gstin cgst sgst igst pvt ifsc"),
    _Region(
        "DMY",
        ".",
        None,
        "£ gbp vat kingdom ireland rs gst rm myr malaysia sdn bhd sst selangor johor kuala jalan "
        "chf aed zar thb baht",
        r"\b[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}\b",
    ),
    _Region(
        "DMY",
        ",",
        None,
        "€ eur rp idr ppn und der für gmbh mwst ust rechnung datum betrag summe straße facture tva "
        "ttc siret sarl montant les pour factura fecha iva importe cif nif gracias fattura totale "
        "importo della grazie factuur btw kvk totaal bedrag het voor fatura nok sek dkk pln czk",
    ),
)
_VOCABULARIES: Final = [frozenset(region.words.split()) for region in _REGIONS]
_PATTERNS: Final = [region.pattern and re.compile(region.pattern) for region in _REGIONS]
# An address says more about its writer than a word does.
_PATTERN_WEIGHT: Final = 2
# One side's evidence must be this many times the other's. A sale abroad has some of both.
_MAJORITY: Final = 2

_WORD: Final = re.compile(r"[^\W\d_]+|[€£₹]")
_DAY_AND_MONTH: Final = re.compile(
    r"(?<![\d.,/-])([0-3]?\d)([-./])([0-3]?\d)\2(?:(?:19|20)\d\d|\d\d)(?![-./]?\d)"
)
_CENTS: Final = re.compile(r"\d([.,])\d\d(?![.,/-]?\d)")


class Conventions:
    """Keeps only counts, so a long document can be added a page at a time."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._clues: list[set[str]] = [set() for _ in _REGIONS]
        self._addresses = [0] * len(_REGIONS)
        self._orders: set[DateOrder] = set()
        self._separators: Counter[str] = Counter()
        self._has_dotted_date = False
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        words = set(_WORD.findall(text.lower()))
        if _NANP_NUMBER.search(text):
            words.add(_NANP)
        for n, pattern in enumerate(_PATTERNS):
            self._clues[n] |= words & _VOCABULARIES[n]
            self._addresses[n] |= bool(pattern and pattern.search(text))
        for first, mark, second in _DAY_AND_MONTH.findall(text):
            self._has_dotted_date |= mark == "."
            if 0 < min(int(first), int(second)) <= 12 < max(int(first), int(second)) <= 31:
                self._orders.add("DMY" if int(first) > 12 else "MDY")
        self._separators.update(_CENTS.findall(text))

    @property
    def date_order(self) -> DateOrder | None:
        """By its dates that can be read only one way, or else by where it was written."""
        if self._orders:
            return next(iter(self._orders)) if len(self._orders) == 1 else None
        votes: Counter[DateOrder | None] = Counter()
        for region, weight in self._evidence():
            votes[region.date_order] += weight
        votes["DMY"] += self._has_dotted_date + (self._separators[","] > self._separators["."])
        return _majority(votes)

    @property
    def decimal_separator(self) -> DecimalSeparator:
        votes = self._separators.copy()
        if votes["."] == votes[","]:
            for region, weight in self._evidence():
                votes[region.decimal_separator] += weight
        return "," if votes[","] > votes["."] else "."

    def local_currency(self, codes: Container[str]) -> str | None:
        """Of some ISO 4217 codes, that of the place where it was written."""
        votes = {r.currency: n for r, n in self._evidence() if r.currency and r.currency in codes}
        return _majority(Counter(votes)) if votes else None

    def _evidence(self) -> Iterable[tuple[_Region, int]]:
        for region, clues, address in zip(_REGIONS, self._clues, self._addresses, strict=True):
            yield region, len(clues) + _PATTERN_WEIGHT * address


def _majority(votes: Counter[_T]) -> _T | None:
    winner, count = votes.most_common(1)[0]
    return winner if count and count >= _MAJORITY * (votes.total() - count) else None
