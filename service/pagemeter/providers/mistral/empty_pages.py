"""Checks the pages for which a remote server gave no text, with the local engine.

Mistral answers a rotated page with a link to its picture, and bills it. A blank page and a
photograph look the same in its answer, and are rightly billed.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Final

from pagemeter.datamodel.options import DEFAULT_OPTIONS
from pagemeter.datamodel.packing import PackedPage, unpacked_bytes
from pagemeter.datamodel.page import ILLEGIBLE, BlockType
from pagemeter.datamodel.tree import Page
from pagemeter.process_pool.threads import to_thread_if_large
from pagemeter.providers.mistral.bodies import unread_page
from pagemeter.providers.protocol import OcrRequest, Provider

# A page number, or a speck that passes for a letter, has fewer.
PRINT_CHARACTERS_MIN: Final = 5
# A photograph may show a sign or a number plate. A picture with more is of a document.
PICTURED_CHARACTERS_MIN: Final = 100

_NOT_TEXT: Final = re.compile(rf"(?i){re.escape(ILLEGIBLE)}|!\[[^\[\]]*\]\([^()]*\)|<img[^<>]*>")


async def refund_skipped_print(
    pages: list[PackedPage], request: OcrRequest, local: Provider
) -> list[PackedPage]:
    """Replace each empty page that has print on it with an unread page."""
    empty = await _numbers_where(_is_empty, pages)
    if not (numbers := [number for number in request.numbers if number in empty]):
        return pages
    check = replace(request, numbers=numbers, options=DEFAULT_OPTIONS, mistral_options=None)
    skipped = await _numbers_where(_has_print, await local.read(check, lambda _: None))
    return [unread_page(page.number) if page.number in skipped else page for page in pages]


async def _numbers_where(test: Callable[[Page], bool], pages: list[PackedPage]) -> set[int]:
    return await to_thread_if_large(
        unpacked_bytes(pages), lambda: {page.number for page in pages if test(page.unpack())}
    )


def _is_empty(page: Page) -> bool:
    return page.is_charged and not any(map(str.isalnum, _NOT_TEXT.sub("", page.text)))


def _has_print(page: Page) -> bool:
    def characters(text: str) -> int:
        return sum(map(str.isalnum, text))

    outside = sum(characters(b.text) for b in page.blocks if b.type is not BlockType.FIGURE)
    is_pictured = characters(page.text) >= PICTURED_CHARACTERS_MIN
    return outside >= PRINT_CHARACTERS_MIN or is_pictured or not page.is_charged
