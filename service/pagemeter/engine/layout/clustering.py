"""Correlation clustering by greedy additive edge contraction (Keuper and others, 2015)."""

import heapq
from typing import Final

import numpy as np

from pagemeter.engine.layout.neighbours import Floats, Indexes

# Many edges are contracted at once, for as long as they are this share of those that are left.
PARALLEL_SHARE_MIN: Final = 0.002


def cluster(count: int, first: Indexes, second: Indexes, logits: Floats) -> Indexes:
    """A number for each node. Two groups are joined while the edges between them add up above 0."""
    groups = np.arange(count)
    while True:
        low, high = np.minimum(first, second), np.maximum(first, second)
        keys, places = np.unique((low * count + high)[low != high], return_inverse=True)
        logits = np.bincount(places, logits[low != high]).astype(np.float32)
        first, second = np.divmod(keys, count)
        chosen = _mutually_best(count, first, second, logits)
        if len(chosen) < max(8, PARALLEL_SHARE_MIN * len(logits)):
            break
        parents = np.arange(count)
        parents[second[chosen]] = first[chosen]
        groups, first, second = parents[groups], parents[first], parents[second]
    roots = _contract_in_turn(count, first, second, logits)[groups]
    return np.unique(roots, return_inverse=True)[1]


def _mutually_best(count: int, first: Indexes, second: Indexes, logits: Floats) -> Indexes:
    """The attractive edges that are the best of both of their ends."""
    order = np.flatnonzero(logits > 0)
    # Ties are broken in no order, or a row of equal edges would give only one.
    order = order[np.argsort(logits[order] + np.sin(order) / 100)]
    ranks, best = np.arange(len(order)), np.zeros(count, np.intp)
    for ends in (first[order], second[order]):
        np.maximum.at(best, ends, ranks)
    return np.asarray(order[(best[first[order]] == ranks) & (best[second[order]] == ranks)])


def _contract_in_turn(count: int, first: Indexes, second: Indexes, logits: Floats) -> Indexes:
    edges: dict[int, dict[int, float]] = {}
    queue = []
    for a, b, total in zip(first.tolist(), second.tolist(), logits.tolist(), strict=True):
        edges.setdefault(a, {})[b] = edges.setdefault(b, {})[a] = total
        if total > 0:
            queue.append((-total, a, b))
    heapq.heapify(queue)
    parents = np.arange(count)
    while queue:
        negated, a, b = heapq.heappop(queue)
        if edges[a].get(b) != -negated:
            continue
        kept, gone = (a, b) if len(edges[a]) >= len(edges[b]) else (b, a)
        parents[gone], moved, edges[gone] = kept, edges[gone], {}
        for other, total in moved.items():
            del edges[other][gone]
            if other != kept:
                edges[kept][other] = edges[other][kept] = edges[kept].get(other, 0) + total
                if edges[kept][other] > 0:
                    heapq.heappush(queue, (-edges[kept][other], kept, other))
    while (parents != (further := parents[parents])).any():
        parents = further
    return parents


def members(groups: Indexes) -> list[Indexes]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []
