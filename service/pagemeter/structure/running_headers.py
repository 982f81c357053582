"""Finds the running headers and footers, and which of them, or of the stamps, only repeat."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Final, NamedTuple

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Page, Recurrence, Role
from pagemeter.structure.numbering import roman_value

# Of the page's height: how far in a running header may reach, and how finely its place is compared.
MARGIN_SHARE: Final = 0.13
PLACE_SHARE: Final = 0.02
# A running header is on this share of the pages, since left and right pages may differ.
REPEAT_SHARE_MIN: Final = 0.3
# One that names its chapter is on that share of the chapter's pages, and on at least this many.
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
    r"\W*(?:(?i:page|seite|p[aá]gina) )?(?:\d{1,4}|[ivx]{1,6}|[IVX]{1,6})\W*"
)
# These also rise by one from page to page, and say something new each time.
_NUMBERED_THING: Final = re.compile(
    r"(?i)(?:#|\b(?:no|nr|table|figure|fig|exhibit|chapter|invoice|receipt|order|week))\W{0,3}$"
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
        is_number = _LONE_PAGE_NUMBER.fullmatch(text.text)
        recurrences[text.block_id] = Recurrence.FIRST if is_number else Recurrence.ONCE
        for key in _keys(text):
            if (first := first_by_key.setdefault(key, text)).page_number != text.page_number:
                recurrences[text.block_id] = Recurrence.REPEAT
                if recurrences[first.block_id] is Recurrence.ONCE:
                    recurrences[first.block_id] = Recurrence.FIRST
    return {id: Role(kind, recurrence=recurrences[id]) for id, kind in types.items()}


def _repeated_in_place(texts: Sequence[MarginText], page_count: int) -> dict[str, BlockType]:
    repeats = defaultdict(list)
    for text in texts:
        # Mask integers, so that page numbers match, except in headings such as "Chapter 2".
        masked = text.text if text.is_heading else _INTEGER.sub(_mask, text.text)
        if text.side:
            repeats[text.side, masked].append(text)
    types: dict[str, BlockType] = {}
    for (side, _), found in repeats.items():
        median_top = sorted(text.top for text in found)[len(found) // 2]
        aligned = [text for text in found if abs(text.top - median_top) < PLACE_SHARE]
        pages = {text.page_number for text in aligned}
        extent = max(pages) - min(pages) + 1 if len(pages) >= CHAPTER_REPEATS_MIN else page_count
        if len(pages) >= max(2, REPEAT_SHARE_MIN * min(extent, page_count)):
            # The first occurrence of a repeated heading stays a heading.
            running = aligned[1:] if aligned[0].is_heading else aligned
            types |= {text.block_id: side for text in running}
    return types


def _mask(number: re.Match[str]) -> str:
    return "0" if _may_be_page_number(number) else number[0]


def _may_be_page_number(number: re.Match[str]) -> bool:
    return not _NUMBERED_THING.search(number.string, max(0, number.start() - 12), number.start())


def _keys(text: MarginText) -> Iterator[Hashable]:
    """Two texts share a key if they are equal, but for a number that keeps step with the pages."""
    if _LONE_PAGE_NUMBER.fullmatch(text.text) and not text.is_heading:
        yield _LONE_PAGE_NUMBER
    whole = " ".join(text.text.split())
    yield _letters(whole)
    for number in filter(_may_be_page_number, islice(_INTEGER.finditer(whole), NUMBERS_MAX)):
        rest = whole[: number.start()] + whole[number.end() :]
        yield _letters(rest), (roman_value(number[0]) or _decimal(number[0])) - text.page_number


def _decimal(text: str) -> int:
    return int(text) if text.isdecimal() else 0


def _letters(text: str) -> str:
    """OCR varies in its spaces from page to page."""
    return text.replace(" ", "").casefold()
