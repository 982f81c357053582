"""Generates pages, trains the layout network on them, and writes its weights into the package."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Final

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from pagemeter.engine.layout.network import Flag, Network, Relation, Role
from pagemeter.engine.layout.prediction import WEIGHTS_FILE
from training import CACHE, fonts
from training.graph_network import fit, initial_weights, parse_options, stored_weights
from training.layout.batches import Batch, batches
from training.layout.examples import Example, make_examples

SHARD: Final = 250


def losses(network: Network, batch: Batch) -> torch.Tensor:
    """That of the roles, then each flag's and each relation's."""
    pairs = network.embed_pairs(batch.pairs)
    edges = pairs[:, : batch.neighbours.shape[1]].contiguous()
    state = network.encode(batch.features, batch.neighbours, edges)
    roles, flags = network.classify_nodes(state).split([len(Role), len(Flag)], dim=1)
    as_first, as_second = network.project(state)
    relations = network.classify_pairs(as_first[:, None], as_second[batch.partners], pairs)
    parts = (
        (cross_entropy(roles, batch.roles, reduction="none") * batch.role_weights)[:, None],
        binary_cross_entropy_with_logits(flags, batch.flags, batch.flag_weights, reduction="none"),
        binary_cross_entropy_with_logits(
            relations, batch.relations, batch.relation_weights, reduction="none"
        ).sum(1)
        / 3,
    )
    return torch.cat(parts, dim=1).sum(0) / batch.role_weights.sum()


def generate(seeds: range, resume: bool) -> list[Example]:
    """The examples are cached in shards, so that a run can add to those of the last."""
    fonts.fetch()
    examples: list[Example] = []
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for first in seeds[::SHARD]:
            shard = CACHE / f"layout-{first}.pickle"
            if not (resume and shard.exists()):
                parts = pool.map(make_examples, range(first, first + SHARD), chunksize=5)
                shard.write_bytes(pickle.dumps([each for part in parts for each in part]))
            examples += pickle.loads(shard.read_bytes())
            print(f"{len(examples):,} examples", flush=True)
    return examples


def main() -> None:
    options = parse_options(__doc__, WEIGHTS_FILE, seeds=5000, steps=7000)
    examples = generate(range(*options.seeds), options.resume)
    torch.manual_seed(0)
    stream = batches(examples, np.random.default_rng(0))
    first = next(stream)
    sizes = first.features.shape[-1], first.pairs.shape[-1], len(Role) + len(Flag), len(Relation)
    weights = stored_weights(WEIGHTS_FILE) if options.resume else initial_weights(*sizes)
    network = Network(weights, torch.relu, torch.cat)
    fit(weights, (losses(network, batch) for batch in stream), options)


if __name__ == "__main__":
    main()
