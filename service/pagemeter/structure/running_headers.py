"""Finds the running headers and footers: text that repeats at one place in the margins."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Page, Role

# Of the page's height: how far in a running header may reach, and how finely its place is compared.
MARGIN_SHARE: Final = 0.13
PLACE_SHARE: Final = 0.02
# A running header is on this share of the pages, since left and right pages may differ.
REPEAT_SHARE_MIN: Final = 0.3

_RUNNING_TYPES: Final = (BlockType.PARAGRAPH, BlockType.HEADER, BlockType.FOOTER)
_INTEGER: Final = re.compile(r"(?<![\d.,])\d{1,4}(?![.,]?\d)")


class MarginText(NamedTuple):
    block_id: str
    page_number: int
    side: BlockType
    top: float
    """As a share of the page's height."""
    text: str
    is_heading: bool


def margin_texts(page: Page) -> Iterator[MarginText]:
    if not page.height:
        return
    for block in page.blocks:
        top, bottom = (edge / page.height for edge in block.box[1::2])
        is_text = block.font or block.type in _RUNNING_TYPES
        if is_text and (bottom < MARGIN_SHARE or top > 1 - MARGIN_SHARE):
            # Mask integers, so that page numbers match, except in headings such as "Chapter 2".
            text = block.text if block.font else _INTEGER.sub("0", block.text)
            side = BlockType.HEADER if bottom < MARGIN_SHARE else BlockType.FOOTER
            yield MarginText(block.id, page.number, side, top, text, bool(block.font))


def find_running_headers(texts: Iterable[MarginText], page_count: int) -> dict[str, Role]:
    repeats = defaultdict(list)
    for text in texts:
        repeats[text.side, text.text].append(text)
    roles: dict[str, Role] = {}
    for found in repeats.values():
        median_top = sorted(text.top for text in found)[len(found) // 2]
        aligned = [text for text in found if abs(text.top - median_top) < PLACE_SHARE]
        if len({text.page_number for text in aligned}) >= max(2, REPEAT_SHARE_MIN * page_count):
            # The first occurrence of a repeated heading stays a heading.
            running = aligned[1:] if aligned[0].is_heading else aligned
            roles |= {text.block_id: Role(text.side) for text in running}
    return roles
