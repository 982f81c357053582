"""Gives each heading its level, and finds the title.

A heading goes under the nearest earlier one that outranks it, so no level is skipped. Bookmarks
decide that first, then tags, then numbers, and the style of the type last.

Only our own engine gives a heading's font, so a remote provider's headings stay as they are.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Final, NamedTuple

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Block, Font, Page, Role
from pagemeter.structure.numbering import Number, heading_numbers, readings

# Headings whose sizes differ by less are of one size. A scan's sizes are estimates.
SIZE_RATIO_MIN: Final = 1.06
SCANNED_SIZE_RATIO_MIN: Final = 1.2
LEVEL_MAX: Final = 6
# Levels below the sixth are all written as the sixth, so few need to be told apart.
OPEN_HEADINGS_MAX: Final = 12
# A numbered line that the layout took for text is no longer than this, if it is a heading.
NUMBERED_LINE_CHARACTERS_MAX: Final = 80
# Nor is it lower than this share of the headings of its series.
NUMBERED_LINE_HEIGHT_SHARE_MIN: Final = 0.8

# Sentences and entries in a table of contents end so.
_NOT_A_TITLE: Final = re.compile(r"[.,;:\d。\uff0c\uff1b\uff1a]$")


class Heading(NamedTuple):
    block_id: str
    page_number: int
    text: str
    font: Font | None
    """None for a numbered line, which is a heading only if a series of headings lacks it."""
    line_height: int
    is_scanned: bool
    bookmark_level: int | None
    tag_level: int | None


class _Style(NamedTuple):
    """A higher heading sorts first."""

    size_rank: int
    is_regular: bool
    has_lower_case: bool


@dataclass
class _Entry:
    page_number: int
    style: _Style
    number: Number | None
    bookmark_level: int | None
    tag_level: int | None
    has_next: bool = False
    """Its numbering goes on, so its section lasts until then."""
    is_display: bool = False
    """Its style is on no other page."""

    @property
    def scheme(self) -> str | None:
        return self.number and self.number.scheme

    @property
    def is_declared(self) -> bool:
        return self.bookmark_level is not None or self.tag_level is not None


def headings(page: Page) -> Iterator[Heading]:
    for block in page.blocks:
        if block.font or _is_numbered_line(block):
            _, top, _, bottom = block.lines[0].box if block.lines else block.box
            look = block.font, bottom - top, (block.source or page.source) != "text_layer"
            declared = block.bookmark_level, block.tag_level
            yield Heading(block.id, page.number, block.text, *look, *declared)


def _is_numbered_line(block: Block) -> bool:
    is_text = block.type in (BlockType.PARAGRAPH, BlockType.LIST, BlockType.CAPTION)
    if not (is_text and block.passages and len(block.lines) == 1):
        return False
    text = block.text
    is_short = len(text) <= NUMBERED_LINE_CHARACTERS_MAX
    return is_short and not _NOT_A_TITLE.search(text) and bool(readings(text))


def find_outline(candidates: Sequence[Heading]) -> dict[str, Role]:
    if not (found := _fill_series(candidates)):
        return {}
    entries = _entries(found)
    has_title = _is_title(entries[0], entries[1:])
    levels = _levels(entries[has_title:])
    roles = {
        heading.block_id: Role(BlockType.HEADING, min(level + has_title, LEVEL_MAX))
        for heading, level in zip(found[has_title:], levels, strict=True)
    }
    return roles | ({found[0].block_id: Role(BlockType.TITLE, 1)} if has_title else {})


def _fill_series(candidates: Sequence[Heading]) -> list[Heading]:
    """The headings, and the lines whose numbers are missing next to theirs, in their fonts."""
    found, numbers = list(candidates), heading_numbers([each.text for each in candidates])
    series = defaultdict[tuple[str, str], list[tuple[int, float]]](list)
    for place, number in enumerate(numbers):
        if number:
            series[number.scheme, number.prefix].append((place, number.value))
    for members in series.values():
        _fill_from_neighbours(found, members, 1)
        _fill_from_neighbours(found, members[::-1], -1)
    return [heading for heading in found if heading.font]


def _fill_from_neighbours(
    found: list[Heading], members: Sequence[tuple[int, float]], step: int
) -> None:
    """`members` are the places and the values of a series, in the direction of `step`."""
    ahead = deque(value for place, value in members if found[place].font)
    peer, expected = None, 0.0
    for place, value in members:
        line = found[place]
        if line.font:
            ahead.popleft()
        elif not peer or value != expected or (ahead and ahead[0] == value):
            continue
        elif line.line_height >= NUMBERED_LINE_HEIGHT_SHARE_MIN * peer.line_height:
            found[place] = line._replace(font=peer.font)
        else:
            continue
        peer, expected = found[place], value + step


def _entries(found: Sequence[Heading]) -> list[_Entry]:
    fonts = [heading.font for heading in found if heading.font]
    is_scan = 2 * sum(heading.is_scanned for heading in found) > len(found)
    ranks = _rank_sizes({font.size for font in fonts}, is_scan)
    numbers = heading_numbers([heading.text for heading in found])
    entries = [
        _Entry(
            heading.page_number,
            _Style(ranks[font.size], not font.is_bold, not heading.text.isupper()),
            number,
            heading.bookmark_level,
            heading.tag_level,
        )
        for heading, font, number in zip(found, fonts, numbers, strict=True)
    ]
    pages, latest = defaultdict(set), dict[str, _Entry]()
    for entry in entries:
        pages[entry.style].add(entry.page_number)
        if number := entry.number:
            if (previous := latest.get(number.scheme)) and previous.number:
                previous.has_next = number.value > previous.number.value
            latest[number.scheme] = entry
    for entry in entries:
        entry.is_display = len(pages[entry.style]) == 1 and not (entry.number or entry.is_declared)
    _infer_bookmark_levels(entries)
    return entries


def _rank_sizes(sizes: set[float], is_scan: bool) -> dict[float, int]:
    ratio = SCANNED_SIZE_RATIO_MIN if is_scan else SIZE_RATIO_MIN
    ranks, rank, largest = {}, 0, max(sizes)
    for size in sorted(sizes, reverse=True):
        if size * ratio < largest:
            rank, largest = rank + 1, size
        ranks[size] = rank
    return ranks


def _infer_bookmark_levels(entries: Sequence[_Entry]) -> None:
    """A heading with no bookmark has the level that most headings of its kind are given."""
    kinds = defaultdict[Hashable, list[_Entry]](list)
    for entry in entries:
        kinds[entry.tag_level, entry.style, entry.scheme].append(entry)
    for alike in kinds.values():
        levels = Counter(entry.bookmark_level for entry in alike if entry.bookmark_level)
        level, count = levels.most_common(1)[0] if levels else (None, 0)
        if 2 * count >= len(alike):
            for entry in alike:
                entry.bookmark_level = entry.bookmark_level or level


def _is_title(first: _Entry, others: Sequence[_Entry]) -> bool:
    if first.page_number != 1 or first.number:
        return False
    return all(
        first.style < other.style if (order := _declared_order(first, other)) is None else order < 0
        for other in others
    )


def _levels(entries: Sequence[_Entry]) -> Iterator[int]:
    path: list[_Entry] = []
    for entry in entries:
        # A cover's lines get smaller one by one, and none of them is the name of a section.
        cover = len(list(takewhile(lambda each: each.is_display, reversed(path))))
        if cover and path[-1].page_number < entry.page_number and (cover > 1 or entry.number):
            del path[-cover:]
        del path[min(_count_parents(path, entry), OPEN_HEADINGS_MAX) :]
        path.append(entry)
        yield len(path)


def _count_parents(path: Sequence[_Entry], entry: _Entry) -> int:
    """How many of the open headings stay open above this one."""
    start, stop = 0, len(path)
    for place, other in enumerate(path):
        declared = _declared_order(other, entry)
        # Bookmarks are sometimes one flat list, and then the numbers say more.
        if (order := declared or _decimal_order(other, entry) or declared) is None:
            continue
        if order >= 0:
            stop = place
            break
        start = place + 1
    if entry.is_declared:
        return next((p for p in range(start, stop) if not path[p].is_declared), stop)
    places = range(stop - 1, start - 1, -1)
    peers = [place for place in places if path[place].scheme == entry.scheme]
    for place in peers:
        if path[place].style == entry.style and (entry.number or not path[place].is_declared):
            return place
    if peers and entry.number and entry.number.value > 1:
        return peers[0]
    return next((place + 1 for place in places if _outranks(path[place], entry)), start)


def _declared_order(a: _Entry, b: _Entry) -> int | None:
    """Negative if the PDF declares `a` higher, 0 if it declares them peers."""
    for ours, theirs in ((a.bookmark_level, b.bookmark_level), (a.tag_level, b.tag_level)):
        if ours is not None and theirs is not None:
            return ours - theirs
    return None


def _decimal_order(a: _Entry, b: _Entry) -> int | None:
    """Negative if `a` is higher, as "3" is than "3.1". Equal depths may be those of two lists."""
    if a.number and b.number and a.number.depth and b.number.depth:
        return a.number.depth - b.number.depth or None
    return None


def _outranks(earlier: _Entry, later: _Entry) -> bool:
    if earlier.has_next and earlier.scheme != later.scheme:
        return True
    if earlier.style == later.style:
        return bool(earlier.number and later.number) and earlier.scheme != later.scheme
    return earlier.style < later.style
