"""Groups phrases, from OCR or from a text layer, into lines and blocks."""

from collections.abc import Sequence

from pagemeter.datamodel.page import Block, Line, Phrase
from pagemeter.engine.layout.directions import Direction, group_by_direction
from pagemeter.engine.layout.reading_order import Fragment, arrange


def find_blocks(phrases: Sequence[Phrase]) -> list[Block]:
    """In reading order. Each direction is read by itself, the one with the most text first."""
    return [
        Block([Line([group[index] for index in row]) for row in rows])
        for direction, group in group_by_direction(phrases)
        for rows in arrange([_fragment(phrase, direction) for phrase in group])
    ]


def find_lines(phrases: Sequence[Phrase]) -> list[Line]:
    return [line for block in find_blocks(phrases) for line in block.lines]


def _fragment(phrase: Phrase, direction: Direction) -> Fragment:
    return Fragment(phrase.text, *direction.upright(phrase.box))
