"""Writes blocks as CommonMark, with GitHub's pipe tables, and HTML tables where cells span."""

import html
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Final, Literal

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Block, Cell, Page, Passage, Span
from pagemeter.export.escape import escape, write_spans

TableFormat = Literal["markdown", "html"]

_LINE_BREAK: Final = "  \n"
_NUMBER: Final = re.compile(r"([1-9][0-9]{0,2})([.)])")
# Markdown's own bullet stands for these. Other markers, such as "(a)" or a checkbox, stay text.
BULLETS: Final = frozenset("•◦▪▫‣\u2043·∙●○■◆♦►▶➢➤-\u2013—*")


def page_markdown(page: Page) -> str:
    if page.given_markdown is not None:
        return page.given_markdown
    return join_blocks(write_blocks(page))


def write_blocks(page: Page, table_format: TableFormat | None = None) -> list[str]:
    """The Markdown of each block."""
    return list(map(BlockWriter(table_format).write, page.blocks))


def join_blocks(markdowns: Iterable[str | None]) -> str:
    return "\n\n".join(filter(None, markdowns))


def write_table(table: Block, table_format: TableFormat | None = None) -> str:
    """By default, HTML only if cells span. A pipe table puts such a cell in its first place."""
    if table_format == "html" or (not table_format and has_spans(table.cells)):
        return "\n".join(["<table>", *html_rows(table.cells, table.header_rows), "</table>"])
    rows, count = pipe_cells(table.cells), table.header_rows
    return "\n".join([pipe_header(rows[:count], len(rows[0])), *map(pipe_row, rows[count:])])


def has_spans(cells: Iterable[Cell]) -> bool:
    return any(cell.row_span > 1 or cell.column_span > 1 for cell in cells)


class BlockWriter:
    """Writes blocks in order."""

    def __init__(self, table_format: TableFormat | None = None) -> None:
        self._table_format = table_format
        self._open_items: list[str] = []
        """The marker of the last item at each depth. A list runs on into an adjacent one."""

    def write(self, block: Block) -> str:
        if block.given_markdown is not None and not (block.cells and self._table_format):
            return block.given_markdown
        if block.type is BlockType.LIST:
            return self._list(block.passages)
        if block.passages or block.cells:
            self.end_list()
        if block.cells:
            return write_table(block, self._table_format)
        if block.latex:
            return _formula(block.latex, block.text)
        if block.type is BlockType.CODE:
            return _code(block.passages)
        if block.type in (BlockType.TITLE, BlockType.HEADING):
            text = write_spans(_spans(block.passages), is_inline=True)
            return "#" * (block.level or 1) + " " + re.sub(r"(?<!\S)(?=#+$)", r"\\", text)
        return write_spans(_spans(block.passages)).replace("\n", _LINE_BREAK)

    def end_list(self) -> None:
        self._open_items = []

    def _list(self, passages: Sequence[Passage]) -> str:
        items: list[list[Passage]] = []
        for passage in passages:
            if passage.marker is not None or not items:
                items.append([])
            items[-1].append(passage)
        return "\n".join(map(self._item, items))

    def _item(self, passages: Sequence[Passage]) -> str:
        printed, spans = passages[0].marker or "", _spans(passages)
        depth = min(passages[0].indent, len(self._open_items))
        above = self._open_items[depth] if depth < len(self._open_items) else None
        is_kept = bool(_NUMBER.fullmatch(printed)) and _keeps_number(printed, above)
        marker = printed if is_kept else "-"
        if is_kept or printed in BULLETS:
            spans = _without_prefix(spans, len(printed))
        self._open_items[depth:] = [marker]
        margin = " " * sum(len(outer) + 1 for outer in self._open_items[:depth])
        text = write_spans(spans).replace("\n", _LINE_BREAK + margin + " " * (len(marker) + 1))
        # Only a list that starts at 1 may interrupt the text of the item around it.
        needs_gap = depth > 0 and above is None and marker[:-1] not in ("", "1")
        return "\n" * needs_gap + f"{margin}{marker} {text}"


def _spans(passages: Sequence[Passage]) -> list[Span]:
    return [span for passage in passages for span in (Span("\n"), *passage.spans)][1:]


def _keeps_number(marker: str, above: str | None) -> bool:
    """A renderer counts on from a list's first number, whatever the later ones say."""
    return above is None or above[-1] != marker[-1] or int(above[:-1]) + 1 == int(marker[:-1])


def _without_prefix(spans: Sequence[Span], length: int) -> list[Span]:
    rest: list[Span] = []
    for span in spans:
        if kept := span.text if rest else span.text[length:].lstrip():
            rest.append(Span(kept, span.url, span.is_struck))
        length = max(0, length - len(span.text))
    return rest


def _formula(latex: str, text: str) -> str:
    """`text` has the formula's number. LaTeX ignores the spaces that keep it from being HTML or a
    link where math is not rendered."""
    if numbers := re.findall(r"\(([\w.]+)\)", text):
        latex += rf" \tag{{{', '.join(numbers)}}}"
    return "$$" + re.sub(r"<(?=\S)|\](?=[(\[])|\[(?=\^)", r"\g<0> ", latex) + "$$"


def _code(passages: Sequence[Passage]) -> str:
    code = "\n".join(" " * p.indent + "".join(span.text for span in p.spans) for p in passages)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"


def pipe_cells(cells: Sequence[Cell]) -> list[list[str]]:
    """The Markdown in each place of the grid."""
    width = max(cell.column + cell.column_span for cell in cells)
    rows = [[""] * width for _ in range(max(cell.row + cell.row_span for cell in cells))]
    for cell in cells:
        if cell.spans:
            text = write_spans(cell.spans, is_inline=True)
        else:
            text = escape(cell.text, is_inline=True)
        rows[cell.row][cell.column] = text.replace("|", r"\|")
    return rows


def pipe_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def pipe_header(rows: Sequence[Sequence[str]], width: int) -> str:
    """The syntax needs exactly one header row, so a table with none gets an empty one."""
    first, *others = rows or [[""] * width]
    return "\n".join(map(pipe_row, [first, ["---"] * width, *others]))


def html_rows(cells: Sequence[Cell], header_rows: int) -> list[str]:
    rows = {
        row: "".join(_html_cell(cell, "th" if row < header_rows else "td") for cell in run)
        for row, run in groupby(cells, lambda cell: cell.row)
    }
    count = max(cell.row + cell.row_span for cell in cells)
    return [f"<tr>{rows.get(row, '')}</tr>" for row in range(count)]


def _html_cell(cell: Cell, tag: str) -> str:
    spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
    attributes = "".join(f' {name}="{count}"' for name, count in spans.items() if count > 1)
    text = "".join(map(_html_span, cell.spans or [Span(cell.text)]))
    return f"<{tag}{attributes}>{text}</{tag}>"


def _html_span(span: Span) -> str:
    text = html.escape(span.text, quote=False)
    return f"<del>{text}</del>" if span.is_struck else text
