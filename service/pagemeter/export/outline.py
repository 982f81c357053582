"""What only the whole document shows: its running headers, its title, and its headings' levels.

It works on serialized pages, since a job stores each page as it is read. Only our own engine gives
a heading's font, so a remote provider's headings stay as they are.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Final, NamedTuple

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.responses import BlockResult, PageResult
from pagemeter.export.escape import escape
from pagemeter.export.markdown import join_blocks, with_level

# Of the page's height: how far in a running header may reach, and how finely its place is compared.
MARGIN_SHARE: Final = 0.13
PLACE_SHARE: Final = 0.02
# A running header is on this share of the pages, since left and right pages may differ.
REPEAT_SHARE_MIN: Final = 0.3
# Headings whose sizes differ by less are of one size. A scan's sizes are estimates.
SIZE_RATIO_MIN: Final = 1.06
SCANNED_SIZE_RATIO_MIN: Final = 1.2
LEVEL_MAX: Final = 6

_RUNNING_TYPES: Final = (BlockType.PARAGRAPH, BlockType.HEADER, BlockType.FOOTER)
_WHOLE_NUMBER: Final = re.compile(r"(?<![\d.,])\d{1,4}(?![.,]?\d)")
_LETTERS: Final = re.compile(r"([A-Z]|[IVX]{2,5})\. ")
_SECTION_NUMBER: Final = re.compile(r"(?:\d{1,2}|[A-Z](?=\.\d))((?:\.\d{1,2})*)\.?\s")


class _Style(NamedTuple):
    """A higher heading sorts first."""

    size_rank: int
    is_regular: bool
    has_lower_case: bool


def outline_document(pages: Sequence[PageResult]) -> None:
    """Changes the pages in place."""
    with_headings = [page for page in pages if any(block.font for block in page.blocks)]
    _mark_repeated(pages)
    _set_levels(pages)
    for page in with_headings:
        page.markdown = join_blocks(page.blocks)


def _mark_repeated(pages: Sequence[PageResult]) -> None:
    places: dict[tuple[BlockType, str], list[tuple[float, int, BlockResult]]] = defaultdict(list)
    for page in pages:
        for block in page.blocks if page.height else []:
            top, bottom = (edge / (page.height or 1) for edge in block.box[1::2])
            is_text = block.font or block.type in _RUNNING_TYPES
            if is_text and (bottom < MARGIN_SHARE or top > 1 - MARGIN_SHARE):
                # A page's number changes, but so does a chapter's, and an invoice's total.
                text = block.text if block.font else _WHOLE_NUMBER.sub("0", block.text)
                kind = BlockType.HEADER if bottom < MARGIN_SHARE else BlockType.FOOTER
                places[kind, text].append((top, page.number, block))
    for (kind, _), found in places.items():
        usual = sorted(top for top, _, _ in found)[len(found) // 2]
        level = [(number, block) for top, number, block in found if abs(top - usual) < PLACE_SHARE]
        if len({number for number, _ in level}) >= max(2, REPEAT_SHARE_MIN * len(pages)):
            # The first of a repeated heading still heads what follows.
            for _, block in level[1:] if level[0][1].font else level:
                if block.font:
                    block.markdown = escape(" ".join(block.text.split()))
                block.type, block.level, block.font = kind, None, None


def _set_levels(pages: Sequence[PageResult]) -> None:
    found = [(page, block, block.font) for page in pages for block in page.blocks if block.font]
    if not found:
        return
    is_scan = 2 * sum(page.source == "ocr" for page, _, _ in found) > len(found)
    ranks = _rank_sizes({font.size for _, _, font in found}, is_scan)
    styles = [_Style(ranks[font.size], not font.bold, not b.text.isupper()) for _, b, font in found]
    depths = _depths([block.text for _, block, _ in found])
    keys = _sort_keys(styles, depths)
    levels = {key: level for level, key in enumerate(sorted(set(keys)), 1)}
    for (_, block, _), key in zip(found, keys, strict=True):
        block.level = min(levels[key], LEVEL_MAX)
        block.markdown = with_level(block.markdown, block.level)
    page, first, _ = found[0]
    is_highest = first.level == 1 and keys.count(keys[0]) == 1
    if is_highest and page.number == 1 and not depths[0]:
        first.type = BlockType.TITLE


def _rank_sizes(sizes: set[float], is_scan: bool) -> dict[float, int]:
    ratio = SCANNED_SIZE_RATIO_MIN if is_scan else SIZE_RATIO_MIN
    ranks, rank, largest = {}, 0, max(sizes)
    for size in sorted(sizes, reverse=True):
        if size * ratio < largest:
            rank, largest = rank + 1, size
        ranks[size] = rank
    return ranks


def _depths(headings: Sequence[str]) -> list[int]:
    """2 for "3.1 Methods" and for "B. Data" under "II. Methods", and 0 where there is no number."""
    has_roman = any(heading.startswith("II. ") for heading in headings)
    depths, letter = [], ""
    for heading in headings:
        if found := _SECTION_NUMBER.match(heading):
            depths.append(found[1].count(".") + 1)
        elif has_roman and (found := _LETTERS.match(heading)):
            is_roman = set(found[1]) <= set("IVX") and (letter, found[1]) != ("H", "I")
            depths.append(1 if is_roman else 2)
            letter = found[1]
        else:
            depths.append(0)
    return depths


def _sort_keys(styles: Sequence[_Style], depths: Sequence[int]) -> list[tuple[_Style, int]]:
    """Sections of one depth share a level, below that of the sections that hold them."""
    counts: dict[int, Counter[_Style]] = defaultdict(Counter)
    for style, depth in zip(styles, depths, strict=True):
        if depth:
            counts[depth][style] += 1
    of_depth: dict[int, tuple[_Style, int]] = {}
    of_style: dict[_Style, tuple[_Style, int]] = {}
    for depth in sorted(counts):
        usual = counts[depth].most_common(1)[0][0]
        of_depth[depth] = max([usual, *(style for style, _ in of_depth.values())]), depth
        of_style.setdefault(usual, of_depth[depth])
    return [
        of_depth.get(depth) or of_style.get(style, (style, 0))
        for style, depth in zip(styles, depths, strict=True)
    ]
