"""Checks the roles that change what is written, since the network's word alone is too little."""

from itertools import pairwise
from typing import Final

from pagemeter.engine.layout.formulas import is_formula
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.state import Frame, Group
from pagemeter.engine.layout.text_blocks import is_item

# Longer text is a paragraph in bold or large type.
HEADING_CHARACTERS_MAX: Final = 200
# Longer numbers are years, amounts or codes.
LINE_NUMBER_DIGITS_MAX: Final = 3


def has_its_role(group: Group, frame: Frame) -> bool:
    texts = [frame.segments[node].text for node in group.nodes]
    match group.role:
        case Role.FORMULA:
            return is_formula(group, frame)
        case Role.LIST_ITEM:
            return is_item(group, frame)
        case Role.HEADING:
            return sum(map(len, texts)) <= HEADING_CHARACTERS_MAX
        case Role.MARGIN:
            return len(frame.groups) > 1
        case Role.LINE_NUMBER:
            numbers = [int(text) for text in texts if text.isdecimal() and len(text) < 9]
            rises = sum(a < b for a, b in pairwise(numbers))
            is_rising = rises >= max(2, len(texts) / 2)
            return is_rising and max(map(len, texts)) <= LINE_NUMBER_DIGITS_MAX
    return True
