"""The stages that find a page's blocks: tables first, then figures, then the text around them."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Block, BlockType, Font, Phrase
from pagemeter.documents.raster import PageImage
from pagemeter.engine.layout.directions import Direction, group_by_direction
from pagemeter.engine.layout.figures import Figure, find_figures
from pagemeter.engine.layout.graphics import find_graphics
from pagemeter.engine.layout.margins import mark_margins
from pagemeter.engine.layout.reading_order import Fragment, arrange
from pagemeter.engine.layout.segments import Row, Segment, group_rows, to_line, without
from pagemeter.engine.layout.side_by_side import split_side_by_side
from pagemeter.engine.layout.tables.checks import is_dense
from pagemeter.engine.layout.tables.detection import find_borderless_tables, find_ruled_tables
from pagemeter.engine.layout.tables.grid import Grid
from pagemeter.engine.layout.tables.to_block import table_block
from pagemeter.engine.layout.text_blocks import find_text_blocks
from pagemeter.engine.layout.text_lines import TextLine, main_font
from pagemeter.engine.layout.typography import Typography

# A note up the margin has fewer phrases, and is not worth a search for rules.
TABLE_PHRASES_MIN: Final = 6
# In ems. A table or a figure is put in order as if it were lines of prose at this pitch.
STAND_IN_PITCH: Final = 1.3
# With less text outside its tables and figures, a page has only headings and captions there.
BODY_CHARACTERS_MIN: Final = 200

Column = list[Row]


def find_blocks(phrases: Sequence[Phrase], image: PageImage) -> list[Block]:
    """In reading order. Each direction is read by itself, the one with the most text first."""
    blocks: list[Block] = []
    remaining = list(phrases)
    is_main = True
    while remaining or is_main:
        direction, group = next(group_by_direction(remaining), (Direction(0, False), []))
        members = set(group)
        turned = [phrase for phrase in remaining if phrase not in members]
        if is_main or len(group) >= TABLE_PHRASES_MIN:
            found = _blocks_in(direction, group, turned, image, is_main)
        else:
            found = _notes(direction, group)
        blocks += found
        placed = {word for block in found for line in block.lines for word in line.words}
        remaining, is_main = [phrase for phrase in turned if phrase.words[0] not in placed], False
    return blocks


def _notes(direction: Direction, phrases: Sequence[Phrase]) -> list[Block]:
    """A stamp or a note up the margin is no heading, however large it is."""
    rows = group_rows(Segment.of(phrase, direction) for phrase in phrases)
    body = Font(math.inf, is_bold=True, is_monospace=True)
    return find_text_blocks([TextLine(row, direction) for row in rows], body)


def _blocks_in(
    direction: Direction,
    phrases: Sequence[Phrase],
    turned: Sequence[Phrase],
    image: PageImage,
    is_main: bool,
) -> list[Block]:
    """A `turned` phrase is taken only as a heading in a table or a label in a figure."""
    segments = [Segment.of(phrase, direction) for phrase in phrases]
    sideways = [Segment.across(phrase, direction) for phrase in turned]
    graphics = find_graphics(image, direction, segments, [direction.upright(p.box) for p in turned])

    tables, frames = find_ruled_tables(segments, sideways, graphics)
    taken = [segment for table in tables for segment in table.segments]
    segments, sideways = without(segments, taken), without(sideways, taken)

    borderless = find_borderless_tables(segments, graphics)
    tables += filter(is_dense, borderless)
    segments = without(segments, [segment for table in tables for segment in table.segments])

    boxes = [table.box for table in tables]
    figures = find_figures(segments, sideways, graphics, frames, boxes) if is_main else []
    # The numbers of an axis and the entries of a legend also line up.
    tables += [
        t for t in borderless if not (is_dense(t) or any(t.box.overlaps(f.box) for f in figures))
    ]
    taken = [segment for table in tables for segment in table.segments]
    segments = without(segments, taken + [label for figure in figures for label in figure.labels])

    # Small print in a table does not make the text around it a heading.
    is_prose = sum(len(segment.text) for segment in segments) >= BODY_CHARACTERS_MIN
    running = segments if is_prose else [Segment.of(phrase, direction) for phrase in phrases]
    body, typography = main_font(running), Typography(image, direction, segments)
    blocks = []
    for item in _in_reading_order(segments, [*tables, *figures], graphics.em):
        if isinstance(item, Grid):
            blocks.append(table_block(item, direction))
        elif isinstance(item, Figure):
            lines = [to_line(row, direction) for row in group_rows(item.labels)]
            blocks.append(Block(BlockType.FIGURE, lines, direction.on_page(item.box).bounds))
        else:
            for rows in split_side_by_side(item):
                blocks += find_text_blocks([typography.line(row) for row in rows], body)
    return mark_margins(blocks, graphics.page, direction, body) if is_main else blocks


def _in_reading_order(
    segments: Sequence[Segment], floats: Sequence[Grid | Figure], em: float
) -> Iterator[Column | Grid | Figure]:
    """The columns of text, each cut where a table or a figure stands in it."""
    owners: list[Segment | int] = list(segments)
    fragments = [Fragment(s.text, *s.box.padded(0, 0.1 * s.box.height)) for s in segments]
    for index, item in enumerate(floats):
        stand_ins = _stand_ins(item.box, em)
        owners += [index] * len(stand_ins)
        fragments += stand_ins
    pending = dict(enumerate(floats))
    for region in arrange(fragments):
        items: list[Row | Grid | Figure] = []
        for row in ([owners[index] for index in indexes] for indexes in region):
            items += [pending.pop(o) for o in row if isinstance(o, int) and o in pending]
            if text := [owner for owner in row if isinstance(owner, Segment)]:
                items.append(text)
        for is_text, run in groupby(items, lambda item: isinstance(item, list)):
            if is_text:
                yield [row for row in run if isinstance(row, list)]
            else:
                yield from (item for item in run if not isinstance(item, list))


def _stand_ins(box: Box, em: float) -> list[Fragment]:
    count = min(max(1, round(box.height / (STAND_IN_PITCH * em))), 100)
    pitch = box.height / count
    tops = (box.top + index * pitch for index in range(count))
    return [Fragment("prose", box.left, top, box.right, top + min(pitch, 1.2 * em)) for top in tops]
