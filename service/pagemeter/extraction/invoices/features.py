"""A page as the tagger sees it: segments as nodes, with their wording, place and arithmetic."""

import math
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Final, NamedTuple

import numpy as np

from pagemeter.engine.layout.graph import Traits, pair_features, squash
from pagemeter.engine.layout.neighbours import Floats, Indexes, find_neighbours
from pagemeter.engine.layout.text_features import describe_text
from pagemeter.extraction.invoices.arithmetic import describe_amounts
from pagemeter.extraction.invoices.segments import LEGAL_FORM, Segment, Shape
from pagemeter.extraction.printed import Conventions, parse_amount

BUCKETS: Final = 2**14
# The rest of a long text says little more about what it is.
HASHED_CHARACTERS_MAX: Final = 60
# OCR's boxes reach into the lines above and below, so only their middle counts.
BOX_HEIGHT_SHARE: Final = 0.6


class Graph(NamedTuple):
    features: Floats
    buckets: Indexes
    """Of each node's words and trigrams, one node after another."""
    bucket_counts: Indexes
    neighbours: Indexes
    traits: Floats
    identities: Indexes
    """Equal for nodes that print the same thing."""
    phrases: Indexes


def build_graph(segments: Sequence[Segment]) -> Graph:
    """`segments` run from the top."""
    texts, count = [segment.text for segment in segments], len(segments)
    boxes = np.array([segment.box for segment in segments], np.float32)
    heights = boxes[:, 3] - boxes[:, 1]
    boxes[:, 1::2] += np.outer(heights, [1, -1]) * (1 - BOX_HEIGHT_SHARE) / 2
    em = BOX_HEIGHT_SHARE * np.median(heights)
    boxes = (boxes - np.tile(boxes[:, :2].min(0), 2)) / em
    size, log_size = boxes[:, 2:].max(0) + 0.01, np.log(BOX_HEIGHT_SHARE * heights / em)
    neighbours, alignments = find_neighbours(boxes)
    amounts = _amounts(segments)
    keys = [_fold(t) if math.isnan(a) else abs(a) for t, a in zip(texts, amounts, strict=True)]
    repeats = Counter(keys)
    is_company = np.array([bool(LEGAL_FORM.search(text)) for text in texts])
    shapes = np.eye(len(Shape))[[segment.shape for segment in segments]]
    earlier = np.column_stack([shapes[:, [Shape.DATE, Shape.AMOUNT]], is_company]).cumsum(0)
    width = boxes[:, 2] - boxes[:, 0]
    features = np.column_stack(
        [
            [describe_text(text) for text in texts],
            shapes,
            is_company,
            [
                (s.start == 0, s.end == len(s.line), math.log(repeats[k]))
                for s, k in zip(segments, keys, strict=True)
            ],
            describe_amounts(amounts, shapes[:, Shape.AMOUNT] > 0, boxes, neighbours),
            (3 * log_size).clip(-3, 3),
            squash(np.column_stack([width, boxes[:, :2], size - boxes[:, 2:], alignments])) / 2,
            squash(np.column_stack([earlier, earlier[-1] - earlier])) / 2,
            boxes / np.tile(size, 2),
            np.tile([math.log(count) / 5, *squash(size) / 2], (count, 1)),
        ]
    )
    known = dict(zip(Traits._fields, boxes.T, strict=False)) | {"log_size": log_size}
    traits = np.column_stack([known.get(name, np.zeros(count)) for name in Traits._fields])
    buckets = [_buckets(text) for text in texts]
    numbers = {key: n for n, key in enumerate(repeats)}
    return Graph(
        features.astype(np.float32),
        np.concatenate(buckets),
        np.array([len(each) for each in buckets]),
        neighbours,
        traits.astype(np.float32),
        np.array([numbers[key] for key in keys]),
        np.array([segment.phrase for segment in segments]),
    )


def edge_features(graph: Graph) -> Floats:
    """For each node with each of its neighbours."""
    count, slots = graph.neighbours.shape
    first, second = np.repeat(np.arange(count), slots), graph.neighbours.ravel()
    alike = [of[first] == of[second] for of in (graph.identities, graph.phrases)]
    pairs = np.column_stack([pair_features(graph.traits, first, second), *alike])
    return pairs.reshape(count, slots, -1)


def _amounts(segments: Sequence[Segment]) -> Floats:
    separator = Conventions(["\n".join(segment.text for segment in segments)]).decimal_separator
    amounts = np.full(len(segments), np.nan)
    for n, segment in enumerate(segments):
        if segment.shape is Shape.AMOUNT or (segment.text.isdigit() and len(segment.text) < 7):
            amount = parse_amount(segment.text, separator)
            amounts[n] = np.nan if amount is None else amount
    return amounts


def _fold(text: str) -> str:
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _buckets(text: str) -> Indexes:
    return _hash(re.sub(r"\d", "0", _fold(text[:HASHED_CHARACTERS_MAX])))


@lru_cache(4096)
def _hash(text: str) -> Indexes:
    """Trigrams run across spaces, which OCR often loses."""
    words = re.findall(r"\w+|[%#@]", text)
    joined = f"<{''.join(words)}>"
    grams = [joined, *(f" {word}" for word in words)]
    grams += (joined[n : n + 3] for n in range(len(joined) - 2))
    return np.array([zlib.crc32(gram.encode(errors="replace")) % BUCKETS for gram in grams])
