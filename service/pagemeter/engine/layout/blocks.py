"""Writes a frame's groups as the blocks of a page."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Block, BlockType, Line, Passage, Phrase
from pagemeter.engine.layout.directions import group_by_direction
from pagemeter.engine.layout.formulas import formula_block
from pagemeter.engine.layout.lines import find_lines
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.proximity import touching_groups
from pagemeter.engine.layout.segments import bounds_of_lines
from pagemeter.engine.layout.state import Frame, Group
from pagemeter.engine.layout.table_blocks import form_block, is_table, table_block
from pagemeter.engine.layout.text_blocks import code_block, list_block, text_block

_TYPES: Final = {
    Role.HEADING: BlockType.HEADING,
    Role.CAPTION: BlockType.CAPTION,
    Role.FOOTNOTE: BlockType.FOOTNOTE,
}
# These leave the running text, for its start or its end.
_PLACES: Final = {
    BlockType.HEADER: -1,
    BlockType.FOOTNOTE: 1,
    BlockType.LINE_NUMBERS: 2,
    BlockType.FOOTER: 3,
}


def write_blocks(frames: Sequence[Frame], stamps: Sequence[Phrase]) -> list[Block]:
    """In reading order. Turned text that joined no table and no figure comes last, with stamps."""
    blocks = [block for frame in frames for block in _blocks_of(frame)]
    blocks.sort(key=lambda block: _PLACES.get(block.type, 0))
    notes = find_lines([phrase for frame in frames for phrase in _left_over(frame)])
    blocks += [Block(BlockType.PARAGRAPH, [line], line.bounds) for line in notes]
    stamped = (part for _, group in group_by_direction(stamps) for part in _split_stamps(group))
    return blocks + [Block(BlockType.STAMP, lines, bounds_of_lines(lines)) for lines in stamped]


def _split_stamps(phrases: Sequence[Phrase]) -> Iterator[list[Line]]:
    """Those that lie apart are blocks of their own, unless they are the tiles of a watermark."""
    if len({phrase.text for phrase in phrases}) < len(phrases):
        yield find_lines(phrases)
        return
    reach = max(phrase.box.height for phrase in phrases)
    for area in touching_groups([phrase.box.bounds for phrase in phrases], reach):
        yield find_lines([p for p in phrases if area.contains(p.box.x, p.box.y)])


def _left_over(frame: Frame) -> list[Phrase]:
    segments = (frame.segments[node] for group in frame.groups for node in group.nodes)
    placed = {segment.tokens[0].word for segment in segments if segment.is_turned}
    return [phrase for phrase in frame.turned if phrase.words[0] not in placed]


def _blocks_of(frame: Frame) -> list[Block]:
    numbers = [group for group in frame.groups if group.role is Role.LINE_NUMBER]
    blocks: list[Block] = []
    body = [group for group in frame.groups if group.role is not Role.LINE_NUMBER]
    for role, run in groupby(body, lambda group: group.role):
        groups = list(run)
        if role is Role.LIST_ITEM:
            blocks += [list_block(part, frame) for part in _split_at_columns(groups)]
        elif role is Role.CODE:
            for part in _split_at_columns(groups):
                beside = Box.around(group.box for group in part).padded(4 * frame.graphics.em, 0)
                own = [group for group in numbers if beside.contains(group.box.x, group.box.y)]
                numbers = [group for group in numbers if group not in own]
                blocks.append(code_block(part, own, frame))
        else:
            blocks += [_block(group, frame) for group in groups]
    for lines in (frame.lines(group.nodes) for group in numbers):
        blocks.append(
            Block(BlockType.LINE_NUMBERS, lines, bounds_of_lines(lines), passages=[Passage(lines)])
        )
    return blocks


def _split_at_columns(groups: Sequence[Group]) -> Iterator[Sequence[Group]]:
    starts = [n + 1 for n, (a, b) in enumerate(pairwise(groups)) if b.box.top < a.box.top]
    return (groups[start:stop] for start, stop in pairwise([0, *starts, len(groups)]))


def _block(group: Group, frame: Frame) -> Block:
    match group.role:
        case Role.TABLE if is_table(group.cells):
            return table_block(group, frame)
        case Role.TABLE | Role.FORM:
            return form_block(group, frame)
        case Role.FIGURE:
            return Block(
                BlockType.FIGURE,
                frame.lines(group.nodes),
                frame.direction.on_page(group.box).bounds,
            )
        case Role.FORMULA:
            return formula_block(group, frame)
        case Role.MARGIN:
            is_top = group.box.y < frame.graphics.page.y
            return text_block(BlockType.HEADER if is_top else BlockType.FOOTER, group, frame)
    return text_block(_TYPES.get(group.role, BlockType.PARAGRAPH), group, frame)
