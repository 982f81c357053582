"""Checks the pages for which a remote server gave no text, with the local engine.

Mistral answers a rotated page with a link to its picture, and bills it. A blank page and a
photograph look the same in its answer, and are rightly billed.
"""

import re
from dataclasses import replace
from typing import Final

from pagemeter.datamodel.options import DEFAULT_OPTIONS
from pagemeter.datamodel.page import ILLEGIBLE, BlockType
from pagemeter.datamodel.responses import PageResult
from pagemeter.providers.mistral.bodies import unread_page
from pagemeter.providers.protocol import OcrRequest, Provider

# A page number, or a speck that passes for a letter, has fewer.
PRINT_CHARACTERS_MIN: Final = 5
# A photograph may show a sign or a number plate. A picture with more is of a document.
PICTURED_CHARACTERS_MIN: Final = 100

_NOT_TEXT: Final = re.compile(rf"(?i){re.escape(ILLEGIBLE)}|!\[[^\[\]]*\]\([^()]*\)|<img[^<>]*>")


async def refund_skipped_print(
    pages: list[PageResult], request: OcrRequest, local: Provider
) -> list[PageResult]:
    """The same pages, but that an empty one with print on it is unread."""
    empty = {page.number for page in pages if page.charged and _is_empty(page)}
    if not (numbers := [number for number in request.numbers if number in empty]):
        return pages
    check = replace(request, numbers=numbers, options=DEFAULT_OPTIONS, mistral_options=None)
    skipped = {page.number for page in await local.read(check, lambda _: None) if _has_print(page)}
    return [unread_page(page.number) if page.number in skipped else page for page in pages]


def _is_empty(page: PageResult) -> bool:
    return not any(map(str.isalnum, _NOT_TEXT.sub("", page.markdown)))


def _has_print(page: PageResult) -> bool:
    def characters(text: str) -> int:
        return sum(map(str.isalnum, text))

    outside = sum(characters(b.text) for b in page.blocks if b.type is not BlockType.FIGURE)
    return outside >= PRINT_CHARACTERS_MIN or characters(page.text) >= PICTURED_CHARACTERS_MIN
