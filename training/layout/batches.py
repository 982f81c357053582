"""Packs examples into batches, with the pairs to ask about and their answers."""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np
import torch

from pagemeter.engine.layout.graph import pair_features
from pagemeter.engine.layout.neighbours import Indexes
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.text_features import describe_text
from training.graph_network import fill
from training.layout.examples import TRUTH, Example

NODES_MIN: Final = 1450
_WORDING: Final = len(describe_text(""))


class Batch(NamedTuple):
    features: torch.Tensor
    neighbours: torch.Tensor
    partners: torch.Tensor
    """The neighbours, and then nodes further off, about which decoding also asks."""
    pairs: torch.Tensor
    roles: torch.Tensor
    role_weights: torch.Tensor
    flags: torch.Tensor
    flag_weights: torch.Tensor
    relations: torch.Tensor
    relation_weights: torch.Tensor


def batches(examples: Sequence[Example], rng: np.random.Generator) -> Iterator[Batch]:
    """Without end."""
    for chosen in fill(examples, lambda example: len(example.truth), NODES_MIN, rng):
        yield _pack(chosen, rng)


def _pack(examples: Sequence[Example], rng: np.random.Generator) -> Batch:
    parts, start = [], 0
    for features, neighbours, traits, truth in examples:
        partners = np.hstack([neighbours, _far_partners(truth, rng)])
        partners = np.where(partners >= 0, partners + start, -1)
        _, blocks, sizes = np.unique(truth[:, 1], return_inverse=True, return_counts=True)
        # A large table would otherwise outweigh everything else on its page.
        weights = sizes[blocks] ** -0.25
        parts.append((_with_dropout(features, rng), partners, traits, truth, weights))
        start += len(truth)
    features, partners, traits, truth, weights = map(np.concatenate, zip(*parts, strict=True))
    own = np.arange(len(truth))[:, np.newaxis]
    pairs = pair_features(traits, np.repeat(own, partners.shape[1]), partners.ravel())
    a, b = (dict(zip(TRUTH, truth.T[:, nodes], strict=True)) for nodes in (own, partners))
    in_grid, same_block = a["bottom"] > 0, a["block"] == b["block"]
    relations = (
        same_block,
        a["unit"] == b["unit"],
        (a["top"] < b["bottom"]) & (b["top"] < a["bottom"]),
        (a["left"] < b["right"]) & (b["left"] < a["right"]),
        a["block"] < b["block"],
    )
    has_units = same_block & ~np.isin(a["role"], [Role.FIGURE, Role.FORMULA, Role.LINE_NUMBER])
    has_order = ~same_block & (a["block"] >= 0) & (b["block"] >= 0)  # A speck has none.
    counts = np.ones_like(same_block), has_units, *[same_block & in_grid] * 2, 0.5 * has_order
    asked = weights[:, np.newaxis] * (partners >= 0) * (partners != own)
    flags = np.hstack([a["is_header"], a["bottom"] - a["top"] > 1, a["right"] - a["left"] > 1])
    return Batch(
        _floats(features),
        torch.from_numpy(partners[:, : examples[0].neighbours.shape[1]].copy()),
        torch.from_numpy(partners),
        _floats(pairs.reshape(*partners.shape, -1)),
        torch.from_numpy(truth[:, 0].astype(np.int64)),
        _floats(weights),
        _floats(flags),
        _floats(weights[:, np.newaxis] * in_grid),
        _floats(np.stack(relations, axis=-1)),
        _floats(np.stack(counts, axis=-1) * asked[..., np.newaxis]),
    )


def _far_partners(truth: Indexes, rng: np.random.Generator) -> Indexes:
    """One some lines off, one in the same block, and one of that block's spanning cells."""
    count, (_, block, _, top, bottom, left, right, _) = len(truth), truth.T
    near = (np.arange(count) + rng.normal(0, 15, count)).astype(int).clip(0, count - 1)
    distances = abs(np.subtract.outer(np.arange(count), np.arange(count)))
    scores = rng.random((count, count), np.float32) * np.equal.outer(block, block) * (distances > 0)
    is_spanning = (bottom - top > 1) | (right - left > 1)
    spanning = scores * (1 + 4 * is_spanning) / (1 + distances / 20)
    return np.column_stack([near, (scores / (1 + distances / 40)).argmax(1), spanning.argmax(1)])


def _with_dropout(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Generated pages are tidier than real ones, so no one feature may be relied on."""
    kept = features.astype(np.float32)
    share = rng.choice([0, 0.05, 0.3])
    kept[:, 2:_WORDING] *= rng.random((rng.choice([1, len(kept)]), _WORDING - 2)) >= share
    kept[:, _WORDING:] *= rng.random(kept.shape[1] - _WORDING) >= rng.choice([0, 0.06])
    return kept + rng.choice([0, 0.1]) * rng.standard_normal(kept.shape, np.float32)


def _floats(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))
