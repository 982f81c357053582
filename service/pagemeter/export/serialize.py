"""Turns the engine's page into the page of a result."""

import math

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Page
from pagemeter.datamodel.responses import LineResult, PageResult


def serialize_page(page: Page) -> PageResult:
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
        width=page.width,
        height=page.height,
        lines=lines,
    )


def _whole_pixels(box: Box, page: Page) -> tuple[int, int, int, int]:
    return (
        max(0, math.floor(box.left)),
        max(0, math.floor(box.top)),
        min(page.width, math.ceil(box.right)),
        min(page.height, math.ceil(box.bottom)),
    )
