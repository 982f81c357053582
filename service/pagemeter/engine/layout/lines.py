"""Groups phrases, from OCR or from a text layer, into the lines of a page's plain text."""

from collections.abc import Sequence

from pagemeter.datamodel.page import Line, Phrase
from pagemeter.engine.layout.directions import group_by_direction
from pagemeter.engine.layout.reading_order import Fragment, arrange


def find_lines(phrases: Sequence[Phrase]) -> list[Line]:
    """In reading order. Each direction is read by itself, the one with the most text first."""
    return [
        Line([group[index] for index in row])
        for direction, group in group_by_direction(phrases)
        for rows in arrange([Fragment(p.text, *direction.upright(p.box)) for p in group])
        for row in rows
    ]
