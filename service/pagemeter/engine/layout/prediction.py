"""Runs the layout network on a page, and answers questions about its nodes and their pairs."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Final

import numpy as np

from pagemeter.engine.layout.clustering import cluster
from pagemeter.engine.layout.graph import Graph, Traits, pair_features
from pagemeter.engine.layout.neighbours import Floats, Indexes
from pagemeter.engine.layout.network import Network, Relation, Role

WEIGHTS_FILE: Final = Path(__file__).with_name("weights.npz")
# One edge may outvote several doubtful ones, but not any number of them.
LOGIT_MAX: Final = 8
# So many pairs fit in the processor's cache.
CHUNK_PAIRS: Final = 4096
# A scan's weights are scaled so that its usual type has 0, and bold type about twice this.
BOLD_WEIGHT_MIN: Final = 0.25


@cache
def load_network(path: Path = WEIGHTS_FILE) -> Network:
    with np.load(path) as stored:
        weights = {name: array.astype(np.float32) for name, array in stored.items()}
    return Network(weights, lambda array: np.maximum(array, 0, out=array), np.concatenate)


def _in_chunks(function: Callable[..., Floats], *arrays: Floats | Indexes) -> Floats:
    starts = range(0, max(1, len(arrays[0])), CHUNK_PAIRS)
    return np.concatenate([function(*(a[n : n + CHUNK_PAIRS] for a in arrays)) for n in starts])


class Prediction:
    def __init__(self, graph: Graph) -> None:
        network, (count, slots) = load_network(), graph.neighbours.shape
        first, second = np.repeat(np.arange(count), slots), graph.neighbours.ravel()
        self._graph = graph
        pairs = _in_chunks(self._embed, first, second)
        edges = pairs.reshape(count, slots, -1)
        state = network.encode(graph.features, graph.neighbours, edges)
        self._as_first, self._as_second = network.project(state)
        self.nodes: Floats = network.classify_nodes(state)
        """The logits of each `Role` and `Flag`."""
        odds = np.exp(self.nodes[:, : len(Role)] - self.nodes[:, : len(Role)].max(1, keepdims=True))
        self.roles: Floats = odds / odds.sum(axis=1, keepdims=True)
        exists = second >= 0
        self.first, self.second = first[exists], second[exists]
        self.edges = _in_chunks(self._classify, first, second, pairs)[exists]
        """The logits of each `Relation`, for each node with each of its neighbours."""

    def relate(self, first: Indexes, second: Indexes, relation: Relation) -> Floats:
        """The logits for any pairs, as the mean of both ways round."""
        both = np.concatenate([first, second]), np.concatenate([second, first])
        logits = _in_chunks(self._classify, *both, _in_chunks(self._embed, *both))
        forward, backward = np.split(logits[:, relation], 2)
        return (forward + (-backward if relation is Relation.PRECEDES else backward)) / 2

    def edges_from(self, nodes: Indexes) -> Indexes:
        """Those of the nodes in the range of `nodes`, which run from the top."""
        return np.arange(*np.searchsorted(self.first, [nodes.min(), nodes.max() + 1]))

    def looks_bold(self, nodes: Indexes) -> bool:
        return bool(Traits(*self._graph.traits[nodes].T).weight.mean() > BOLD_WEIGHT_MIN)

    def group(
        self, nodes: Indexes, parts: Indexes, relation: Relation, edges: Indexes | None = None
    ) -> Indexes:
        """A cluster for each part. `parts` has each node's, from 0. Only some `edges` may count."""
        owners = np.full(len(self.nodes), -1)
        owners[nodes] = parts
        edges = self.edges_from(nodes) if edges is None else edges
        first, second = owners[self.first[edges]], owners[self.second[edges]]
        is_inside = (first >= 0) & (second >= 0)
        logits = self.edges[edges[is_inside], relation]
        return cluster(int(parts.max()) + 1, first[is_inside], second[is_inside], logits)

    def _embed(self, first: Indexes, second: Indexes) -> Floats:
        return np.asarray(
            load_network().embed_pairs(pair_features(self._graph.traits, first, second))
        )

    def _classify(self, first: Indexes, second: Indexes, pairs: Floats) -> Floats:
        ends = self._as_first[first], self._as_second[second]
        logits: Floats = load_network().classify_pairs(*ends, pairs)
        # Where the page leaves no doubt, the network is overruled.
        for relation, is_denied in (
            (Relation.SAME_COLUMN, self._graph.have_rule_between(first, second)),
            (Relation.SAME_ROW, self._graph.are_numbers_on_two_lines(first, second)),
        ):
            logits[is_denied, relation] = logits[is_denied, Relation.SAME_UNIT] = -LOGIT_MAX
        return logits.clip(-LOGIT_MAX, LOGIT_MAX)
