"""Parts blocks that stand side by side, such as two addresses. A label stays with its value."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Final

from pagemeter.engine.layout.segments import Row, bounds, text_size

# In ems. Blocks are further apart than the words of a line, and than the lines of a block.
GUTTER_MIN: Final = 2
BAND_GAP_MIN: Final = 1.2
# More blocks in a row are a table that was not found, which reads best across.
BLOCKS_MAX: Final = 4

# A street or a postcode, a mailbox, or part of a sentence. A column of labels has none of them.
_CONTENT: Final = re.compile(r"\d|@|\w, \w|(?:\S+ ){4}")


def split_side_by_side(rows: Sequence[Row]) -> list[list[Row]]:
    """The column's stretches, in reading order."""
    parts: list[list[Row]] = [[]]
    for band in _bands(rows):
        if blocks := _blocks(band):
            parts += [*blocks, []]
        else:
            parts[-1] += band
    return [part for part in parts if part]


def _bands(rows: Sequence[Row]) -> Iterator[list[Row]]:
    band: list[Row] = []
    for row in rows:
        if band and bounds(row).top - bounds(band[-1]).bottom > BAND_GAP_MIN * text_size(row):
            yield band
            band = []
        band.append(row)
    yield band


def _blocks(band: Sequence[Row]) -> list[list[Row]]:
    if len(band) < 2 or all(len(row) == 1 for row in band):
        return []
    segments = sorted((s for row in band for s in row), key=lambda segment: segment.box.left)
    gutter, right = GUTTER_MIN * text_size(segments), segments[0].box.right
    starts = [segments[0].box.left]
    for segment in segments:
        if segment.box.left - right > gutter:
            starts.append(segment.box.left)
        right = max(right, segment.box.right)
    if len(starts) > 2 * BLOCKS_MAX:
        return []

    def between(start: float, stop: float) -> list[Row]:
        return [part for row in band if (part := [s for s in row if start <= s.box.left < stop])]

    cuts, end = [starts[0]], float("inf")
    for start in starts[1:]:
        if _stands_alone(between(cuts[-1], start)) and _stands_alone(between(start, end)):
            cuts.append(start)
    blocks = [between(start, stop) for start, stop in pairwise([*cuts, end])]
    return blocks if 1 < len(blocks) <= BLOCKS_MAX else []


def _stands_alone(rows: Sequence[Row]) -> bool:
    """Whether these are neither the labels of what is beside them, nor its values."""
    texts = [" ".join(segment.text for segment in row) for row in rows]
    labels = sum(text.endswith(":") for text in texts)
    values = sum(
        text[0] == ":" or 3 * sum(map(str.isalpha, text)) < len(text) + 3 for text in texts
    )
    return (
        len(texts) > 1 and 2 * max(labels, values) < len(texts) and any(map(_CONTENT.search, texts))
    )
