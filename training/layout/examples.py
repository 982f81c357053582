"""Turns generated pages into the arrays that the network is trained on."""

import random
from collections import Counter
from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np

from pagemeter.engine.layout.frames import build_graph, find_frames
from pagemeter.engine.layout.neighbours import Floats, Indexes
from training.layout import variants
from training.layout.pages import LabelledPage, generate

# A larger page would fill a batch by itself, and teach no more than a smaller one.
NODES_MAX: Final = 700
TRUTH: Final = ("role", "block", "unit", "top", "bottom", "left", "right", "is_header")


class Example(NamedTuple):
    features: Floats
    neighbours: Indexes
    traits: Floats
    truth: Indexes
    """For each node, the numbers that `TRUTH` names."""


def make_examples(seed: int) -> list[Example]:
    rng = random.Random(seed)
    pages = (variants.cropped(page, rng) for page in generate(seed))
    versions = (make(page, rng) for page in pages for make in (variants.digital, variants.scanned))
    return [example for version in versions for example in to_example(version)]


def to_example(page: LabelledPage) -> Iterator[Example]:
    frame = next(find_frames(page.phrases, page.image))
    if not frame.segments:
        return
    graph, truth = build_graph(frame), []
    for node in frame.segments:
        [((unit, label), _)] = Counter(
            page.labels[token.word] for token in node.tokens
        ).most_common(1)
        places = label.rows.start, label.rows.stop, label.columns.start, label.columns.stop
        truth.append((label.role, label.block, unit, *places, label.is_header))
    if len(truth) <= NODES_MAX:
        features, neighbours = graph.features.astype(np.float16), graph.neighbours.astype(np.int16)
        yield Example(features, neighbours, graph.traits, np.array(truth, np.int32))
