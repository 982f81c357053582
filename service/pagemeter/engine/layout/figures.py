"""Joins a page's drawings, and the text that the network takes for their labels, into figures."""

from collections.abc import Iterator
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.proximity import touching, touching_groups
from pagemeter.engine.layout.state import Group

# In ems. A smaller drawing is an icon, a bullet or a signature's flourish.
SIDE_MIN: Final = 2.5
PART_DISTANCE_MAX: Final = 1.5
# A drawing with more of its area under other text is that text's background.
TEXT_SHARE_MAX: Final = 0.15


def find_drawings(graphics: Graphics, groups: list[Group]) -> list[Box]:
    """With the rules around them, if those hold no text: a picture's edges, or a chart's axes."""
    if not graphics.drawings:
        return []
    text = [group.box for group in groups if group.role is not Role.FIGURE]
    drawn, written = (np.reshape(boxes, (-1, 4)) for boxes in (graphics.drawings, text))
    ruled = touching_groups(graphics.horizontal + graphics.vertical, graphics.em / 2)
    frames = [b for b in ruled if touching(drawn, b).any() and not touching(written, b).any()]
    frames = [box for box in frames if min(box.width, box.height) > graphics.em]
    arcs = [arc for arc in _flat_arcs(graphics, drawn) if not touching(written, arc).any()]
    return graphics.drawings + frames + arcs


def _flat_arcs(graphics: Graphics, drawn: np.ndarray) -> Iterator[Box]:
    """Where a curve runs level or upright it passes for a rule, which would cut a pie in four.

    Such a rule leads from one drawing to another, and is shorter than the two together.
    """
    reach = 2 * graphics.em
    sizes = (drawn[:, 2:] - drawn[:, :2]).max(axis=1)
    for rule in graphics.horizontal + graphics.vertical:
        ends = (Box.centered(x, y, reach, reach) for x, y in (rule[:2], rule[2:]))
        at_start, at_stop = (touching(drawn, end) for end in ends)
        if (at_start & at_stop).any():
            continue
        first, last = sizes[at_start].max(initial=0), sizes[at_stop].max(initial=0)
        if first and last and max(rule.width, rule.height) < first + last:
            yield rule


def add_figures(groups: list[Group], drawings: list[Box], em: float) -> list[Group]:
    labels = [group for group in groups if group.role is Role.FIGURE]
    text = [group for group in groups if group.role is not Role.FIGURE]
    edges = np.reshape([group.box for group in text], (-1, 4))

    def is_background(box: Box) -> bool:
        shared = (np.minimum(edges[:, 2:], box[2:]) - np.maximum(edges[:, :2], box[:2])).clip(0)
        return bool(shared.prod(axis=1).sum() > TEXT_SHARE_MAX * box.area)

    parts = [box for box in drawings if not is_background(box)]
    figures = []
    for box in touching_groups(parts + [g.box for g in labels], PART_DISTANCE_MAX * em):
        inside = [group for group in labels if box.contains(group.box.x, group.box.y)]
        labels = [group for group in labels if group not in inside]
        is_large = min(box.width, box.height) >= SIDE_MIN * em
        if is_large and not is_background(box):
            nodes = np.concatenate([np.zeros(0, np.intp), *(group.nodes for group in inside)])
            figures.append(Group(Role.FIGURE, np.sort(nodes), box))
        else:
            figures += inside
    return text + figures
