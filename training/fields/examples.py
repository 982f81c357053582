"""Turns a generated page into words as OCR or a text layer would give them, and into a graph."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.extraction.invoices.features import Graph, build_graph
from pagemeter.extraction.invoices.phrases import Word, split_at_gaps
from pagemeter.extraction.invoices.segments import find_segments
from pagemeter.extraction.invoices.tagger import Tag
from training.fields.blocks import Block, Line, Typesetter
from training.fields.invoices import Invoice
from training.fields.receipts import Receipt
from training.fields.reports import Report
from training.fields.writer import Writer

Label = tuple[Tag, bool]

_LOOKALIKES: Final = (
    "O0DQ",
    "Il1i",
    "S5",
    "B8",
    "G6C",
    "EF",
    "MHN",
    "ce",
    "oa",
    "nmh",
    "uv",
    ".,",
    ":;.",
    "tf",
)
_MISREADINGS: Final = {c: group for group in _LOOKALIKES for c in group}


class Example(NamedTuple):
    graph: Graph
    tags: np.ndarray
    flags: np.ndarray


class Reader:
    """One document's noise."""

    def __init__(self, w: Writer, t: Typesetter) -> None:
        self._rng, self._t = w.rng, t
        is_scan = not t.is_linear and w.chance(0.9 if w.is_receipt else 0.35)
        self._jitter = w.rng.uniform(0.02, 0.1) * is_scan
        self._errors = (
            w.pick({0: 2, 0.008: 3, 0.03: 2, 0.07: 0.5}) * is_scan * (1 if w.is_receipt else 0.3)
        )
        self._slope = w.rng.gauss(0, 0.008) * is_scan
        self._height = w.rng.uniform(1.15, 1.7) if is_scan else w.rng.uniform(1, 1.3)

    def words(self, line: Line) -> Iterator[tuple[Word, list[Label]]]:
        rng, text = self._rng, "".join(span.text for span in line.text)
        labels = [(span.tag, span.continues) for span in line.text for _ in span.text]
        edges = line.x + line.size * np.cumsum([0, *map(self._t.advance, text)])
        height = line.size * self._height * (1 + rng.gauss(0, self._jitter))
        middle = line.y + line.size / 2 + rng.gauss(0, self._jitter / 2)
        # OCR loses some spaces, and adds others.
        kept = "".join("\0" if c == " " and rng.random() < 2 * self._errors else c for c in text)
        for found in re.finditer(r"[^ \0](?:[^ ]*[^ \0])?", kept):
            places = [n for n in range(*found.span()) if kept[n] != "\0"]
            cut = rng.randrange(len(places)) if rng.random() < self._errors else 0
            for part in filter(None, (places[:cut], places[cut:])):
                read = [(self._misread(text[n]), labels[n]) for n in part]
                if (read := [each for each in read if each[0]]) and rng.random() > self._errors / 4:
                    left, right = edges[part[0]], edges[part[-1] + 1]
                    y, shift = middle + self._slope * left, rng.gauss(0, self._jitter / 2)
                    box = Box(left + shift, y - height / 2, right + shift, y + height / 2)
                    yield Word("".join(c for c, _ in read), box), [label for _, label in read]

    def _misread(self, character: str) -> str:
        rng = self._rng
        if rng.random() >= self._errors / (3 if character.isdigit() else 1):
            return character
        return rng.choice([*_MISREADINGS.get(character, "aeHRT"), ""])


def make_examples(seed: int) -> list[Example]:
    rng = random.Random(seed)
    [kind] = rng.choices([Invoice, Receipt, Report], [42, 43, 15])
    w = Writer(rng, is_receipt=kind is Receipt)
    document = kind(w)
    pages, reader = document.pages(), Reader(w, document.t)
    examples = (_example(p, reader, n == 0 and kind is not Report) for n, p in enumerate(pages))
    return [example for example in examples if example]


def _example(page: Block, reader: Reader, is_first: bool) -> Example | None:
    rows, labels = defaultdict(list), {}
    for line in page.lines:
        for word, of_word in reader.words(line):
            rows[round(line.y, 1)].append(word)
            labels[word] = of_word
    phrases = [
        p for row in rows.values() for p in split_at_gaps(sorted(row, key=lambda w: w.box.x))
    ]
    if not (segments := find_segments(phrases)):
        return None
    of_phrases = [[x for word in phrase for x in (*labels[word], None)] for phrase in phrases]
    votes = (Counter(filter(None, of_phrases[s.phrase][s.start : s.end])) for s in segments)
    tags, continues = np.array([each.most_common(1)[0][0] for each in votes]).T
    graph = build_graph(segments)
    small = graph._replace(
        features=graph.features.astype(np.float16),
        buckets=graph.buckets.astype(np.int16),
        neighbours=graph.neighbours.astype(np.int16),
    )
    return Example(small, tags, np.column_stack([continues, np.full(len(tags), is_first)]))
