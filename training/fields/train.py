"""Generates invoices and receipts, trains the tagger on them, and writes its weights."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Final

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, embedding_bag

from pagemeter.engine.layout.network import Network
from pagemeter.extraction.invoices.features import BUCKETS, Graph, edge_features
from pagemeter.extraction.invoices.tagger import WEIGHTS_FILE, Flag, Tag, forward
from training import graph_network
from training.fields.examples import Example, make_examples

NODES_MIN: Final = 1200
EMBEDDING: Final = 64
# A page has many items and few of the other fields, which matter more.
_WEIGHTS: Final = torch.tensor(
    [1.0 if tag is Tag.OTHER or tag >= Tag.DESCRIPTION else 2.0 for tag in Tag]
)


def batches(examples: Sequence[Example], rng: np.random.Generator) -> Iterator[Example]:
    """Without end. Each is one graph of several pages."""
    for chosen in graph_network.fill(examples, lambda example: len(example.tags), NODES_MIN, rng):
        starts = np.cumsum([0, *(len(example.tags) for example in chosen)])
        graphs = [
            g._replace(neighbours=np.where(g.neighbours >= 0, g.neighbours + start, -1))
            for (g, _, _), start in zip(chosen, starts, strict=False)
        ]
        _, tags, flags = zip(*chosen, strict=True)
        graph = Graph(*map(np.concatenate, zip(*graphs, strict=True)))
        yield Example(graph, np.concatenate(tags), np.concatenate(flags))


def losses(network: Network, batch: Example, rng: np.random.Generator) -> torch.Tensor:
    """That of the tags, and that of the flags."""
    graph, tags, flags = batch
    # Generated pages are tidier than real ones, so no one feature or trigram may be relied on.
    features = graph.features * (rng.random(graph.features.shape, np.float32) > 0.04)
    counts = graph.bucket_counts
    shares = np.repeat(counts**-0.5, counts) * (rng.random(len(graph.buckets)) > 0.1)
    wording = embedding_bag(
        torch.from_numpy(graph.buckets).long(),
        network.weights["buckets"],
        torch.from_numpy(counts.cumsum() - counts),
        mode="sum",
        per_sample_weights=torch.from_numpy(shares).float(),
    )
    inputs = torch.from_numpy(features).float(), wording, torch.from_numpy(graph.neighbours)
    logits = forward(network, *inputs, torch.from_numpy(edge_features(graph)))
    of_tags = cross_entropy(logits[:, : len(Tag)], torch.from_numpy(tags), _WEIGHTS)
    of_flags = binary_cross_entropy_with_logits(logits[:, len(Tag) :], torch.tensor(flags).float())
    return torch.stack([of_tags, of_flags / 2])


def initial_weights(graph: Graph) -> dict[str, torch.Tensor]:
    outputs, count = len(Tag) + len(Flag), graph.features.shape[1]
    weights = graph_network.initial_weights(EMBEDDING, edge_features(graph).shape[-1], outputs)
    weights["features"] = (torch.randn(count, EMBEDDING) / count**0.5).requires_grad_()
    weights["buckets"] = (0.05 * torch.randn(BUCKETS, EMBEDDING)).requires_grad_()
    return weights


def main() -> None:
    options = graph_network.parse_options(__doc__, WEIGHTS_FILE, seeds=24000, steps=4400)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        documents = pool.map(make_examples, range(*options.seeds), chunksize=100)
        examples = [example for document in documents for example in document]
    print(f"{len(examples):,} examples", flush=True)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    weights = (
        graph_network.stored_weights(WEIGHTS_FILE)
        if options.resume
        else initial_weights(examples[0].graph)
    )
    network = Network(weights, torch.relu, torch.cat)
    parts = (losses(network, batch, rng) for batch in batches(examples, rng))
    graph_network.fit(weights, parts, options)


if __name__ == "__main__":
    main()
