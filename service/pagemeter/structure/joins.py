"""Finds the paragraphs, lists and tables that go on in the next column or on the next page.

Each block is compared with the one before it in the running text, which leaves out whatever a
reader steps over: margins, footnotes, floats, and what a form repeats on each of its pages.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Final

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Join, Recurrence, Role, Roles
from pagemeter.structure.fragments import Fragment
from pagemeter.structure.running_headers import MARGINAL_TYPES, PLACE_SHARE
from pagemeter.structure.table_joins import JoinedTable, is_brought_forward
from pagemeter.structure.text_joins import (
    HEIGHT_RATIO_MAX,
    Gap,
    has_same_font,
    is_break,
    list_goes_on,
    paragraph_goes_on,
    sentence_goes_on,
)

# How far back a block's earlier part is looked for.
BLOCKS_BETWEEN_MAX: Final = 24
# How many of those may be text that it does not go on from.
CANDIDATES_MAX: Final = 4
# How many open items a part of a list hands on, so that a long list's markers do not pile up.
MARKERS_MAX: Final = 8
# A paragraph with more lines is running text, even if one of them says "continued".
NOTE_LINES_MAX: Final = 2
# As shares of the page's height. The text reaches at least this low on a page that is full,
# and a block that was broken off leaves no more room below it than this and its next row.
FULL_PAGE_SHARE_MIN: Final = 0.75
ROOM_SHARE_MAX: Final = 0.06
# What a form repeats on each page lies within these shares of its top and of its bottom.
# A letterhead reaches below the envelope's window.
TEMPLATE_TOP_SHARE_MAX: Final = 0.5
TEMPLATE_BOTTOM_SHARE_MAX: Final = 0.35

_NOTES: Final = MARGINAL_TYPES | {BlockType.FOOTNOTE}
_FLOATS: Final = frozenset((BlockType.FIGURE, BlockType.CAPTION, BlockType.TABLE))
_PROSE: Final = BlockType.PARAGRAPH, BlockType.LIST
# The layout sees one page, and may take a paragraph's last line, alone at the top, for these.
_STRAY_LINES: Final = BlockType.HEADING, BlockType.CAPTION, BlockType.HEADER
_FIGURE_CAPTION: Final = re.compile(r"(?i)fig|abb|chart|photo|[图図]")


def find_joins(pages: Mapping[int, Sequence[Fragment]], marginal: Roles) -> Roles:
    """`pages` has those that were read, by number. `marginal` has the running headers."""
    retyped = {
        number: [f._replace(type=marginal[f.id].type) if f.id in marginal else f for f in page]
        for number, page in pages.items()
    }
    joiner = _Joiner(retyped, marginal)
    # Along a run of consecutive pages, a page's number less its index stays the same.
    for _, run in groupby(enumerate(retyped), lambda each: each[1] - each[0]):
        joiner.join([fragment for _, number in run for fragment in retyped[number]])
    return joiner.roles


class _Joiner:
    def __init__(self, pages: Mapping[int, Sequence[Fragment]], marginal: Roles) -> None:
        self.roles: Roles = {}
        self._pages, self._marginal = pages, marginal
        self._template = {f.id: role for number in pages for f, role in _template(pages, number)}
        self._bottoms = defaultdict[int, float](float)
        """How low the running text reaches, by the height of its pages."""
        for fragment in (f for page in pages.values() for f in page if f.type not in _NOTES):
            height, bottom = fragment.page_height, fragment.box.bottom
            self._bottoms[height] = max(self._bottoms[height], bottom, FULL_PAGE_SHARE_MIN * height)
        self._markers: dict[str, Sequence[str]] = {}
        """For each part of a list, the markers of the items that are open at its end."""

    def join(self, run: Sequence[Fragment]) -> None:
        """Its pages are consecutive."""
        tables: dict[str, JoinedTable] = {}
        for index, later in enumerate(run):
            before = run[max(0, index - BLOCKS_BETWEEN_MAX) : index]
            if later.table and later.type is BlockType.TABLE:
                joined = self._join_table(before, later, tables)
                tables[later.id] = joined or JoinedTable(later.id, later.table)
            elif later.text and later.type in _PROSE:
                self._markers[later.id] = later.text.markers[1:]
                if not self._is_aside(later):
                    self._join_text(before, later)
            elif later.text and later.type in _STRAY_LINES and not self._is_running(later):
                self._join_text(before, later)
        for table in dict.fromkeys(tables.values()):
            self.roles |= {id: Role(BlockType.TABLE, join=j) for id, j in table.joins().items()}

    def _join_table(
        self, before: Sequence[Fragment], later: Fragment, tables: Mapping[str, JoinedTable]
    ) -> JoinedTable | None:
        found = (i for i in reversed(range(len(before))) if self._is_own_table(before[i]))
        if (index := next(found, None)) is None or later.id in self._template:
            return None
        earlier, between = before[index], before[index + 1 :]
        assert earlier.table
        assert later.table
        if not is_break(earlier, later) or later.page_number > earlier.page_number + 1:
            return None
        if earlier.digest == later.digest:  # A second copy of the page
            return None
        is_announced = any(f.says_continued and f.type not in _NOTES for f in between)
        is_announced |= is_brought_forward(earlier.table, later.table)
        if not all(self._may_interrupt_table(earlier, each, is_announced) for each in between):
            return None
        is_cut_off = self._reaches_bottom(earlier, later.table.first_row_height, between)
        if not is_announced and (earlier.table.ends_with_total or not is_cut_off):
            return None
        table, is_scanned = tables[earlier.id], earlier.is_scanned or later.is_scanned
        if not table.extend(
            later.id, later.table, is_scanned=is_scanned, is_announced=is_announced
        ):
            return None
        self._set_aside(between)
        return table

    def _is_own_table(self, fragment: Fragment) -> bool:
        is_table = fragment.type is BlockType.TABLE and fragment.table is not None
        return is_table and fragment.id not in self._template

    def _may_interrupt_table(self, part: Fragment, fragment: Fragment, is_announced: bool) -> bool:
        """A title that is no repeat starts another table, unless a note says that it does not."""
        if self._is_aside(fragment) or fragment.says_continued or fragment.type is BlockType.FIGURE:
            return True
        if not fragment.text:
            return False
        if fragment.type is BlockType.CAPTION and _FIGURE_CAPTION.match(fragment.text.first.text):
            return True
        assert part.table
        is_below = fragment.type is BlockType.PARAGRAPH and fragment.page_number == part.page_number
        if is_below and HEIGHT_RATIO_MAX * fragment.text.line_height < part.table.line_height:
            return True  # Small print, such as a bank's terms
        return is_announced and fragment.text.line_count <= NOTE_LINES_MAX

    def _is_aside(self, fragment: Fragment) -> bool:
        if fragment.type in _NOTES or fragment.is_turned or fragment.id in self._template:
            return True
        lines = fragment.text.line_count if fragment.text and fragment.type in _PROSE else 0
        return fragment.says_continued and lines <= NOTE_LINES_MAX

    def _is_running(self, fragment: Fragment) -> bool:
        role = self._marginal.get(fragment.id)
        return bool(role and role.recurrence is not Recurrence.ONCE)

    def _join_text(self, before: Sequence[Fragment], later: Fragment) -> None:
        for index in islice(self._predecessors(before), CANDIDATES_MAX):
            earlier, between = before[index], before[index + 1 :]
            if earlier.id not in self._markers:
                return
            role = self.roles.get(earlier.id) or Role(earlier.type, join=Join())
            if role.join and not role.join.is_continued and self._goes_on(earlier, later, between):
                role.join.is_continued, self.roles[earlier.id] = True, role
                kind = later.type if later.type in _PROSE else BlockType.PARAGRAPH
                self.roles[later.id] = Role(kind, join=Join(earlier.id))
                # The outer items stay open in a part that has only inner ones, or none.
                outer = self._markers[earlier.id][-MARKERS_MAX:]
                self._markers[later.id] = [*outer, *self._markers.get(later.id, ())]
                self._set_aside(between)
                return

    def _predecessors(self, before: Sequence[Fragment]) -> Iterator[int]:
        for index in reversed(range(len(before))):
            fragment = before[index]
            is_text = fragment.type not in _FLOATS and not self._is_aside(fragment)
            if is_text or (fragment.type not in _PROSE and fragment.id in self._markers):
                yield index

    def _goes_on(self, earlier: Fragment, later: Fragment, between: Sequence[Fragment]) -> bool:
        assert later.text
        inserts = [each for each in between if not self._is_aside(each)]
        is_cut_off = is_break(earlier, later) and self._reaches_bottom(
            earlier, 3 * later.text.line_height, between
        )
        # The layout may take a note, or a float's own text, for a paragraph.
        prose = [each for each in inserts if each.type in _PROSE and has_same_font(each, later)]
        if later.type is BlockType.LIST:
            markers = self._markers[earlier.id]
            return not prose and list_goes_on(earlier, later, markers, bool(inserts), is_cut_off)
        gap = Gap(
            self._pages[earlier.page_number],
            self._pages[later.page_number],
            is_cut_off,
            bool(inserts),
        )
        if prose or later.type is not BlockType.PARAGRAPH:
            return sentence_goes_on(earlier, later, gap)
        return paragraph_goes_on(earlier, later, gap)

    def _reaches_bottom(
        self, fragment: Fragment, next_height: float, between: Sequence[Fragment]
    ) -> bool:
        """Whether its column had no room for what comes next."""
        box = fragment.box
        below = (
            other.box.top
            for other in between
            if other.page_number == fragment.page_number
            and other.box.top > box.y
            and other.box.shared_width(box) > 0
            and other.type not in (BlockType.STAMP, BlockType.LINE_NUMBERS)
        )
        floor = min([self._bottoms[fragment.page_height], *below])
        return floor - box.bottom < next_height + ROOM_SHARE_MAX * fragment.page_height

    def _set_aside(self, between: Sequence[Fragment]) -> None:
        """What a joined block runs across is no heading, and need not be written again."""
        for each in between:
            if not each.text or each.id in self._marginal or each.id in self.roles:
                continue
            if role := self._template.get(each.id):
                self.roles[each.id] = role
            elif each.says_continued and each.type is BlockType.HEADING:
                self.roles[each.id] = Role(BlockType.CAPTION)


def _template(
    pages: Mapping[int, Sequence[Fragment]], number: int
) -> Iterator[tuple[Fragment, Role | None]]:
    """The blocks at a page's ends that the pages beside it have too, such as an account's name.

    Only a repeat has a role. The first may be a table's notes, which a chunk must hold.
    """
    page = [each for each in pages[number] if each.type not in _NOTES]
    previous, following = ({f.digest: f for f in pages.get(number + d, ())} for d in (-1, 1))

    def is_in_place(fragment: Fragment, other: Fragment | None) -> bool:
        distance = abs(other.box.top - fragment.box.top) if other else fragment.page_height
        return distance < PLACE_SHARE * fragment.page_height

    for each in page:
        is_at_top = each.box.bottom < TEMPLATE_TOP_SHARE_MAX * each.page_height
        if not is_at_top and each.box.top < (1 - TEMPLATE_BOTTOM_SHARE_MAX) * each.page_height:
            continue
        side = BlockType.HEADER if is_at_top else BlockType.FOOTER
        is_title = is_at_top and each.type in (BlockType.HEADING, BlockType.CAPTION)
        if is_in_place(each, previous.get(each.digest)) or (is_at_top and each.digest in previous):
            yield each, Role(side, recurrence=Recurrence.REPEAT)
        elif not is_title and is_in_place(each, following.get(each.digest)):
            yield each, None
