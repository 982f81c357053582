"""Turns the engine's page into the page of a result."""

import math
from dataclasses import replace
from itertools import groupby

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import (
    ILLEGIBLE,
    Block,
    BlockType,
    Cell,
    Line,
    Page,
    Phrase,
    Word,
    mean_confidence,
    split_at_spaces,
)
from pagemeter.datamodel.responses import (
    BlockResult,
    CellResult,
    FontResult,
    LineResult,
    PageResult,
    WordResult,
)
from pagemeter.export.markdown import BlockWriter, join_blocks
from pagemeter.export.unwrap import Unwrapper


def serialize_page(page: Page, *, with_words: bool = False) -> PageResult:
    """Every heading is of level 1 until `outline` has seen the whole document."""
    is_read = page.is_read
    page = page if is_read else _as_one_gap(page)
    lines = [
        LineResult(
            text=line.text,
            box=_whole_pixels(line.bounds, page),
            confidence=round(line.confidence, 3),
        )
        for line in page.lines
    ]
    unwrapper = Unwrapper(page)
    writer = BlockWriter(unwrapper)
    blocks = [_block(block, page, writer, unwrapper) for block in page.blocks]
    return PageResult(
        number=page.number,
        text="\n".join(line.text for line in lines),
        source=page.source,
        legible=page.is_legible,
        charged=is_read,
        width=page.width,
        height=page.height,
        lines=lines,
        markdown=join_blocks(blocks),
        blocks=blocks,
        links=list(dict.fromkeys(link.url for link in page.links)),
        words=_words(page) if with_words else None,
        dpi=page.dpi and round(page.dpi, 4),
    )


def _block(block: Block, page: Page, writer: BlockWriter, unwrapper: Unwrapper) -> BlockResult:
    words = [word for line in block.lines for word in line.words]
    cells = [_cell(cell, page, unwrapper) for cell in block.cells]
    font = block.font
    return BlockResult(
        type=block.type,
        box=_whole_pixels(block.box, page),
        text=_table_text(block) if cells else "\n".join(line.text for line in block.lines),
        markdown=writer.write(block, cells),
        confidence=round(mean_confidence(words), 3) if words else 1,
        level=1 if font else None,
        font=FontResult(size=round(font.size, 1), bold=font.is_bold) if font else None,
        cells=cells or None,
    )


def _cell(cell: Cell, page: Page, unwrapper: Unwrapper) -> CellResult:
    return CellResult(
        row=cell.row,
        column=cell.column,
        row_span=cell.row_span,
        column_span=cell.column_span,
        text="".join(span.text for span in unwrapper.unwrap(cell.lines)),
        box=_whole_pixels(cell.box, page),
    )


def _table_text(table: Block) -> str:
    return "\n".join(
        "\t".join(" ".join(line.text for line in cell.lines) for cell in row)
        for _, row in groupby(table.cells, lambda cell: cell.row)
    )


def _words(page: Page) -> list[WordResult]:
    return [
        WordResult(
            text="".join(part.text for part in parts),
            box=_whole_pixels(Box.around(part.box.bounds for part in parts), page),
            confidence=round(mean_confidence(parts), 3),
        )
        for line in page.lines
        for phrase in line.phrases
        for parts in split_at_spaces(phrase.words)
    ]


def _as_one_gap(page: Page) -> Page:
    """An unread page is not charged, so none of its words are delivered."""
    bounds = Box.around(line.bounds for line in page.lines)
    box = RotatedBox(bounds.x, bounds.y, bounds.width, bounds.height, 0)
    lines = [Line([Phrase([Word(ILLEGIBLE, box, 0)], box)])]
    return replace(page, lines=lines, blocks=[Block(BlockType.ILLEGIBLE, lines, bounds)], links=())


def _whole_pixels(box: Box, page: Page) -> tuple[int, int, int, int]:
    return (
        max(0, math.floor(box.left)),
        max(0, math.floor(box.top)),
        min(page.width, math.ceil(box.right)),
        min(page.height, math.ceil(box.bottom)),
    )
