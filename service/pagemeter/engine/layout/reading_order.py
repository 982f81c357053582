"""Orders a page's blocks by recursive cuts, choosing the cuts with which the network agrees."""

from typing import Final, NamedTuple

import numpy as np

from pagemeter.engine.layout.neighbours import Floats, Indexes
from pagemeter.engine.layout.network import Relation, Role
from pagemeter.engine.layout.prediction import Prediction
from pagemeter.engine.layout.state import Group

# In ems. The network's answer counts half at this distance, since it cannot see what lies between.
HALF_WEIGHT_DISTANCE: Final = 6
# In ems. Blocks may overlap by this much, and still have a cut between them.
OVERLAP_MAX: Final = 0.5
# Each block is also compared with this many that start below it, in any column.
FOLLOWING: Final = 8
# A cut that costs less is free.
COST_MIN: Final = 1e-3
# In ems. An address is narrower than a column, and a new section starts after a wider gap.
COLUMN_WIDTH_MIN: Final = 14
PARAGRAPH_GAP_MAX: Final = 2.5
# It outweighs a cut through a picture that stands between the columns.
COLUMN_VOTE: Final = 2
# Each is compared with every block. No page has more.
PROSE_BLOCKS_MAX: Final = 1000


class _Votes(NamedTuple):
    """For pairs of blocks, which the network would read first, and how strongly it says so."""

    earlier: Indexes
    later: Indexes
    weights: Floats

    def within(self, blocks: Indexes, count: int) -> "_Votes":
        """Those between some of `count` blocks, which are numbered by their place in `blocks`."""
        places = np.full(count, -1)
        places[blocks] = np.arange(len(blocks))
        earlier, later = places[self.earlier], places[self.later]
        is_kept = (earlier >= 0) & (later >= 0)
        return _Votes(earlier[is_kept], later[is_kept], self.weights[is_kept])


def put_in_order(groups: list[Group], em: float, prediction: Prediction) -> list[Group]:
    if len(groups) < 2:
        return groups
    boxes = (np.array([group.box for group in groups]) / em).astype(np.float32)
    pending, ordered = [(np.arange(len(groups)), _vote(groups, boxes, prediction))], []
    while pending:
        part, votes = pending.pop()
        if len(part) == 1:
            ordered.append(groups[part[0]])
        else:
            pieces = reversed(_cut(boxes[part], votes))
            pending += [(part[piece], votes.within(piece, len(part))) for piece in pieces]
    return ordered


def _vote(groups: list[Group], boxes: Floats, prediction: Prediction) -> _Votes:
    """The network is asked about the blocks that an edge of its graph joins, or that lie close."""
    owners = np.full(len(prediction.nodes), -1)
    heads, tails = np.zeros((2, len(groups)), np.intp)
    for number, group in enumerate(groups):
        if len(group.nodes):
            owners[group.nodes], heads[number], tails[number] = number, *group.nodes[[0, -1]]
    from_top = owners[np.sort(heads)]
    pairs = [owners[np.array([prediction.first, prediction.second])]]
    pairs += [np.array([from_top[:-step], from_top[step:]]) for step in range(1, FOLLOWING + 1)]
    low, high = np.sort(np.hstack(pairs), axis=0)
    a, b = np.divmod(np.unique((low * len(groups) + high)[(low >= 0) & (low < high)]), len(groups))
    first = np.where(boxes[a, 3] < boxes[b, 1], tails[a], heads[a])
    second = np.where(boxes[b, 3] < boxes[a, 1], tails[b], heads[b])
    votes = np.tanh(prediction.relate(first, second, Relation.PRECEDES) / 2)
    gaps = np.maximum(boxes[a, :2] - boxes[b, 2:], boxes[b, :2] - boxes[a, 2:]).clip(0)
    weights = abs(votes) / (1 + gaps.sum(axis=1) / HALF_WEIGHT_DISTANCE)
    known = _column_votes(groups, boxes)
    earlier, later = np.where(votes > 0, [a, b], [b, a])
    return _Votes(
        np.append(earlier, known.earlier),
        np.append(later, known.later),
        np.append(weights, known.weights),
    )


def _column_votes(groups: list[Group], boxes: Floats) -> _Votes:
    """The blocks of two columns may end level by chance. The first column still goes on."""
    left, top, right, bottom = boxes.T
    is_wide = right - left >= COLUMN_WIDTH_MIN
    is_prose = is_wide & [group.role in (Role.PARAGRAPH, Role.LIST_ITEM) for group in groups]
    pairs = []
    for above in np.flatnonzero(is_prose)[:PROSE_BLOCKS_MAX]:
        gaps, is_under = top - bottom[above], (left < right[above]) & (right > left[above])
        [below] = np.nonzero(is_under & (gaps > -OVERLAP_MAX) & (gaps < PARAGRAPH_GAP_MAX))
        [beside] = np.nonzero(is_wide & (left > right[above]) & (top < bottom[above]))
        if len(below) and len(beside):
            spans = is_under & (right > left[beside].min()) & (gaps < PARAGRAPH_GAP_MAX)
            beside = beside[top[beside] > top[spans].max(initial=-np.inf)]
            if len(beside):
                pairs.append((below[0], beside[top[beside].argmin()]))
    earlier, later = np.array(pairs, np.intp).reshape(-1, 2).T
    return _Votes(earlier, later, np.full(len(pairs), COLUMN_VOTE, np.float32))


def _cut(boxes: Floats, votes: _Votes) -> list[Indexes]:
    """The pieces, in order. Where no straight cut is clear, one may pass through blocks."""
    count, options = len(boxes), []
    for axis in (1, 0):
        order = np.argsort(boxes[:, axis], kind="stable")
        overlaps = np.maximum.accumulate(boxes[order, axis + 2])[:-1] - boxes[order[1:], axis]
        # A vote against this order weighs on each cut between its two blocks.
        earlier, later, weights = votes.within(order, count)
        against = weights * (later < earlier)
        steps = np.bincount(later, against, count) - np.bincount(earlier, against, count)
        # It takes more than one vote to cut through a block.
        costs = np.cumsum(steps)[:-1] + (overlaps > OVERLAP_MAX) * (1 + np.tanh(overlaps / 20))
        options.append((max(float(costs.min()), COST_MIN), order, costs))
    least, order, costs = min(options, key=lambda option: option[0])
    return np.split(order, np.flatnonzero(costs <= least) + 1)
