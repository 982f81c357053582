"""Finds what one page shows to be its running header, its footer and its footnotes."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import Block, BlockType, Font
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.layout.segments import Segment
from pagemeter.engine.layout.text_lines import main_font

# Shares of the page's height. LaTeX sets a page number about an eighth from the edge.
MARGIN_SHARE: Final = 0.09
PAGE_NUMBER_MARGIN_SHARE: Final = 0.16
FOOTNOTE_SHARE: Final = 0.4
# In ems, between a header or a footer and the body.
GAP_MIN: Final = 0.8
LINES_MAX: Final = 3
SMALL_RATIO_MAX: Final = 0.93
# A till roll is longer, and has no running heads.
PAGE_ASPECT_MAX: Final = 1.7

_PLACES: Final = {BlockType.HEADER: -1, BlockType.FOOTNOTE: 1, BlockType.FOOTER: 2}
_PAGE_NUMBER: Final = re.compile(
    r"(?i)^[-\u2013 ]*(?:\d{1,4}|[ivx]{1,5})[-\u2013 ]*$|^\d+ ?(?:/|of) ?\d+$"
    r"|\b(?:page|seite|página|pagina) \d+"
)
# A label stands alone or beside a title. A sentence runs up to the reference, or ends in a stop.
_SENTENCE: Final = re.compile(r"[^\W\d] p(?:age|[aá]gina) \d|[.?!)]$")
_NUMBER_AT_END: Final = re.compile(r"^\d{1,4} |\s\d{1,4}$")
_NOTE_MARK: Final = re.compile(r"[⁰¹²³⁴-⁹*\u2217†‡§]|\d{1,2} ?[^\W\d]")


def mark_margins(
    blocks: Sequence[Block], page: Box, direction: Direction, body: Font
) -> list[Block]:
    """`page` is upright. These blocks are moved out of the running text, to its start or end."""
    if len(blocks) < 2 or page.height > PAGE_ASPECT_MAX * page.width:
        return list(blocks)
    boxes = [_upright(block, direction) for block in blocks]
    first, last = min(boxes, key=lambda b: b.bottom), max(boxes, key=lambda b: b.top)
    under_first = min((b.top for b in boxes if b.top >= first.bottom), default=page.top)
    over_last = max((b.bottom for b in boxes if b.bottom <= last.top), default=page.bottom)
    gap, marked = GAP_MIN * body.size, list[Block]()
    note_top = math.inf  # Of the last block, if that is a footnote.
    for block, box in zip(blocks, boxes, strict=True):
        kind = block.type
        from_top, from_bottom = box.bottom - page.top, page.bottom - box.top
        is_top = box.top < first.bottom and under_first - box.bottom > gap
        is_bottom = box.bottom > last.top and box.top - over_last > gap
        if kind is BlockType.PARAGRAPH and from_bottom < FOOTNOTE_SHARE * page.height:
            # A footnote's later paragraphs have no mark.
            follows_note = box.top > note_top and not is_bottom
            if (follows_note or _has_note_mark(block)) and _is_small(block, direction, body):
                kind = BlockType.FOOTNOTE
        if block.font and is_bottom and from_bottom < PAGE_NUMBER_MARGIN_SHARE * page.height:
            # A logo or a magazine's name, since nothing is under it.
            block, kind = replace(block, font=None), BlockType.FOOTER
        if kind is BlockType.PARAGRAPH and len(block.lines) <= LINES_MAX:
            if is_top and _is_running(block, from_top / page.height, direction, body):
                kind = BlockType.HEADER
            elif is_bottom and _is_running(block, from_bottom / page.height, direction, body):
                kind = BlockType.FOOTER
        marked.append(replace(block, type=kind))
        note_top = box.top if kind is BlockType.FOOTNOTE else math.inf
    return sorted(marked, key=lambda block: _PLACES.get(block.type, 0))


def _has_note_mark(block: Block) -> bool:
    first = block.lines[0]
    return bool(_NOTE_MARK.match(first.text)) and len(first.words) > 1


def _is_running(block: Block, depth: float, direction: Direction, body: Font) -> bool:
    """`depth` is how far it reaches into the page, as a share of the height."""
    text = " ".join(line.text for line in block.lines)
    phrases = [phrase.text for line in block.lines for phrase in line.phrases]
    if _PAGE_NUMBER.search(text) and not any(
        _PAGE_NUMBER.search(phrase) and _SENTENCE.search(phrase) for phrase in phrases
    ):
        return depth < PAGE_NUMBER_MARGIN_SHARE
    has_number = len(block.lines) == 1 and bool(_NUMBER_AT_END.search(text))
    is_spread = len(block.lines[0].phrases) > 1
    return depth < MARGIN_SHARE and (
        (has_number and is_spread) or _is_small(block, direction, body)
    )


def _is_small(block: Block, direction: Direction, body: Font) -> bool:
    font = main_font(Segment.of(phrase, direction) for phrase in block.lines[0].phrases)
    return font.size < SMALL_RATIO_MAX * body.size


def _upright(block: Block, direction: Direction) -> Box:
    boxes = [direction.upright(phrase.box) for line in block.lines for phrase in line.phrases]
    is_text = block.type not in (BlockType.FIGURE, BlockType.TABLE)
    box = block.box
    whole = RotatedBox(box.x, box.y, box.width, box.height, 0)
    return Box.around(boxes) if is_text else direction.upright(whole)
