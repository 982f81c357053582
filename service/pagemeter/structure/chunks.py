"""Packs a result into chunks for retrieval, a page at a time.

A heading starts a chunk. A block that fits in one is never cut, and a longer one is cut between
its rows, items or sentences.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Final, NamedTuple

from msgspec.structs import replace

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.responses import Chunk
from pagemeter.datamodel.tree import Block, Page, Recurrence, page_number_of, plain_text
from pagemeter.export.markdown import pipe_cells, pipe_header, pipe_row
from pagemeter.structure.flow import Flow, Rows, Segment, Text
from pagemeter.structure.given_markdown import is_in_result, parsed_blocks, pipe_table_cells
from pagemeter.structure.splitting import split
from pagemeter.structure.tokens import CHARACTERS_PER_TOKEN_MAX, count_tokens

# A heading is copied into each chunk below it, and a remote provider's may be of any length.
HEADING_CHARACTERS_MAX: Final = 300
# With less room than this for its text, a piece is not worth the syntax around it.
PIECE_TOKENS_MIN: Final = 8


class _Entry(NamedTuple):
    """Lines of a chunk. The tokenizer starts afresh at a line, so their counts add up."""

    text: str
    block_ids: Sequence[str]
    separator: str = "\n\n"
    """What stands between it and the entry before."""
    is_lead: bool = False
    """It introduces what follows, as a heading or a caption does, and is kept with that."""


class ChunkWriter:
    """It is called on each of the `page_count` pages in order, and gives the chunks that ended."""

    def __init__(self, page_count: int, tokens_max: int) -> None:
        self._flow, self._pages_left, self._tokens_max = Flow(), page_count, tokens_max
        self._last_page = 0
        self._ended: list[Chunk] = []
        self._path: list[tuple[int, str]] = []
        """The level and the text of each heading that is open."""
        self._entries: list[_Entry] = []
        self._settled_tokens = 0
        """Of the chunk, up to the start of its last entry."""
        self._header: _Entry | None = None
        """The open table's, unless it is too long to repeat."""

    def as_json(self, page: Page) -> bytes:
        return ",".join(chunk.model_dump_json() for chunk in self.add(page)).encode()

    def add(self, page: Page) -> list[Chunk]:
        if page.number > self._last_page + 1:  # Other sections may have begun in the gap.
            self._end_chunk()
            self._path = []
        self._last_page, self._pages_left = page.number, self._pages_left - 1
        blocks = [replace(block, image=None) for block in parsed_blocks(page) if _is_content(block)]
        for item in self._flow.add(blocks):
            if isinstance(item, Rows):
                self._add_rows(item)
            else:
                self._add_block(item)
        if not self._pages_left:
            self._end_chunk()
        ended, self._ended = self._ended, []
        return ended

    def _add_block(self, text: Text) -> None:
        block, markdown = text.block, text.segments[0].markdown
        if block.level:
            self._open_section(block)
        if block.type is BlockType.TABLE and block.given_markdown:
            self._add_table(block.id, pipe_table_cells(markdown), 1)
        else:
            self._add_text(text.segments, block)

    def _open_section(self, heading: Block) -> None:
        level = heading.level or 1
        is_subsection = bool(self._path) and self._path[-1][0] < level
        if not (is_subsection and all(entry.is_lead for entry in self._entries)):
            self._end_chunk()
        title = " ".join(plain_text(passage.spans) for passage in heading.passages)
        self._path = [each for each in self._path if each[0] < level]
        self._path.append((level, title[:HEADING_CHARACTERS_MAX]))

    def _add_text(self, segments: Sequence[Segment], block: Block | None = None) -> None:
        ids = [segment.block_id for segment in segments]
        texts = [segment.markdown for segment in segments]
        markdown = "".join(texts)
        is_lead = bool(block and (block.level or block.type is BlockType.CAPTION))
        if not markdown.strip() or self._place(_Entry(_trim(markdown), ids, is_lead=is_lead)):
            return
        around = "", ""
        if block and block.type is BlockType.CODE:
            markdown, around = self._unfenced(markdown)
        self._end_chunk(keeps_leads=True)
        if self._room() < PIECE_TOKENS_MIN + count_tokens("".join(around)):
            self._end_chunk()
        ends = list(accumulate(map(len, texts)))
        for piece in split(markdown, self._room(), self._tokens_max, around):
            own = ids[bisect_right(ends, piece.start) : bisect_left(ends, piece.stop) + 1]
            self._append(_Entry(_trim(piece.markdown), own))

    def _unfenced(self, code: str) -> tuple[str, tuple[str, str]]:
        """A listing's lines, and the fences that each of its pieces gets if there is room."""
        opening, *lines = code.split("\n")
        is_closed = len(lines) > 1 and lines[-1] == opening
        if is_closed and self._has_room_within(f"{opening}\n\n{opening}"):
            return "\n".join(lines[:-1]), (f"{opening}\n", f"\n{opening}")
        return code, ("", "")

    def _add_rows(self, rows: Rows) -> None:
        table = rows.block
        if rows.is_first:
            self._add_table(table.id, pipe_cells(table.cells), table.header_rows, rows.is_last)
        elif table.cells:
            for row in pipe_cells(table.cells):
                self._add_row(table.id, row)

    def _add_table(
        self, id: str, rows: Sequence[Sequence[str]], header_rows: int, is_whole: bool = True
    ) -> None:
        header, body = pipe_header(rows[:header_rows], len(rows[0])), rows[header_rows:]
        if is_whole and self._place(_Entry("\n".join([header, *map(pipe_row, body)]), [id])):
            return
        self._end_chunk(keeps_leads=True)
        self._header = _Entry(header, [id], is_lead=True)
        if not self._has_room_within(header):
            self._header = None
            self._add_text([Segment(id, "\n".join(map(pipe_row, rows[:header_rows])))])
        elif not self._fits(self._header):
            self._end_chunk()
        if self._header:
            self._append(self._header)
        for row in body:
            self._add_row(id, row)

    def _add_row(self, id: str, cells: Sequence[str]) -> None:
        row, header = _Entry(pipe_row(cells), [id], "\n"), self._header
        room = self._tokens_max - (count_tokens(f"{header.text}\n") if header else 0)
        if self._count(row.text) <= room:
            if header:
                self._append_under(header, row)
            else:
                self._append(row)
        elif header and room - self._count(pipe_row([""] * len(cells))) >= PIECE_TOKENS_MIN:
            for text in _split_row(cells, room):
                self._append_under(header, row._replace(text=text))
        else:
            self._add_text([Segment(id, row.text)])
            self._end_chunk()

    def _append_under(self, header: _Entry, row: _Entry) -> None:
        """A chunk that has only the header so far hands it on, and keeps what led up to it."""
        if not self._entries or not self._fits(row):
            if self._entries and self._entries[-1] == header:
                self._entries.pop()
            self._end_chunk()
            self._append(header._replace(block_ids=()))
        self._append(row)

    def _place(self, entry: _Entry) -> bool:
        """Adds it whole, to this chunk or to the next, if it fits in one."""
        if not self._fits(entry):
            if self._count(entry.text) > self._tokens_max:
                return False
            self._end_chunk(keeps_leads=True)
            if not self._fits(entry):  # It is cut, rather than parted from its heading.
                return False
        self._append(entry)
        return True

    def _append(self, entry: _Entry) -> None:
        if self._entries and not self._fits(entry):
            self._end_chunk()
        self._settled_tokens = self._tokens_max - self._room(entry.separator)
        self._entries.append(entry)

    def _end_chunk(self, *, keeps_leads: bool = False) -> None:
        entries, leads = self._entries, list[_Entry]()
        while keeps_leads and entries and entries[-1].is_lead:
            leads.insert(0, entries.pop())
        if entries:
            text = entries[0].text + "".join(each.separator + each.text for each in entries[1:])
            ids = list(dict.fromkeys(id for entry in entries for id in entry.block_ids))
            chunk = Chunk(
                text=text,
                headings=[title for _, title in self._path],
                pages=sorted(set(map(page_number_of, ids))),
                block_ids=list(filter(is_in_result, ids)),
                tokens=count_tokens(text),
            )
            self._ended.append(chunk)
        self._entries, self._settled_tokens = [], 0
        for lead in leads:
            self._append(lead)

    def _fits(self, entry: _Entry) -> bool:
        return self._count(entry.text) <= self._room(entry.separator)

    def _room(self, separator: str = "\n\n") -> int:
        last = count_tokens(self._entries[-1].text + separator) if self._entries else 0
        return self._tokens_max - self._settled_tokens - last

    def _has_room_within(self, syntax: str) -> bool:
        """Whether it leaves a quarter of a chunk for the text that it is repeated around."""
        room = self._tokens_max - self._count(f"{syntax}\n")
        return room >= max(PIECE_TOKENS_MIN, self._tokens_max / 4)

    def _count(self, text: str) -> int:
        """A text that is far too long is not counted."""
        is_too_long = len(text) > CHARACTERS_PER_TOKEN_MAX * self._tokens_max
        return self._tokens_max + 1 if is_too_long else count_tokens(text)


