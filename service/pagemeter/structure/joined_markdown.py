"""Writes a result as one Markdown document, a page at a time."""

from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from pagemeter.datamodel.tree import Block, Page, page_number_of
from pagemeter.export.markdown import html_rows, join_blocks, pipe_cells, pipe_row, write_table
from pagemeter.structure.flow import Flow, Rows, Text
from pagemeter.structure.given_markdown import page_as_block


class MarkdownWriter:
    """It is called on each of the `page_count` pages in order. Its outputs need no separator."""

    def __init__(self, page_count: int, *, page_markers: bool = False) -> None:
        self._flow, self._pages_left, self._has_markers = Flow(), page_count, page_markers
        self._unmarked = deque[int]()
        self._has_begun = False

    def __call__(self, page: Page) -> bytes:
        self._pages_left -= 1
        if self._has_markers:
            self._unmarked.append(page.number)
        written = [
            text
            for item in self._flow.add(_blocks(page))
            for text in (self._text(item) if isinstance(item, Text) else self._rows(item))
        ]
        if not self._pages_left:
            written += [
                self._block(join_blocks(self._markers(page.number))),
                "\n" * self._has_begun,
            ]
        return "".join(written).encode()

    def _text(self, text: Text) -> Iterator[str]:
        """A marker within a block is put inline, since on a line of its own it would end it."""
        first, *others = text.segments
        image = text.block.image and f"![]({text.block.image})"
        lead = [*self._markers(first.page_number), image]
        parts = [first.markdown]
        for segment in others:
            markers = " ".join(self._markers(segment.page_number))
            if segment.markdown[:1] in ("", "\n"):
                parts[-1] = parts[-1] + markers if markers else parts[-1].removesuffix(" ")
            elif markers:
                parts.append(f"{markers} ")
            parts.append(segment.markdown)
        yield self._block(join_blocks([*lead, "".join(parts)]))

    def _rows(self, rows: Rows) -> Iterator[str]:
        table, join = rows.block, rows.block.join
        markers = self._markers(page_number_of(table.id)) if table.cells else []
        if not join:
            yield self._block(join_blocks([*markers, table.given_markdown or write_table(table)]))
        elif join.has_spans:
            lines = html_rows(table.cells, table.header_rows) if table.cells else []
            if rows.is_first:
                yield self._block(join_blocks([*markers, "<table>"]))
            lines = [*([] if rows.is_first else markers), *lines, *["</table>"] * rows.is_last]
            yield from (f"\n{line}" for line in lines)
        elif rows.is_first:
            yield self._block(join_blocks([*markers, write_table(table, "markdown")]))
        elif table.cells:
            cells = pipe_cells(table.cells)
            cells[0][0] = " ".join(filter(None, [*markers, cells[0][0]]))
            yield from (f"\n{pipe_row(row)}" for row in cells)

    def _markers(self, page_number: int) -> list[str]:
        """Those that are due before text of this page. Each page has one, even if it is blank."""
        markers = []
        while self._unmarked and self._unmarked[0] <= page_number:
            markers.append(f"<!-- page {self._unmarked.popleft()} -->")
        return markers

    def _block(self, markdown: str) -> str:
        if not markdown:
            return ""
        lead, self._has_begun = "\n\n" * self._has_begun, True
        return lead + markdown


def _blocks(page: Page) -> list[Block]:
    if page.given_markdown is None:
        return page.blocks
    images = (replace(block, given_markdown="") for block in page.blocks if block.image)
    return [page_as_block(page), *images]
