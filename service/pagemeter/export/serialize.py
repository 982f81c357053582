"""Turns the engine's page into the page of a result."""

import math
from dataclasses import replace

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import ILLEGIBLE, Block, BlockType, Line, Page, Phrase, Word
from pagemeter.datamodel.responses import LineResult, PageResult


def serialize_page(page: Page) -> PageResult:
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
    return PageResult(
        number=page.number,
        text="\n".join(line.text for line in lines),
        source=page.source,
        legible=page.is_legible,
        charged=is_read,
        width=page.width,
        height=page.height,
        lines=lines,
    )


def _as_one_gap(page: Page) -> Page:
    """An unread page is not charged, so none of its words are delivered."""
    bounds = Box.around(line.bounds for line in page.lines)
    width, height = bounds.right - bounds.left, bounds.bottom - bounds.top
    box = RotatedBox(bounds.left + width / 2, bounds.top + height / 2, width, height, 0)
    lines = [Line([Phrase([Word(ILLEGIBLE, box, 0)], box)])]
    return replace(page, lines=lines, blocks=[Block(BlockType.ILLEGIBLE, lines, bounds)])


def _whole_pixels(box: Box, page: Page) -> tuple[int, int, int, int]:
    return (
        max(0, math.floor(box.left)),
        max(0, math.floor(box.top)),
        min(page.width, math.ceil(box.right)),
        min(page.height, math.ceil(box.bottom)),
    )