def _is_content(block: Block) -> bool:
    """A header that is on one page alone may hold what no other block does, such as an IBAN."""
    if block.type in (BlockType.HEADER, BlockType.FOOTER):
        return block.recurrence is Recurrence.ONCE
    return block.type is not BlockType.LINE_NUMBERS


def _trim(markdown: str) -> str:
    """It keeps the indentation of its first line."""
    blank = markdown[: len(markdown) - len(markdown.lstrip())]
    return markdown[max(blank.rfind("\n"), blank.rfind("\r")) + 1 :].rstrip()


def _split_row(cells: Sequence[str], tokens_max: int) -> Iterator[str]:
    """Several rows, in which each piece of a cell is still in its column."""
    row = [""] * len(cells)
    for column, cell in enumerate(cells):
        row[column] = cell = cell.strip()
        is_short = len(cell) <= CHARACTERS_PER_TOKEN_MAX * tokens_max
        if not cell or (is_short and count_tokens(pipe_row(row)) <= tokens_max):
            continue
        row[column] = ""
        if any(row):
            yield pipe_row(row)
        row = [""] * len(cells)
        around = "| " + " | " * column, " | " * (len(cells) - column - 1) + " |"
        *full, last = (piece.markdown for piece in split(cell, tokens_max, tokens_max, around))
        yield from full
        row[column] = last.removeprefix(around[0]).removesuffix(around[1])
    yield pipe_row(row)
