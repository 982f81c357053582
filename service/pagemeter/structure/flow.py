"""Turns pages into the running text of one document, in which what was joined is whole."""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import Final, NamedTuple

from msgspec.structs import replace

from pagemeter.datamodel.page import HYPHENS, BlockType
from pagemeter.datamodel.tree import Block, Cell, Passage, Recurrence, Span, page_number_of
from pagemeter.export.markdown import BlockWriter
from pagemeter.structure.hyphens import LineBreak, Spelling
from pagemeter.structure.numbering import is_next_marker, open_markers

# Past this much waiting text and images, a join is given up, so that memory stays flat.
HELD_CHARACTERS_MAX: Final = 2_000_000
# A line, a cell or a word takes about as much memory as this many characters.
CHARACTERS_PER_NODE: Final = 100

# Marks where one part's text ends while it is written. No stored text has a lone surrogate.
_SEAM: Final = "\ud800"


class Segment(NamedTuple):
    """The Markdown that comes from one block."""

    block_id: str
    markdown: str

    @property
    def page_number(self) -> int:
        return page_number_of(self.block_id)


class Text(NamedTuple):
    """Any whole block but a table."""

    block: Block
    """Its first part."""
    segments: list[Segment]
    """Together, with nothing between them, they are its Markdown."""


class Rows(NamedTuple):
    """A table, or a part of one. A long table is never held whole."""

    block: Block
    """It has all the table's columns. Only the first part has the header."""
    is_first: bool
    is_last: bool


class Flow:
    """What interrupts a joined block, such as a footnote or a figure, waits until it has ended."""

    def __init__(self) -> None:
        self._writer = BlockWriter()
        self._parts: list[Block] = []
        """Those of an open paragraph or list, or the latest of an open table."""
        self._waiting: list[Block] = []
        self._held_characters = 0

    def add(self, blocks: Sequence[Block]) -> Iterator[Text | Rows]:
        for block in blocks:
            if block.recurrence is not Recurrence.REPEAT:
                yield from self._add(block)

    def _add(self, block: Block) -> Iterator[Text | Rows]:
        join, parts = block.join, self._parts
        if parts and not (join and join.continues == parts[-1].id):
            self._waiting.append(block)
            self._held_characters += _size(block)
            return
        if not block.cells:
            parts.append(block)
            self._held_characters += _size(block) if join else 0
        is_last = not (join and join.is_continued) or self._held_characters > HELD_CHARACTERS_MAX
        if block.cells:
            self._writer.end_list()
            self._parts = [replace(block, cells=[], lines=[])]
            yield Rows(_in_joined_grid(block, is_first=not parts), not parts, is_last)
        elif is_last:
            markdowns = self._writer.write(_merge(parts)).split(_SEAM)
            yield Text(parts[0], list(map(Segment, (part.id for part in parts), markdowns)))
        if is_last:
            waiting, self._parts, self._waiting, self._held_characters = self._waiting, [], [], 0
            yield from self.add(waiting)


def _size(block: Block) -> int:
    nodes = 1 + len(block.lines) + len(block.cells) + len(block.words)
    return len(block.text) + len(block.image or "") + CHARACTERS_PER_NODE * nodes


def _in_joined_grid(table: Block, *, is_first: bool) -> Block:
    if not (join := table.join):
        return table
    dropped, cells = 0 if is_first else join.header_rows, []
    for cell in (cell for cell in table.cells if cell.row >= dropped):
        start, end = join.columns[cell.column], join.columns[cell.column + cell.column_span - 1]
        cells.append(
            replace(cell, row=cell.row - dropped, column=start, column_span=end + 1 - start)
        )
    covered = {
        place
        for c in cells
        for place in product(
            range(c.row, c.row + c.row_span), range(c.column, c.column + c.column_span)
        )
    }
    rows = range(max(cell.row + cell.row_span for cell in table.cells) - dropped)
    places = product(rows, range(join.column_count))
    cells += [Cell(*place, 1, 1, "", table.box) for place in places if place not in covered]
    cells.sort(key=lambda cell: (cell.row, cell.column))
    return replace(table, cells=cells, header_rows=join.header_rows if is_first else 0)


def _merge(parts: Sequence[Block]) -> Block:
    """One block, with a seam where the text of each part but the last ends."""
    if len(parts) == 1:
        return parts[0]
    spelling = Spelling(_text(passage) for part in parts for passage in part.passages)
    passages = [replace(passage, spans=list(passage.spans)) for passage in parts[0].passages]
    open_items = open_markers(passages)
    for part in parts[1:]:
        added = [replace(passage, spans=list(passage.spans)) for passage in part.passages]
        if part.type is BlockType.LIST:
            passages[-1].spans.append(Span(f" {_SEAM}"))
            added = _nest(added, open_items)
            open_items = open_markers(added, open_items)
        else:
            _run_on(passages[-1].spans, added.pop(0).spans, spelling)
        passages += added
    return replace(parts[0], passages=passages)


def _text(passage: Passage) -> str:
    return "".join(span.text for span in passage.spans)


def _run_on(spans: list[Span], following: Sequence[Span], spelling: Spelling) -> None:
    """A word that the break cut is whole, and belongs to the part in which it starts."""
    first, above = following[0], spans[-1].text.removesuffix(_SEAM) or " "
    word, space, rest = first.text.partition(" ")
    line_break = spelling.line_break(above, word or " ")
    if line_break is LineBreak.SOFT_HYPHEN:
        spans[-1] = replace(spans[-1], text=above[:-1])
    if line_break is LineBreak.SPACE:
        added = [Span(f" {_SEAM}"), first]
    elif above[-1] not in HYPHENS:
        added = [Span(_SEAM), first]
    else:
        added = [replace(first, text=word), Span(space + _SEAM), replace(first, text=rest)]
    spans += [span for span in chain(added, following[1:]) if span.text]


def _nest(passages: Sequence[Passage], open_items: Sequence[str]) -> list[Passage]:
    """A page counts depth from its own first item, which may be an inner one of the whole list."""
    nested, markers, base = list[Passage](), list(open_items), 0
    for passage in passages:
        if (marker := passage.marker) is not None:
            if passage.indent == 0:
                peers = (d for d, each in enumerate(markers) if is_next_marker(each, marker))
                base = max(peers, default=base if nested else len(markers))
            passage = replace(passage, indent=base + passage.indent)
            markers[passage.indent :] = [marker]
        nested.append(passage)
    return nested
