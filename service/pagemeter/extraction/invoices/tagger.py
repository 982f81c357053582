"""The network that says what each segment of a page is. It has the layout network's design."""

from enum import IntEnum, auto
from pathlib import Path
from typing import Final

import numpy as np

from pagemeter.engine.layout.neighbours import Floats
from pagemeter.engine.layout.network import Array, Network
from pagemeter.engine.layout.prediction import load_network
from pagemeter.extraction.invoices.features import Graph, edge_features

WEIGHTS_FILE: Final = Path(__file__).with_name("weights.npz")


class Tag(IntEnum):
    """The first outputs for a node."""

    OTHER = 0
    VENDOR = auto()
    VENDOR_TAX_ID = auto()
    CUSTOMER = auto()
    NUMBER = auto()
    DATE = auto()
    DUE_DATE = auto()
    IBAN = auto()
    SUBTOTAL = auto()
    ADJUSTMENT = auto()
    """A discount, a charge or a rounding, between the subtotal and the total."""
    TAX = auto()
    TAX_PART = auto()
    """The tax at one of several rates."""
    TOTAL = auto()
    PAID = auto()
    CHANGE = auto()
    BALANCE = auto()
    """What is left to pay after a deposit."""
    DESCRIPTION = auto()
    QUANTITY = auto()
    UNIT_PRICE = auto()
    AMOUNT = auto()


class Flag(IntEnum):
    """The other outputs for a node."""

    CONTINUES = len(Tag)
    """It goes on with a name or a description from the line above."""
    ON_FIRST_PAGE = auto()


def forward(
    network: Network, features: Array, wording: Array, neighbours: Array, edges: Array
) -> Array:
    """The logits. Training runs this too. `wording` is the sum of each node's embedded buckets."""
    inputs = (features @ network.weights["features"]) + wording
    return network.classify_nodes(network.encode(inputs, neighbours, network.embed_pairs(edges)))


def tag(graph: Graph) -> tuple[Floats, Floats]:
    """For each node, the probability of each `Tag`, and all its logits."""
    network, counts = load_network(WEIGHTS_FILE), graph.bucket_counts
    sums = np.add.reduceat(network.weights["buckets"][graph.buckets], counts.cumsum() - counts)
    wording = sums / np.sqrt(counts, dtype=np.float32)[:, None]
    logits = forward(network, graph.features, wording, graph.neighbours, edge_features(graph))
    odds = np.exp(logits[:, : len(Tag)] - logits[:, : len(Tag)].max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True), logits
