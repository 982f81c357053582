"""What the layout network and the fields' tagger share: their sizes, options and training."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Final, TypeVar

import numpy as np
import torch

from pagemeter.engine.layout.neighbours import RANKS
from pagemeter.engine.layout.network import LAYERS
from pagemeter.engine.layout.prediction import load_network
from training.optimizer import Schedule, optimize

_T = TypeVar("_T")
Weights = dict[str, torch.Tensor]

STATE: Final = 80
HIDDEN: Final = 160
MESSAGE: Final = 40
PAIR: Final = 32
RELATION: Final = 64


def initial_weights(
    node_features: int, pair_features: int, node_outputs: int, pair_outputs: int = 0
) -> Weights:
    dense = {
        "node.in": (node_features, HIDDEN),
        "node.out": (HIDDEN, STATE),
        "pair.in": (pair_features, RELATION),
        "pair.out": (RELATION, PAIR),
        "role.in": (STATE, STATE),
        "role.out": (STATE, node_outputs),
    }
    plain = {}
    if pair_outputs:
        dense |= {
            "relation.first": (STATE, RELATION),
            "relation.hidden": (RELATION, PAIR),
            "relation.out": (PAIR, pair_outputs),
        }
        plain |= {"relation.second": (STATE, RELATION), "relation.pair": (PAIR, RELATION)}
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


def stored_weights(path: Path) -> Weights:
    weights = load_network(path).weights
    return {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}


def fill(
    examples: Sequence[_T], nodes: Callable[[_T], int], nodes_min: int, rng: np.random.Generator
) -> Iterator[list[_T]]:
    """The examples of one batch after another, without end."""
    chosen: list[_T] = []
    while True:
        for index in rng.permutation(len(examples)):
            chosen.append(examples[index])
            if sum(map(nodes, chosen)) >= nodes_min:
                yield chosen
                chosen = []


def parse_options(description: str, out: Path, seeds: int, steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, seeds), metavar=("FIRST", "STOP"))
    parser.add_argument("--rate", type=float, default=0.004, help="the learning rate")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--resume", action="store_true", help="go on from the committed weights")
    parser.add_argument("--out", type=Path, default=out)
    return parser.parse_args()


def fit(weights: Weights, losses: Iterator[torch.Tensor], options: argparse.Namespace) -> None:
    """Trains, and writes the weights. A table of embeddings is no matrix for Muon."""
    matrices = [
        tensor
        for name, tensor in weights.items()
        if tensor.ndim == 2 and min(tensor.shape) >= PAIR and name != "buckets"
    ]
    schedule = Schedule(options.steps, options.rate, weight_decay=0.08)
    optimize(list(weights.values()), matrices, losses, schedule)
    np.savez_compressed(
        options.out, **{name: tensor.detach().half().numpy() for name, tensor in weights.items()}
    )
