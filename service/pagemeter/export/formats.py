"""Renders the pages of the tree as JSON or plain text."""

from collections.abc import Callable, Iterable

from pydantic_core import to_json

from pagemeter.datamodel import tree
from pagemeter.datamodel.mistral import OcrPage
from pagemeter.datamodel.packing import PackedPage
from pagemeter.datamodel.responses import (
    BlockResult,
    CellResult,
    FontResult,
    LineResult,
    PageResult,
    WordResult,
)
from pagemeter.export.markdown import join_blocks, write_blocks

PageWriter = Callable[[tree.Page], bytes]
"""It is called on each page in order, and may keep state between them. It must pickle."""


def write_pages(
    write: PageWriter, pages: Iterable[tuple[PackedPage, tree.Roles]], separator: bytes
) -> tuple[PageWriter, bytes]:
    """The writer is returned too, since in a worker it is a copy that has the new state."""
    written = (write(tree.apply_roles(page.unpack(), roles)) for page, roles in pages)
    return write, separator.join(filter(None, written))


def as_text(page: tree.Page) -> bytes:
    return f"{page.text}\n".encode()


def as_json(page: tree.Page) -> bytes:
    return to_json(page_result(page))


def page_result(page: tree.Page) -> PageResult:
    markdowns = write_blocks(page)
    words = [WordResult(word.text, word.box, word.confidence) for word in page.words]
    return PageResult(
        number=page.number,
        text=page.text,
        source=page.source,
        legible=page.is_legible,
        charged=page.is_charged,
        width=page.width,
        height=page.height,
        lines=[LineResult(line.text, line.box, line.confidence) for line in page.lines],
        markdown=join_blocks(markdowns) if page.given_markdown is None else page.given_markdown,
        blocks=[_block_result(*each, page) for each in zip(page.blocks, markdowns, strict=True)],
        links=page.links,
        words=words if page.has_words else None,
        dpi=page.dpi,
        model=page.model,
        upstream=OcrPage.model_validate(page.upstream) if page.upstream else None,
    )


def _block_result(block: tree.Block, markdown: str, page: tree.Page) -> BlockResult:
    return BlockResult(
        id=block.id,
        source=block.source or page.source,
        type=block.type,
        box=block.box,
        text=block.text,
        markdown=markdown,
        confidence=block.confidence,
        level=block.level,
        font=FontResult(size=block.font.size, bold=block.font.is_bold) if block.font else None,
        cells=[_cell_result(cell) for cell in block.cells] or None,
        header_rows=block.header_rows if block.cells else None,
        image=block.image,
        continues=block.join.continues if block.join else None,
    )


def _cell_result(cell: tree.Cell) -> CellResult:
    return CellResult(
        row=cell.row,
        column=cell.column,
        row_span=cell.row_span,
        column_span=cell.column_span,
        text=cell.text,
        box=cell.box,
    )
