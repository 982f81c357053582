"""Finds the running headers and footers, and which of them, or of the stamps, only repeat."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Final, NamedTuple

from pagemeter.datamodel.page import NAMED_PAGE, PAGE_WORDS, BlockType
from pagemeter.datamodel.tree import Page, Recurrence, Role
from pagemeter.structure.numbering import roman_value

# Of the page's height: how far in a running header may reach, and how finely its place is compared.
MARGIN_SHARE: Final = 0.13
PLACE_SHARE: Final = 0.02
# A running header is on this share of the pages, since left and right pages may differ.
REPEAT_SHARE_MIN: Final = 0.3
# One that names its chapter is on that share of the chapter's pages, and on at least this many.
# One that is on fewer is on half of the pages, since two tables may have the same note below them.
CHAPTER_REPEATS_MIN: Final = 3
# A stamp on fewer of the pages, such as PAID, says something of each that bears it.
WATERMARK_SHARE_MIN: Final = 0.75
# Any of a header's first numbers may be the page's.
NUMBERS_MAX: Final = 8

MARGINAL_TYPES: Final = frozenset(
    (BlockType.HEADER, BlockType.FOOTER, BlockType.STAMP, BlockType.LINE_NUMBERS)
)
"""They stand outside the running text."""

_RUNNING_TYPES: Final = (BlockType.PARAGRAPH, BlockType.CODE, BlockType.HEADER, BlockType.FOOTER)
_INTEGER: Final = re.compile(r"(?<![\d.,])\d{1,4}(?![.,]?\d)|^[ivx]{1,6}\b|\b[ivx]{1,6}$")
_LONE_PAGE_NUMBER: Final = re.compile(
    rf"\W*(?P<word>(?i:{PAGE_WORDS}):? )?(?P<value>\d{{1,4}}|[ivx]{{1,6}}|[IVX]{{1,6}})\W*"
)
_MONTH: Final = (
    r"\b(?:jan(?:uary?|vier)?|enero|feb(?:ruary?|rero)?|février|mar(?:ch|s|zo)?|märz|apr(?:il)?"
    r"|a[vb]ril|ma[yi]|mayo|jun(?:[ei]|io)?|juin|jul(?:[yi]|io)?|juillet|aug(?:ust)?|août|agosto"
    r"|sept?(?:ember|i?embre)?|o[ck]t(?:ober|[ou]bre)?|nov(?:ember|i?embre)?|de[cz](?:ember)?"
    r"|décembre|diciembre)\b"
)
# A labelled value and a day also rise by one from page to page, and say something new each time.
_OTHER_NUMBER: Final = re.compile(
    rf"""(?ix)
      (?P<page>\b(?:{PAGE_WORDS})(?:\W*(?:no|nr|number))?\W{{0,3}}\d+)
    | (?:[#:]|\b(?:no|nr|id|table|figure|fig|exhibit|chapter|invoice|receipt|order|week|day))
      \W{{0,3}}\d[\d/-]*
    | \b\d{{1,4}}(?P<sign>[/-])\d\d?(?P=sign)\d{{1,4}}
    | \b\d\d?(?:st|nd|rd|th|\ de)?\W{{1,2}}{_MONTH} | {_MONTH}\W{{1,2}}\d\d?(?!\d) | \d月\ ?\d\d?
    """
)


class MarginText(NamedTuple):
    block_id: str
    page_number: int
    type: BlockType
    side: BlockType | None
    """`HEADER` or `FOOTER`, if it lies in that margin."""
    top: float
    """As a share of the page's height."""
    text: str
    is_heading: bool


def margin_texts(page: Page) -> Iterator[MarginText]:
    for block in page.blocks:
        side, top, bottom = None, 0.0, 0.0
        is_text = block.font or block.type in _RUNNING_TYPES
        if page.height and is_text:
            top, bottom = (edge / page.height for edge in block.box[1::2])
            if bottom < MARGIN_SHARE or top > 1 - MARGIN_SHARE:
                side = BlockType.HEADER if bottom < MARGIN_SHARE else BlockType.FOOTER
        if side or block.type in MARGINAL_TYPES:
            text = block.text
            yield MarginText(block.id, page.number, block.type, side, top, text, bool(block.font))


def find_running_headers(texts: Sequence[MarginText], page_count: int) -> dict[str, Role]:
    """A role for every block that stands outside the running text."""
    types = {text.block_id: text.type for text in texts if text.type in MARGINAL_TYPES}
    types |= _repeated_in_place(texts, page_count)
    # A heading that later pages repeat as their header is its first appearance.
    marginal = [text for text in texts if text.block_id in types or text.is_heading]
    stamps = {(_letters(t.text), t.page_number) for t in texts if t.type is BlockType.STAMP}
    stamped_pages = Counter(text for text, _ in stamps)
    first_by_key: dict[Hashable, MarginText] = {}
    recurrences: dict[str, Recurrence] = {}
    for text in marginal:
        is_rare = stamped_pages[_letters(text.text)] < WATERMARK_SHARE_MIN * page_count
        if text.type is BlockType.STAMP and is_rare:
            recurrences[text.block_id] = Recurrence.ONCE
            continue
        recurrences[text.block_id] = Recurrence.FIRST if _is_page_number(text) else Recurrence.ONCE
        for key in _keys(text):
            if (first := first_by_key.setdefault(key, text)).page_number != text.page_number:
                recurrences[text.block_id] = Recurrence.REPEAT
                if recurrences[first.block_id] is Recurrence.ONCE:
                    recurrences[first.block_id] = Recurrence.FIRST
    return {id: Role(kind, recurrence=recurrences[id]) for id, kind in types.items()}


def _repeated_in_place(texts: Sequence[MarginText], page_count: int) -> dict[str, BlockType]:
    repeats = defaultdict(list)
    for text in texts:
        if text.side:
            repeats[text.side, _without_page_number(text)].append(text)
    types: dict[str, BlockType] = {}
    for (side, _), found in repeats.items():
        median_top = sorted(text.top for text in found)[len(found) // 2]
        aligned = [text for text in found if abs(text.top - median_top) < PLACE_SHARE]
        pages = {text.page_number for text in aligned}
        extent = min(max(pages) - min(pages) + 1, page_count)
        is_chapter_header = len(pages) >= max(CHAPTER_REPEATS_MIN, REPEAT_SHARE_MIN * extent)
        if is_chapter_header or len(pages) >= max(2, page_count / 2):
            # The first occurrence of a repeated heading stays a heading.
            running = aligned[1:] if aligned[0].is_heading else aligned
            types |= {text.block_id: side for text in running}
    return types


def _without_page_number(text: MarginText) -> str:
    """A heading keeps a number such as that of "Chapter 2"."""
    if text.is_heading:
        return NAMED_PAGE.sub("", text.text)
    starts = {number.start() for number in _possible_page_numbers(text.text)}
    return _INTEGER.sub(lambda number: "0" if number.start() in starts else number[0], text.text)


def _possible_page_numbers(text: str) -> Iterator[re.Match[str]]:
    others = (found for found in _OTHER_NUMBER.finditer(text) if not found["page"])
    taken = {place for found in others for place in range(*found.span())}
    return (number for number in _INTEGER.finditer(text) if number.start() not in taken)


def _is_page_number(text: MarginText) -> bool:
    """A higher number is the page's only if it keeps step with others. A sheet may hold two."""
    if text.is_heading or not (found := _LONE_PAGE_NUMBER.fullmatch(text.text)):
        return False
    return bool(found["word"]) or _decimal(found["value"]) <= 2 * text.page_number + 1


def _keys(text: MarginText) -> Iterator[Hashable]:
    """Two texts share a key if they are equal, but for a number that keeps step with the pages."""
    if _is_page_number(text):
        yield _LONE_PAGE_NUMBER
    whole = " ".join(text.text.split())
    yield _letters(whole)
    for number in islice(_possible_page_numbers(whole), NUMBERS_MAX):
        rest = whole[: number.start()] + whole[number.end() :]
        yield _letters(rest), (roman_value(number[0]) or _decimal(number[0])) - text.page_number


def _decimal(text: str) -> int:
    return int(text) if text.isdecimal() else 0


def _letters(text: str) -> str:
    """OCR varies in its spaces from page to page."""
    return text.replace(" ", "").casefold()
