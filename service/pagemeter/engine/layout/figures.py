"""Finds pictures and charts, and the labels that belong to them. No label is ever dropped."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.prose import CAPTION, PROSE_WORDS_MIN
from pagemeter.engine.layout.proximity import touching_groups
from pagemeter.engine.layout.segments import Segment, without

# All in ems. A smaller drawing is an icon, a bullet or a signature's flourish.
SIDE_MIN: Final = 2.5
PART_DISTANCE_MAX: Final = 1.5
# An axis's numbers and then its title each lie this near to what is inside them.
LABEL_DISTANCE_MAX: Final = 1.3
LABEL_RINGS: Final = 3
LABEL_SIZE_MAX: Final = 1.1
# With fewer numbers beside it, a drawing has no axis, and the text around it is not its own.
AXIS_NUMBERS_MIN: Final = 3
# A frame with fewer rules is a text box, and one with more text is a form or a sidebar.
CHART_RULES_MIN: Final = 8
TEXT_SHARE_MAX: Final = 0.15
# A picture that fills this much of the page, with this many lines on it, is their background.
BACKGROUND_SHARE_MIN: Final = 0.5
BACKGROUND_LINES_MIN: Final = 3


class Figure(NamedTuple):
    box: Box
    labels: list[Segment]


def find_figures(
    segments: Sequence[Segment],
    sideways: Sequence[Segment],
    graphics: Graphics,
    frames: Sequence[Box],
    tables: Sequence[Box],
) -> list[Figure]:
    """`frames` are the ruled regions that are no tables."""
    charts = [frame for frame in frames if _is_chart(frame, graphics)]
    parts = [
        part
        for part in graphics.drawings + charts
        if not any(
            table.contains(part.x, part.y) or part.contains(table.x, table.y) for table in tables
        )
        and not _is_background(part, segments, graphics)
    ]
    figures, free = [], [*segments, *sideways]
    for box in touching_groups(parts, PART_DISTANCE_MAX * graphics.em):
        if min(box.width, box.height) >= SIDE_MIN * graphics.em and not _is_background(
            box, free, graphics
        ):
            figures.append(figure := _with_labels(box, free, graphics.em))
            free = without(free, figure.labels)
    return figures


def _is_chart(frame: Box, graphics: Graphics) -> bool:
    inside = graphics.within(frame)
    has_bars = len({round(rule.top / graphics.em) for rule in inside.vertical}) > 2
    return bool(inside.drawings) or (has_bars and len(inside.vertical) >= CHART_RULES_MIN)


def _is_background(box: Box, segments: Sequence[Segment], graphics: Graphics) -> bool:
    inside = [segment for segment in segments if box.contains(segment.box.x, segment.box.y)]
    if box.area > BACKGROUND_SHARE_MIN * graphics.page.area:
        return (
            sum(map(_is_sentence, inside)) >= BACKGROUND_LINES_MIN
            or len(inside) == len(segments) > 0
        )
    return sum(segment.box.area for segment in inside) > TEXT_SHARE_MAX * box.area


def _is_sentence(segment: Segment) -> bool:
    return sum(token.word.text.isalpha() for token in segment.tokens) >= PROSE_WORDS_MIN


def _with_labels(box: Box, segments: Sequence[Segment], em: float) -> Figure:
    others = [segment for segment in segments if not CAPTION.match(segment.text)]
    labels = [segment for segment in others if box.contains(segment.box.x, segment.box.y)]
    # A line that is longer or larger than a label is a heading, or the text around the figure.
    others = [s for s in others if s.box.height < LABEL_SIZE_MAX * em and not _is_sentence(s)]
    for ring in range(LABEL_RINGS):
        near = box.padded(LABEL_DISTANCE_MAX * em, LABEL_DISTANCE_MAX * em)
        others = without(others, labels)
        found = [s for s in others if s.box.overlaps(near) and s.box.width < box.width]
        if ring == 0 and sum(any(map(str.isdecimal, s.text)) for s in found) < AXIS_NUMBERS_MIN:
            break
        labels += found
        box = Box.around([box, *(segment.box for segment in found)])
    return Figure(box, labels)
