"""Lines without layout, for text that is only compared or counted."""

from collections.abc import Sequence

from pagemeter.datamodel.page import Line, Phrase
from pagemeter.engine.layout.directions import group_by_direction
from pagemeter.engine.layout.segments import Segment, group_rows, to_line


def find_lines(phrases: Sequence[Phrase]) -> list[Line]:
    """Row by row, with no regard for columns. The direction with the most text comes first."""
    return [
        to_line(row, direction)
        for direction, group in group_by_direction(phrases)
        for row in group_rows(Segment.of(phrase, direction) for phrase in group)
    ]
