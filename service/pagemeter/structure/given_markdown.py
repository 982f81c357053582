"""Finds the headings and tables in Markdown that a remote provider or an earlier release wrote."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count, pairwise, product
from typing import Final

from lxml import etree, html
from markdown_it import MarkdownIt
from msgspec.structs import replace

from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Block, Cell, Page, Passage, Span, block_id

# A cell's span is the provider's word, and each place that it covers takes memory.
GRID_PLACES_MAX: Final = 100_000

_NO_BOX: Final = 0, 0, 0, 0
_NEWLINE: Final = re.compile(r"\r\n?|\n")
_BLOCK_PARSER: Final = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_INLINE_PARSER: Final = MarkdownIt("commonmark")
_CELL_EDGE: Final = re.compile(r"(?<!\\)\|")
_TYPES: Final = {
    "heading_open": BlockType.HEADING,
    "table_open": BlockType.TABLE,
    "fence": BlockType.CODE,
}


def page_as_block(page: Page) -> Block:
    """It stands for a page that has only Markdown. No block of the result has its id."""
    id = block_id(page.number, -1)
    return Block(id, BlockType.PARAGRAPH, _NO_BOX, given_markdown=page.given_markdown)


def is_in_result(id: str) -> bool:
    """False for the id that `page_as_block` gives."""
    return not id.endswith("-b0")


def parsed_blocks(page: Page) -> Iterator[Block]:
    """The page's blocks, with those that are only Markdown divided by its syntax."""
    if page.given_markdown is None:
        for block in page.blocks:
            yield from [block] if block.given_markdown is None or block.cells else _parse(block)
        return
    listed = defaultdict[str | None, deque[Block]](deque)
    for block in page.blocks:
        listed[block.given_markdown and block.given_markdown.strip()].append(block)
    for block in _parse(page_as_block(page)):
        yield from _parse(same.popleft()) if (same := listed[block.given_markdown]) else [block]


def pipe_table_cells(markdown: str) -> list[list[str]]:
    """The Markdown of each cell, row by row. The first row is the header."""
    header, _, *body = (line.strip() for line in markdown.split("\n"))
    rows = (_CELL_EDGE.split(line.removeprefix("|")) for line in (header, *body))
    return [[cell.strip() for cell in (row if row[-1] else row[:-1])] for row in rows]


def _parse(block: Block) -> Iterator[Block]:
    """Every line is in one of the parts, even one that a renderer would not show."""
    source = block.given_markdown or ""
    lines, tokens = _NEWLINE.split(source), _BLOCK_PARSER.parse(source)
    starts = {t.map[0]: i for i, t in enumerate(tokens) if t.level == 0 and t.map}
    ends = {token.map[1] for token in tokens if token.level == 0 and token.map}
    is_marginal = block.type in (BlockType.HEADER, BlockType.FOOTER)
    for start, stop in pairwise(sorted({0, *starts, *ends, len(lines)})):
        markdown = "\n".join(lines[start:stop]).strip("\n").rstrip()
        token = tokens[starts[start]] if start in starts and not is_marginal else None
        other = BlockType.PARAGRAPH if block.type in _TYPES.values() else block.type
        kind = _TYPES.get(token.type, other) if token else other
        part = replace(block, type=kind, level=None, given_markdown=markdown)
        if token and kind is BlockType.HEADING:
            title = _plain_text(tokens[starts[start] + 1].content)
            part.level, part.passages = int(token.tag[1:]), [Passage([Span(title)])]
        elif token and markdown.lstrip().startswith("<table"):
            part.cells, part.header_rows = _html_cells(markdown)
        if markdown:
            yield part


def _plain_text(markdown: str) -> str:
    children = _INLINE_PARSER.parseInline(markdown)[0].children or []
    return "".join(" " if child.type == "softbreak" else child.content for child in children)


def _html_cells(markdown: str) -> tuple[list[Cell], int]:
    """With the count of header rows. There are none unless the cells hold all of its text."""
    try:
        table = html.fragment_fromstring(markdown.replace("<br", " <br"))
    except (etree.LxmlError, ValueError):
        return [], 0
    cells, covered, header_rows = list[Cell](), set[tuple[int, int]](), 0
    for row, element in enumerate(table.iter("tr")):
        free = (column for column in count() if (row, column) not in covered)
        own = list(element.iterchildren("td", "th"))
        if row == header_rows and all(each.tag == "th" for each in own):
            header_rows += 1
        for each, column in zip(own, free, strict=False):
            height, width = (_span(each.get(name, "")) for name in ("rowspan", "colspan"))
            if (row + height) * (column + width) + len(covered) > GRID_PLACES_MAX:
                return [], 0
            covered.update(product(range(row, row + height), range(column, column + width)))
            text = " ".join(each.text_content().split())
            cells.append(Cell(row, column, height, width, text, _NO_BOX))
    in_cells = "".join(cell.text for cell in cells)
    is_whole = "".join(table.text_content().split()) == in_cells.replace(" ", "")
    is_plain = not table.xpath(".//del|.//s|.//sup|.//sub|.//a")
    return (cells, header_rows or 1) if is_whole and is_plain else ([], 0)


def _span(value: str) -> int:
    return max(int(value[:4]), 1) if value.isdecimal() else 1
