"""Gives each heading its level, by its font and its numbering, and finds the title.

Only our own engine gives a heading's font, so a remote provider's headings stay as they are.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Font, Page, Role

# Headings whose sizes differ by less are of one size. A scan's sizes are estimates.
SIZE_RATIO_MIN: Final = 1.06
SCANNED_SIZE_RATIO_MIN: Final = 1.2
LEVEL_MAX: Final = 6

_LETTERS: Final = re.compile(r"([A-Z]|[IVX]{2,5})\. ")
_SECTION_NUMBER: Final = re.compile(r"(?:\d{1,2}|[A-Z](?=\.\d))((?:\.\d{1,2})*)\.?\s")


class Heading(NamedTuple):
    block_id: str
    page_number: int
    text: str
    font: Font
    is_scanned: bool


class _Style(NamedTuple):
    """A higher heading sorts first."""

    size_rank: int
    is_regular: bool
    has_lower_case: bool


def headings(page: Page) -> Iterator[Heading]:
    for block in page.blocks:
        if block.font:
            yield Heading(block.id, page.number, block.text, block.font, page.source == "ocr")


def find_outline(found: Sequence[Heading]) -> dict[str, Role]:
    if not found:
        return {}
    is_scan = 2 * sum(heading.is_scanned for heading in found) > len(found)
    ranks = _rank_sizes({heading.font.size for heading in found}, is_scan)
    styles = [_Style(ranks[h.font.size], not h.font.is_bold, not h.text.isupper()) for h in found]
    depths = _depths([heading.text for heading in found])
    keys = _sort_keys(styles, depths)
    levels = {key: min(level, LEVEL_MAX) for level, key in enumerate(sorted(set(keys)), 1)}
    roles = {
        heading.block_id: Role(BlockType.HEADING, levels[key])
        for heading, key in zip(found, keys, strict=True)
    }
    is_highest = levels[keys[0]] == 1 and keys.count(keys[0]) == 1
    if is_highest and found[0].page_number == 1 and not depths[0]:
        roles[found[0].block_id] = Role(BlockType.TITLE, 1)
    return roles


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
