"""Turns groups of text into paragraphs, headings, lists and listings."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import Final

import numpy as np

from pagemeter.datamodel.page import ILLEGIBLE, Block, BlockType, Font, Passage
from pagemeter.engine.layout.network import Relation
from pagemeter.engine.layout.segments import Row, bounds, bounds_of_lines, to_line
from pagemeter.engine.layout.state import Frame, Group
from pagemeter.engine.layout.text_features import BULLET, ENUMERATOR

# In ems. Markers that are aligned on their right, such as 9 and 10, differ by less.
NESTING_INDENT_MIN: Final = 0.8
DEPTH_MAX: Final = 5
INDENT_SPACES_MAX: Final = 80
# In ems between the middles of two lines of code. A typeface's own pitch is about 1.2.
BLANK_LINE_PITCH_MIN: Final = 1.9

# A dash before a number is its sign.
_MARKER: Final = re.compile(
    rf"{BULLET}(?= ?\S)|(?:[-\u2013—*](?! [$€£]?\d)|[o✓✔☐☒□⊠]|{ENUMERATOR})(?= \S)"
)


def text_block(kind: BlockType, group: Group, frame: Frame) -> Block:
    passages = _passages(group, frame)
    lines = [line for passage in passages for line in passage.lines]
    if all(word.text == ILLEGIBLE for line in lines for word in line.words):
        kind = BlockType.ILLEGIBLE
    font = _heading_font(group, frame) if kind is BlockType.HEADING else None
    return Block(kind, lines, bounds_of_lines(lines), passages=passages, font=font)


def is_item(group: Group, frame: Frame) -> bool:
    """Whether a marker starts it, written or drawn. Markdown would otherwise add one."""
    first = frame.rows(group.nodes)[0]
    is_drawn = frame.graphics.has_mark_before(first[0].box)
    return is_drawn or bool(_MARKER.match(" ".join(segment.text for segment in first)))


def list_block(items: Sequence[Group], frame: Frame) -> Block:
    passages, lefts = [], list[float]()
    for item in items:
        start = frame.rows(item.nodes)[0][0]
        left, step = start.box.left, NESTING_INDENT_MIN * start.size
        while lefts and left < lefts[-1] - step:
            lefts.pop()
        if not lefts or left > lefts[-1] + step:
            lefts.append(left)
        first, *rest = _passages(item, frame)
        marker = _MARKER.match(first.lines[0].text)
        depth = min(len(lefts) - 1, DEPTH_MAX)
        passages += [Passage(first.lines, depth, marker[0] if marker else ""), *rest]
    lines = [line for passage in passages for line in passage.lines]
    return Block(BlockType.LIST, lines, bounds_of_lines(lines), passages=passages)


def code_block(parts: Sequence[Group], numbers: Sequence[Group], frame: Frame) -> Block:
    """Its line `numbers` are among its lines, and in none of its passages."""
    rows = frame.rows(np.concatenate([part.nodes for part in parts]))
    segments = [segment for row in rows for segment in row]
    left = bounds(segments).left
    advance = median(segment.box.width / len(segment.text) for segment in segments) or 1
    passages = []
    for above, row in pairwise([rows[0], *rows]):
        if row[0].box.y - above[0].box.y > BLANK_LINE_PITCH_MIN * row[0].size:
            passages.append(Passage([]))
        spaces = min(round((row[0].box.left - left) / advance), INDENT_SPACES_MAX)
        passages.append(Passage([to_line(row, frame.direction)], spaces))
    lines = frame.lines(np.concatenate([group.nodes for group in (*parts, *numbers)]))
    return Block(BlockType.CODE, lines, bounds_of_lines(lines), passages=passages)


def _passages(group: Group, frame: Frame) -> list[Passage]:
    """A line starts another passage if the edges between it and the line above say so."""
    prediction, rows = frame.prediction, frame.rows(group.nodes)
    runs: list[list[Row]] = [[rows[0]]]
    if len(rows) > 1:
        places = {segment: number for number, row in enumerate(rows) for segment in row}
        numbers = np.full(len(frame.segments), -2)
        numbers[group.nodes] = [places[frame.segments[node]] for node in group.nodes]
        edges = prediction.edges_from(group.nodes)
        upper, lower = np.sort(
            [numbers[prediction.first[edges]], numbers[prediction.second[edges]]], 0
        )
        is_next, logits = lower == upper + 1, prediction.edges[edges, Relation.SAME_UNIT]
        votes = np.bincount(lower[is_next], logits[is_next], len(rows))
        for row, vote in zip(rows[1:], votes[1:], strict=True):
            if vote <= 0:
                runs.append([])
            runs[-1].append(row)
    return [Passage([to_line(row, frame.direction) for row in run]) for run in runs]


def _heading_font(group: Group, frame: Frame) -> Font:
    """That of its longest word. Small capitals have the size of their initials."""
    tokens = [token for node in group.nodes for token in frame.segments[node].tokens]
    word, box, _ = max(tokens, key=lambda token: len(token.word.text))
    if not word.font:
        return Font(box.height, is_bold=frame.prediction.looks_bold(group.nodes))
    initial = tokens[0].word.font
    return Font(initial.size, word.font.is_bold) if initial and word.text.isupper() else word.font
