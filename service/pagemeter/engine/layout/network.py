"""The layout network: message passing between neighbouring segments, and its two heads.

It is written with the operators that NumPy and PyTorch share, so training runs this same code.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any, Final

from pagemeter.engine.layout.neighbours import RANKS

Array = Any

LAYERS: Final = 6
# So many nodes' messages fit in the processor's cache.
CHUNK_NODES: Final = 256


class Role(IntEnum):
    """What a segment is a part of. These are the first outputs for a node."""

    PARAGRAPH = 0
    HEADING = auto()
    LIST_ITEM = auto()
    TABLE = auto()
    FORM = auto()
    """Labels with their values, which are read row by row but are no table."""
    CAPTION = auto()
    MARGIN = auto()
    FOOTNOTE = auto()
    CODE = auto()
    FORMULA = auto()
    FIGURE = auto()
    LINE_NUMBER = auto()


class Flag(IntEnum):
    """The other outputs for a node, which hold for the cells of a table."""

    IS_HEADER = len(Role)
    SPANS_ROWS = auto()
    SPANS_COLUMNS = auto()


class Relation(IntEnum):
    """The outputs for a pair of nodes."""

    SAME_BLOCK = 0
    SAME_UNIT = auto()
    """One cell, or lines of text that were wrapped."""
    SAME_ROW = auto()
    SAME_COLUMN = auto()
    PRECEDES = auto()


@dataclass(frozen=True)
class Network:
    weights: Mapping[str, Array]
    relu: Callable[[Array], Array]
    concatenate: Callable[[list[Array]], Array]

    def embed_pairs(self, pairs: Array) -> Array:
        return self._hidden("pair.out", self._hidden("pair.in", pairs))

    def encode(self, features: Array, neighbours: Array, edges: Array) -> Array:
        """`edges` has an embedded pair for each of a node's `neighbours`."""
        state = self._dense("node.out", self._hidden("node.in", features))
        chunks = [slice(n, n + CHUNK_NODES) for n in range(0, len(features), CHUNK_NODES)]
        for layer in range(LAYERS):
            normal = _normalize(state)
            sent = normal @ self.weights[f"{layer}.source"]
            state = state + self.concatenate(
                [self._update(layer, normal[c], sent, neighbours[c], edges[c]) for c in chunks]
            )
        return _normalize(state)

    def _update(
        self, layer: int, own: Array, sent: Array, neighbours: Array, edges: Array
    ) -> Array:
        messages = _product(edges, self.weights[f"{layer}.edge"])
        messages += sent[neighbours]
        messages += self._dense(f"{layer}.target", own)[:, None]
        messages[neighbours < 0] = 0
        ranked = self.relu(messages).reshape(len(own), len(RANKS), len(RANKS[0]), -1)
        by_direction = (ranked[:, :, 0] + ranked[:, :, 1] + ranked[:, :, 2]).reshape(len(own), -1)
        hidden = by_direction @ self.weights[f"{layer}.gathered"]
        hidden += self._dense(f"{layer}.own", own)
        return self._dense(f"{layer}.out", self.relu(hidden))

    def classify_nodes(self, state: Array) -> Array:
        """The logits of each `Role` and `Flag`."""
        return self._dense("role.out", self._hidden("role.in", state))

    def project(self, state: Array) -> tuple[Array, Array]:
        """What each node adds to a pair, as its first and as its second."""
        return self._dense("relation.first", state), state @ self.weights["relation.second"]

    def classify_pairs(self, firsts: Array, seconds: Array, pairs: Array) -> Array:
        """The logits of each `Relation`."""
        hidden = pairs @ self.weights["relation.pair"]
        hidden += firsts
        hidden += seconds
        return self._dense("relation.out", self._hidden("relation.hidden", self.relu(hidden)))

    def _hidden(self, name: str, inputs: Array) -> Array:
        return self.relu(self._dense(name, inputs))

    def _dense(self, name: str, inputs: Array) -> Array:
        outputs = inputs @ self.weights[name]
        outputs += self.weights[f"{name}.bias"]
        return outputs


def _product(inputs: Array, matrix: Array) -> Array:
    """NumPy would multiply a stack of matrices one by one."""
    return (inputs.reshape(-1, len(matrix)) @ matrix).reshape(*inputs.shape[:-1], -1)


def _normalize(state: Array) -> Array:
    return state / ((state * state).mean(-1)[:, None] + 1e-5) ** 0.5
