"""Checks the roles that change what is written, since the network's word alone is too little."""

import re
from itertools import pairwise
from typing import Final

from pagemeter.engine.layout.formulas import is_formula
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.segments import text_size
from pagemeter.engine.layout.state import Frame, Group
from pagemeter.engine.layout.text_blocks import is_item

# Longer text is a paragraph in bold or large type.
HEADING_CHARACTERS_MAX: Final = 200
# Longer numbers are years, amounts or codes.
LINE_NUMBER_DIGITS_MAX: Final = 3
# Of the page's height: how far from its edge a header or a footer may lie.
MARGIN_SHARE_MAX: Final = 0.25
# In ems. Larger print at the top of a page is a heading, until `structure` sees it repeat.
HEADER_SIZE_MAX: Final = 1.3
# In ems. A scan's sizes are estimates, so print must be this large to stand out.
EMPHASIZED_SIZE_MIN: Final = 1.2
_AMOUNT: Final = re.compile(r"(?<![\w.,])\d[\d,]*\.\d\d(?![\w.])")
_NUMBERED_TITLE: Final = re.compile(r"\d{1,2}\. (?P<title>[^\W\d].{0,70}[^\s.,;:\d])")


def verified_role(group: Group, frame: Frame) -> Role:
    if group.role is Role.MARGIN and group.box.y < frame.graphics.page.y:
        size = text_size(frame.segments[node] for node in group.nodes)
        if size > HEADER_SIZE_MAX * frame.graphics.em:
            return Role.HEADING
    if group.role is Role.LIST_ITEM and _is_numbered_heading(group, frame):
        return Role.HEADING
    return group.role if _is_role_plausible(group, frame) else Role.PARAGRAPH


def _is_role_plausible(group: Group, frame: Frame) -> bool:
    texts = [frame.segments[node].text for node in group.nodes]
    match group.role:
        case Role.FORMULA:
            return is_formula(group, frame)
        case Role.LIST_ITEM:
            return is_item(group, frame)
        case Role.HEADING:
            return sum(map(len, texts)) <= HEADING_CHARACTERS_MAX
        case Role.MARGIN:
            return _is_outermost(group, frame) and not any(map(_AMOUNT.search, texts))
        case Role.LINE_NUMBER:
            numbers = [int(text) for text in texts if text.isdecimal() and len(text) < 9]
            rises = sum(a < b for a, b in pairwise(numbers))
            is_rising = rises >= max(2, len(texts) / 2)
            return is_rising and max(map(len, texts)) <= LINE_NUMBER_DIGITS_MAX
    return True


def _is_numbered_heading(item: Group, frame: Frame) -> bool:
    """With no fonts to go by, the network takes "2. Scope" for an item, though it has no peer."""
    first, *others = frame.rows(item.nodes)
    if others or first[0].tokens[0].word.font:
        return False
    found = _NUMBERED_TITLE.fullmatch(" ".join(segment.text for segment in first))
    if not found or found["title"][0].islower():
        return False
    column = [g for g in frame.groups if g is not item and g.box.shared_width(item.box) > 0]
    above = max((g for g in column if g.box.y < item.box.y), key=lambda g: g.box.y, default=None)
    below = min((g for g in column if g.box.y > item.box.y), key=lambda g: g.box.y, default=None)
    if not below or below.role is Role.MARGIN:
        return False
    roles = [group.role for group in (above, below) if group]
    if _is_emphasized(item, frame):
        peers = (g for g in (above, below) if g and g.role is Role.LIST_ITEM)
        return not any(_is_emphasized(peer, frame) for peer in peers)
    # At the top of a page it may end a list, and indented text below it is an item's own.
    is_at_top = not above or above.role is Role.MARGIN
    is_hanging = below.box.left > item.box.left + frame.graphics.em
    return Role.LIST_ITEM not in roles and not is_at_top and not is_hanging


def _is_emphasized(group: Group, frame: Frame) -> bool:
    segments = [frame.segments[node] for node in group.nodes]
    return (
        frame.prediction.looks_bold(group.nodes)
        or text_size(segments) > EMPHASIZED_SIZE_MIN * frame.graphics.em
        or "".join(segment.text for segment in segments).isupper()
    )


def _is_outermost(group: Group, frame: Frame) -> bool:
    """Whether it lies near the top or the foot of the page, and beyond all of the body."""
    page, y = frame.graphics.page, group.box.y
    body = [
        g.box for g in frame.groups if g.role not in (Role.MARGIN, Role.FIGURE, Role.LINE_NUMBER)
    ]
    is_beyond = all(y < box.top if y < page.y else y > box.bottom for box in body)
    is_near_edge = min(y - page.top, page.bottom - y) < MARGIN_SHARE_MAX * page.height
    return bool(body) and is_beyond and is_near_edge
