"""Each segment's neighbours, and how it lines up with those around it."""

from collections.abc import Iterator
from typing import Final

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indexes = NDArray[np.intp]

# Which of the nearest are taken: left, right, above, below, and diagonally above and below. The
# last lies further off, so that a few layers of the network see a long way.
RANKS: Final = ((0, 1, 3), (0, 1, 3), (0, 1, 4), (0, 1, 4), (0, 1, 2), (0, 1, 2))
# A segment is compared with this many before and after it, from the top. So cost stays linear.
WINDOW: Final = 256
# In ems. It stands for the distance to something that is not there.
FAR: Final = 60
# The column of the alignments that says how much further right the boxes around one reach.
RIGHT_OVERHANG: Final = 9


def find_neighbours(boxes: Floats) -> tuple[Indexes, Floats]:
    """For boxes in ems, from the top: the neighbours, with -1 for none, and the alignments."""
    parts = [_search(boxes[own], boxes[near], near.start) for own, near in _windows(len(boxes))]
    neighbours, alignments = zip(*parts, strict=True)
    return np.vstack(neighbours), np.vstack(alignments)


def _windows(count: int) -> Iterator[tuple[slice, slice]]:
    for start in range(0, count, WINDOW):
        yield slice(start, start + WINDOW), slice(max(0, start - WINDOW), start + 2 * WINDOW)


def _search(own: Floats, others: Floats, offset: int) -> tuple[Indexes, Floats]:
    left, top, right, bottom = own.T[..., np.newaxis]
    lefts, tops, rights, bottoms = np.ascontiguousarray(others.T)
    gap_x = np.maximum(lefts - right, left - rights)
    gap_y = np.maximum(tops - bottom, top - bottoms)
    dx, dy = (lefts + rights - left - right) / 2, (tops + bottoms - top - bottom) / 2
    is_level = gap_y < -0.4 * np.minimum(bottom - top, bottoms - tops)
    is_stacked, is_aside = ~is_level & (gap_x < 0), ~is_level & (gap_x >= 0)
    is_above, is_below = dy < 0, dy > 0
    across, down = gap_x + abs(dy), gap_y + abs(lefts - left) / 200
    diagonal = gap_x / 4 + abs(dy)
    groups = (
        *((is_level & side, across) for side in (dx < 0, dx > 0)),
        *((is_stacked & side, down) for side in (is_above, is_below)),
        *((is_aside & side, diagonal) for side in (is_above, is_below)),
    )
    rows, found = np.arange(len(own)), []
    for (is_member, distance), ranks in zip(groups, RANKS, strict=True):
        costs = np.where(is_member, distance, np.inf)
        for rank in range(ranks[-1] + 1):
            nearest = costs.argmin(axis=1)
            if rank in ranks:
                found.append(np.where(np.isfinite(costs[rows, nearest]), nearest + offset, -1))
            costs[rows, nearest] = np.inf

    is_near = is_stacked & (gap_y < 8)
    counts = [is_level & (dx < 0), is_level & (dx > 0)]
    for shift in (lefts - left, rights - right, dx):
        is_aligned = is_near & (abs(shift) < 0.3)
        counts += [is_aligned & is_above, is_aligned & is_below]
    is_close = is_stacked & (gap_y < 3)
    overhangs = [(shift * is_close).max(axis=1) for shift in (left - lefts, rights - right)]
    # How far up and down the white space on each side runs. A gutter's does, and a space's not.
    channels = [
        np.where(~is_level & side & (lefts < x) & (x < rights), gap_y, FAR).min(axis=1)
        for x in (left - 0.3, right + 0.3)
        for side in (is_above, is_below)
    ]
    measures = [*(np.count_nonzero(mask, axis=1) for mask in counts), *overhangs, *channels]
    return np.column_stack(found), np.column_stack(measures).astype(np.float32)
