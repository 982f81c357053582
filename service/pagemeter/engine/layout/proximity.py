"""Finds the boxes that touch, among thousands."""

from collections.abc import Sequence

import numpy as np

from pagemeter.datamodel.geometry import Box


def touching(edges: np.ndarray, box: Box) -> np.ndarray:
    """Which of an array's boxes touch this one."""
    left, top, right, bottom = edges.T
    across = (left <= box.right) & (right >= box.left)
    return np.asarray(across & (top <= box.bottom) & (bottom >= box.top))


def touching_groups(boxes: Sequence[Box], distance: float) -> list[Box]:
    """The bounds of each group of boxes that touch, directly or through others."""
    edges = np.array(boxes).reshape(-1, 4)
    is_free = np.ones(len(boxes), bool)
    groups = []
    for first in range(len(boxes)):
        members = [first] if is_free[first] else []
        is_free[first] = False
        for index in members:  # It grows as neighbours are found.
            near = boxes[index].padded(distance, distance)
            found = np.flatnonzero(touching(edges, near) & is_free)
            is_free[found] = False
            members += found.tolist()
        if members:
            groups.append(Box.around(boxes[index] for index in members))
    return groups
