"""Tags each page of a file, and divides the pages among the documents in it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Final

from pagemeter.datamodel import tree
from pagemeter.datamodel.extraction import DocumentKind
from pagemeter.extraction.invoices.candidates import Candidate, find_candidates, letters, rank
from pagemeter.extraction.invoices.columns import complete_rows
from pagemeter.extraction.invoices.currency import CurrencySigns
from pagemeter.extraction.invoices.features import build_graph
from pagemeter.extraction.invoices.phrases import find_phrases
from pagemeter.extraction.invoices.segments import Segment, Shape, find_segments
from pagemeter.extraction.invoices.signs import SIGN
from pagemeter.extraction.invoices.tagger import Flag, Tag, tag
from pagemeter.extraction.printed import Conventions, parse_amount

# All are logits, which are added to the tagger's for a page being a document's first. Later pages
# often repeat the letterhead, so the tagger alone is trusted only so far.
FIRST_PAGE_LOGIT_MAX: Final = 4
OTHER_NUMBER: Final = 5
SAME_NUMBER: Final = -2
NO_TOTAL_YET: Final = -3
SECOND_TOTAL: Final = 1
RECEIPT: Final = 1

# A page is prose if this share of its text is in phrases of so many words. An invoice's is not.
PROSE_SHARE_MIN: Final = 0.75
PROSE_WORDS_MIN: Final = 7

# It leaves such an amount to be given only if a sum confirms it.
LOST_POINT_WEIGHT: Final = 0.2

_MONEY: Final = (Tag.SUBTOTAL, Tag.TAX, Tag.TOTAL, Tag.UNIT_PRICE, Tag.AMOUNT)
_TAX_NAME: Final = re.compile(
    r"(?i)tax|steuer|impuest|impost|belasting|mwst|(?:standard|reduced) rate"
    r"|[ghpqs]\.?s\.?t(?![a-z])|(?<![a-z])"
    r"(?:v\.?a\.?t|[it]\.?v\.?a|b\.?t\.?w|ust|igic|tps|tvq|ppn|pajak|moms|mva|dph)(?![a-z])"
)
_CENTS: Final = re.compile(r"[.,] ?\d\d(?!\d)")
# A quantity may have its unit attached.
_NUMBER: Final = re.compile(rf"(?:{SIGN}|[\W\d])*+[^\W\d]{{0,4}}")


@dataclass(frozen=True)
class TaggedPage:
    number: int
    segments: Sequence[Segment] = ()
    candidates: Sequence[Candidate] = ()
    first_page_logit: float = -FIRST_PAGE_LOGIT_MAX
    clues: Sequence[Segment] = ()
    """The segments that may show its country and currency, as `CAD drafting` does not."""

    def sure(self, wanted: Tag) -> set[str]:
        found = (c for c in self.candidates if c.tag is wanted and c.probability > 0.5)
        return {letters(candidate.text) for candidate in found}

    @property
    def is_prose(self) -> bool:
        lengths = [len(line.split()) for line in _lines(self.segments)]
        return sum(n for n in lengths if n >= PROSE_WORDS_MIN) > PROSE_SHARE_MIN * sum(lengths)


@dataclass
class Document:
    """What is kept of its pages."""

    pages: list[int] = field(default_factory=list)
    candidates: dict[Tag, list[Candidate]] = field(default_factory=lambda: defaultdict(list))
    conventions: Conventions = field(default_factory=Conventions)
    signs: CurrencySigns = field(default_factory=CurrencySigns)
    numbers: set[str] = field(default_factory=set)
    has_total: bool = False
    has_first_page: bool = False
    names_tax: bool = False

    def add(self, page: TaggedPage) -> None:
        self.pages.append(page.number)
        for candidate in page.candidates:
            self.candidates[candidate.tag].append(candidate)
        text = "\n".join(_lines(page.clues))
        self.conventions.add(text)
        self.names_tax |= bool(_TAX_NAME.search(text))
        self.signs.add(page.number, page.clues)
        self.has_first_page |= page.first_page_logit > 0
        self.numbers |= page.sure(Tag.NUMBER)
        self.has_total |= bool(page.sure(Tag.TOTAL))

    def ends_before(self, page: TaggedPage, kind: DocumentKind) -> bool:
        logit = max(-FIRST_PAGE_LOGIT_MAX, min(page.first_page_logit, FIRST_PAGE_LOGIT_MAX))
        if self.numbers and (numbers := page.sure(Tag.NUMBER)):
            logit += SAME_NUMBER if numbers & self.numbers else OTHER_NUMBER
        logit += SECOND_TOTAL * bool(page.sure(Tag.TOTAL)) if self.has_total else NO_TOTAL_YET
        return logit + RECEIPT * (kind == "receipt") > 0

    def amount(self, candidate: Candidate) -> Decimal | None:
        """None for a code, such as `A4`, and for a date."""
        if not _NUMBER.fullmatch(candidate.text):
            return None
        return parse_amount(candidate.text, self.conventions.decimal_separator)

    def amounts(self, wanted: Tag) -> dict[Decimal, Candidate]:
        return rank(self.candidates[wanted], self.amount)


def _lines(segments: Iterable[Segment]) -> Iterable[str]:
    return {segment.phrase: segment.line for segment in segments}.values()


def tag_pages(pages: Iterable[tree.Page]) -> Iterator[TaggedPage]:
    for page in pages:
        if not (segments := find_segments(find_phrases(page))):
            yield TaggedPage(page.number)
            continue
        probabilities, logits = tag(build_graph(segments))
        probabilities = complete_rows(segments, probabilities)
        candidates = find_candidates(page.number, segments, probabilities, logits)
        if page.source == "ocr":
            candidates = _doubt_lost_points(candidates)
        is_first = float(logits[:, Flag.ON_FIRST_PAGE].mean())
        described = zip(segments, probabilities[:, Tag.DESCRIPTION] > 0.5, strict=True)
        clues = [s for s, is_described in described if s.shape is Shape.DATE or not is_described]
        yield TaggedPage(page.number, segments, candidates, is_first, clues)


def _doubt_lost_points(candidates: list[Candidate]) -> list[Candidate]:
    """Among amounts with cents, OCR has more likely lost a point than met a whole number."""
    money = [c for c in candidates if c.tag in _MONEY and c.probability > 0.5]
    if 2 * sum(bool(_CENTS.search(c.text)) for c in money) <= len(money):
        return candidates
    return [
        replace(c, probability=c.probability * LOST_POINT_WEIGHT)
        if c.tag in _MONEY and c.text.isdigit()
        else c
        for c in candidates
    ]


def split_documents(pages: Iterable[TaggedPage], kind: DocumentKind) -> Iterator[Document]:
    document = Document()
    for page in pages:
        if document.has_total and page.is_prose and not page.sure(Tag.NUMBER):
            page = TaggedPage(page.number)  # Terms and conditions name amounts and dates too.
        if document.pages and document.ends_before(page, kind):
            yield document
            document = Document()
        document.add(page)
    yield document
