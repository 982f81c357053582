"""Divides a page's text by its direction, and builds the graph of each part."""

from collections.abc import Iterator, Sequence
from typing import Final

from pagemeter.datamodel.page import Phrase
from pagemeter.documents.raster import PageImage
from pagemeter.engine.layout.directions import Direction, group_by_direction
from pagemeter.engine.layout.graph import Graph, split_segments
from pagemeter.engine.layout.graphics import find_graphics
from pagemeter.engine.layout.segments import Segment, group_rows
from pagemeter.engine.layout.state import Frame

# Turned headings and labels stand one to a row, and are short. A sideways table or article has at
# least this many rows with several phrases, or with a line of prose.
OWN_FRAME_ROWS_MIN: Final = 3
PROSE_CHARACTERS_MIN: Final = 40


def find_frames(phrases: Sequence[Phrase], image: PageImage) -> Iterator[Frame]:
    """The direction with the most text comes first."""
    main, *others = list(group_by_direction(phrases)) or [(Direction(0, False), [])]
    sideways = [part for part in others if _stands_alone(*part)]
    turned = [phrase for part in others if part not in sideways for phrase in part[1]]
    for direction, own in (main, *sideways):
        segments, members = [Segment.of(phrase, direction) for phrase in own], set(own)
        other_text = [direction.upright(p.box) for p in phrases if p not in members]
        graphics = find_graphics(image, direction, segments, other_text)
        segments += [Segment.across(phrase, direction) for phrase in turned]
        yield Frame(direction, own is main[1], graphics, turned, segments)
        turned = []


def build_graph(frame: Frame) -> Graph:
    """The frame's segments become its nodes."""
    nodes = split_segments(frame.segments, frame.graphics)
    order = sorted(range(len(nodes)), key=lambda index: (nodes[index].box.y, nodes[index].box.x))
    frame.segments = [nodes[index] for index in order]
    return Graph.of(frame.segments, order, frame.graphics)


def _stands_alone(direction: Direction, phrases: Sequence[Phrase]) -> bool:
    rows = group_rows(Segment.of(phrase, direction) for phrase in phrases)
    full = sum(len(row) > 1 or len(row[0].text) >= PROSE_CHARACTERS_MIN for row in rows)
    return full >= OWN_FRAME_ROWS_MIN
