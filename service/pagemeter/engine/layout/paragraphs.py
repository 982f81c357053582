"""Cuts a column of text into blocks."""

from collections.abc import Sequence

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Block, BlockType
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.layout.segments import Row, to_line


def find_text_blocks(rows: Sequence[Row], direction: Direction) -> list[Block]:
    lines = [to_line(row, direction) for row in rows]
    return [Block(BlockType.PARAGRAPH, lines, Box.around(line.bounds for line in lines))]
