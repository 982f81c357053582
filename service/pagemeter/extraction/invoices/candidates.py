"""What the tagger finds on one page: the stretches of print that may be each field."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Final, NamedTuple, Self, TypeVar

import numpy as np

from pagemeter.datamodel.extraction import Citation
from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.neighbours import Floats
from pagemeter.extraction.invoices.segments import Segment, around
from pagemeter.extraction.invoices.tagger import Flag, Tag

_Key = TypeVar("_Key", bound=Hashable)

# Arithmetic may still choose what the tagger thinks so unlikely.
PROBABILITY_MIN: Final = 0.01
# A field is given if the evidence for its value reaches this.
SCORE_MIN: Final = 0.3
# Each further print of a value adds this share of its probability. They are not independent.
REPEAT_WEIGHT: Final = 0.25

# These stand outside a code's segment, as in `[A12] Chair`.
_OPENING_MARKS: Final = frozenset('[*"<')
_NAMES: Final = (Tag.VENDOR, Tag.CUSTOMER)
# These may take several segments of a phrase.
_STRETCHES: Final = (*_NAMES, Tag.VENDOR_TAX_ID, Tag.NUMBER, Tag.DESCRIPTION)


@dataclass(frozen=True, slots=True)
class Candidate:
    tag: Tag
    probability: float
    citations: Sequence[Citation]
    """One for each of its lines."""
    box: Box
    """Of its last line, on the upright page."""
    continues: bool = False

    @classmethod
    def of(cls, tag: Tag, probability: float, page: int, run: Sequence[Segment]) -> Self:
        line, start, end = run[0].line, run[0].start, run[-1].end
        is_bracketed = tag is Tag.DESCRIPTION and line[start - 1 : start] in _OPENING_MARKS
        text = line[start - is_bracketed : end]
        citation = Citation(page, around([segment.printed_box for segment in run]), text)
        return cls(tag, probability, [citation], Box.around(segment.box for segment in run))

    @property
    def page(self) -> int:
        return self.citations[0].page

    @property
    def text(self) -> str:
        return " ".join(citation.text for citation in self.citations)


class Value(NamedTuple):
    """A field. It has citations but no value if its print has more than one meaning."""

    value: str | None
    citations: Sequence[Citation]
    probability: float = 1


def find_candidates(
    page: int, segments: Sequence[Segment], probabilities: Floats, logits: Floats
) -> list[Candidate]:
    """Those of each tag run from the top."""
    order = sorted(range(len(segments)), key=lambda n: (segments[n].phrase, segments[n].start))
    ordered = [segments[n] for n in order]
    continues, candidates = logits[order, Flag.CONTINUES] > 0, []
    for tag in list(Tag)[1:]:
        odds = probabilities[order, tag]
        found = [
            replace(
                Candidate.of(tag, float(odds[run].max()), page, ordered[run]),
                continues=bool(continues[run.start]),
            )
            for run in _runs(ordered, odds, tag in _STRETCHES)
        ]
        found.sort(key=lambda candidate: candidate.box.y)
        candidates += _join_lines(found) if tag in _NAMES else found
    return candidates


def _runs(segments: Sequence[Segment], odds: Floats, may_join: bool) -> Iterator[slice]:
    """A segment may be doubtful inside a run, but not at its ends."""
    likely = enumerate(np.flatnonzero(odds >= PROBABILITY_MIN).tolist())
    adjacent = groupby(
        likely, lambda at: (at[1] - at[0], segments[at[1]].phrase) if may_join else at
    )
    for _, run in adjacent:
        nodes = np.array([node for _, node in run])
        kept = nodes[odds[nodes] >= odds[nodes].max() / 2]
        yield slice(kept[0], kept[-1] + 1)


def _join_lines(names: Iterable[Candidate]) -> list[Candidate]:
    joined: list[Candidate] = []
    for name in names:
        last = joined[-1] if joined else name
        is_below = name.box.height / 3 < name.box.y - last.box.y < 2 * name.box.height
        is_alike = name.probability / last.probability > 0.25
        if name.continues and is_below and is_alike and name.box.shared_width(last.box) > 0:
            joined[-1] = replace(last, citations=[*last.citations, *name.citations], box=name.box)
        else:
            joined.append(name)
    return joined


def rank(
    candidates: Iterable[Candidate], key: Callable[[Candidate], _Key | None]
) -> dict[_Key, Candidate]:
    """The likeliest print of each value, best first, with the evidence of all its prints."""
    prints: dict[_Key, list[Candidate]] = defaultdict(list)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.probability):
        if (value := key(candidate)) is not None:
            prints[value].append(candidate)
    scores = {
        value: best.probability + REPEAT_WEIGHT * min(1, sum(c.probability for c in rest))
        for value, (best, *rest) in prints.items()
    }
    ranked = sorted(scores, key=lambda value: -scores[value])
    return {value: replace(prints[value][0], probability=scores[value]) for value in ranked}


def letters(text: str) -> str:
    """What is left to compare without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", text).casefold()
