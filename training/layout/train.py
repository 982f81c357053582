"""Generates pages, trains the layout network on them, and writes its weights into the package."""

import argparse
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Final

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from pagemeter.engine.layout.neighbours import RANKS
from pagemeter.engine.layout.network import LAYERS, Flag, Network, Relation, Role
from pagemeter.engine.layout.prediction import WEIGHTS_FILE, load_network
from training import CACHE, fonts
from training.layout.batches import Batch, batches
from training.layout.examples import Example, make_examples
from training.optimizer import Schedule, optimize

STATE: Final = 80
HIDDEN: Final = 160
MESSAGE: Final = 40
PAIR: Final = 32
RELATION: Final = 64
SHARD: Final = 250


def initial_weights(node_features: int, pair_features: int) -> dict[str, torch.Tensor]:
    dense = {
        "node.in": (node_features, HIDDEN),
        "node.out": (HIDDEN, STATE),
        "pair.in": (pair_features, RELATION),
        "pair.out": (RELATION, PAIR),
        "role.in": (STATE, STATE),
        "role.out": (STATE, len(Role) + len(Flag)),
        "relation.first": (STATE, RELATION),
        "relation.hidden": (RELATION, PAIR),
        "relation.out": (PAIR, len(Relation)),
    }
    plain = {"relation.second": (STATE, RELATION), "relation.pair": (PAIR, RELATION)}
    for n in range(LAYERS):
        dense |= {
            f"{n}.target": (STATE, MESSAGE),
            f"{n}.own": (STATE, HIDDEN),
            f"{n}.out": (HIDDEN, STATE),
        }
        plain |= {f"{n}.edge": (PAIR, MESSAGE), f"{n}.source": (STATE, MESSAGE)}
        plain[f"{n}.gathered"] = len(RANKS) * MESSAGE, HIDDEN
    weights = {
        name: torch.randn(shape) / (2 * shape[0]) ** 0.5 for name, shape in (dense | plain).items()
    }
    weights |= {f"{name}.bias": torch.zeros(outputs) for name, (_, outputs) in dense.items()}
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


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


def stored_weights() -> dict[str, torch.Tensor]:
    weights = load_network().weights
    return {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}


def train(
    examples: list[Example], steps: int, rate: float, resume: bool
) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    stream = batches(examples, np.random.default_rng(0))
    first = next(stream)
    sizes = first.features.shape[-1], first.pairs.shape[-1]
    weights = stored_weights() if resume else initial_weights(*sizes)
    matrices = [
        tensor for tensor in weights.values() if min(tensor.shape) >= PAIR and tensor.ndim == 2
    ]
    parts = (losses(Network(weights, torch.relu, torch.cat), batch) for batch in stream)
    optimize(list(weights.values()), matrices, parts, Schedule(steps, rate, weight_decay=0.08))
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 5000), metavar=("FIRST", "STOP"))
    parser.add_argument("--rate", type=float, default=0.004, help="the learning rate")
    parser.add_argument("--steps", type=int, default=7000)
    parser.add_argument(
        "--resume", action="store_true", help="go on from the last weights and pages"
    )
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE)
    options = parser.parse_args()
    examples = generate(range(*options.seeds), options.resume)
    weights = train(examples, options.steps, options.rate, options.resume)
    np.savez_compressed(
        options.out, **{name: tensor.detach().half().numpy() for name, tensor in weights.items()}
    )


if __name__ == "__main__":
    main()
