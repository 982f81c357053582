"""Chooses a document's currency among the signs that it prints."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Final

from pagemeter.datamodel.extraction import Citation
from pagemeter.extraction.invoices.candidates import Value
from pagemeter.extraction.invoices.segments import Segment, Shape
from pagemeter.extraction.invoices.signs import CODE_BY_SIGN, CODES_BY_SHARED_SIGN, SIGN
from pagemeter.extraction.printed import Conventions

# A sign beside an amount says more than one in a sentence or a heading.
BESIDE_AMOUNT_WEIGHT: Final = 3

_SIGN: Final = re.compile(SIGN)


class CurrencySigns:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._citations: dict[str, Citation] = {}

    def add(self, page: int, segments: Iterable[Segment]) -> None:
        for segment in segments:
            if segment.shape in (Shape.TEXT, Shape.AMOUNT) and (sign := _SIGN.search(segment.text)):
                self._counts[sign[0]] += BESIDE_AMOUNT_WEIGHT if segment.shape else 1
                self._citations[sign[0]] = Citation(page, segment.printed_box, segment.text)

    def currency(self, total: Value | None, conventions: Conventions) -> Value | None:
        """That of the total's sign, or else of the commonest."""
        if total and (found := _SIGN.search(total.citations[0].text)):
            sign, citation = found[0], total.citations[0]
        elif self._counts:
            [(sign, _)] = self._counts.most_common(1)
            citation = self._citations[sign]
        else:
            return None
        if sign in CODE_BY_SIGN:
            return Value(CODE_BY_SIGN[sign], [citation])
        codes = CODES_BY_SHARED_SIGN[sign]
        for other, _ in self._counts.most_common():
            if CODE_BY_SIGN.get(other) in codes:
                return Value(CODE_BY_SIGN[other], [self._citations[other]])
        return Value(conventions.local_currency(codes), [citation])

    def citing(self, code: str) -> Citation | None:
        """A sign that may stand for this currency."""
        for sign, _ in self._counts.most_common():
            if CODE_BY_SIGN.get(sign) == code or code in CODES_BY_SHARED_SIGN.get(sign, ()):
                return self._citations[sign]
        return None
