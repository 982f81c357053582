"""Reads long lines as small drafts, and then their numbers and doubtful words at full size."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import fmean
from typing import Final, NamedTuple, cast

import cv2
import numpy as np

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS, LineImage
from pagemeter.engine.ocr.recognition.lines import Character, Recognizer
from pagemeter.engine.ocr.recognition.tokens import cut_between, split_at_spaces

DRAFT_PIXELS: Final = 32
# A line is given this width for each stroke, since doubled letters merge in less. So a draft of
# wide print is squeezed, and condensed print is stretched, each at most by this factor.
STROKE_PIXELS: Final = 11.5
STRETCH_MAX: Final = 1.5
# Drafts pay if more than this share of them is kept, since it is about what they cost.
DRAFT_COST_SHARE: Final = 0.55
# Up to this much paper is cut from a draft's top and bottom, which leaves its letters larger.
TRIMMED_PIXELS_MAX: Final = 4
# A shorter line is mostly a cell or a label, with too few words for a draft to save any.
DRAFTED_PIXELS_MIN: Final = 6 * LINE_PIXELS
# A draft's characters above this agree with a full-size reading as well as two of those do.
CONFIDENCE_MIN: Final = 0.96
# Characters are closer together than this, unless the draft has skipped one.
PITCH_PIXELS_MAX: Final = LINE_PIXELS
# If less of a draft can be kept, the whole line is read again, which gives each word its context.
KEPT_SHARE_MIN: Final = 0.25
# One line in this many shows whether drafts pay on a page. On a poor scan or a table they do not.
SAMPLE_STEP: Final = 8
# With fewer long lines, as on a receipt, there is too little to save.
DRAFTED_LINES_MIN: Final = 24


class _Span(NamedTuple):
    """Some columns of a line's image, cut between words."""

    start: int
    stop: int
    draft: list[Character]
    is_read_again: bool = True


class TwoPassRecognizer:
    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer

    def recognize(self, lines: Sequence[Pixels]) -> list[list[Character]]:
        spans = self._draft(lines)
        images = [
            _to_full_size(line[:, span.start : span.stop])
            for line, parts in zip(lines, spans, strict=True)
            for span in parts
            if span.is_read_again
        ]
        readings = iter(self._recognizer.recognize(images))
        return [_join(parts, readings) for parts in spans]

    def _draft(self, lines: Sequence[Pixels]) -> list[list[_Span]]:
        """Each line's spans. A line with no draft is one span, which is still to be read."""
        spans = [[_Span(0, line.shape[1], [])] for line in lines]
        long = [n for n, line in enumerate(lines) if line.shape[1] >= DRAFTED_PIXELS_MIN]
        if len(long) < DRAFTED_LINES_MIN:
            return spans
        sample = long[::SAMPLE_STEP]
        for indexes in sample, sorted(set(long) - set(sample)):
            drafts = self._recognizer.recognize([to_draft(lines[n]) for n in indexes])
            for n, draft in zip(indexes, drafts, strict=True):
                spans[n] = _split(lines[n], draft)
            if _kept_share([span for n in indexes for span in spans[n]]) < DRAFT_COST_SHARE:
                break
        return spans


def to_draft(line: Pixels) -> Pixels:
    image = LineImage(line)
    is_inked = np.asarray(image.ink.any(axis=1))
    margins = int(is_inked.argmax()), int(is_inked[::-1].argmax())
    top, bottom = (min(margin, TRIMMED_PIXELS_MAX) for margin in margins)
    size = _width_for_strokes(image, STRETCH_MAX), DRAFT_PIXELS
    return cast(Pixels, cv2.resize(line[top : LINE_PIXELS - bottom], size))


def _to_full_size(line: Pixels) -> Pixels:
    return cast(Pixels, cv2.resize(line, (_width_for_strokes(LineImage(line), 1), LINE_PIXELS)))


def _width_for_strokes(image: LineImage, squeeze_max: float) -> int:
    wanted = STROKE_PIXELS * image.strokes
    return round(min(max(wanted, image.width / squeeze_max), image.width * STRETCH_MAX))


def _kept_share(spans: Sequence[_Span]) -> float:
    widths = [span.stop - span.start for span in spans]
    return fmean([not span.is_read_again for span in spans], widths)


def _split(line: Pixels, draft: list[Character]) -> list[_Span]:
    width, words = line.shape[1], split_at_spaces(draft)
    whole = [_Span(0, width, [])]
    pitches = np.diff([0, *(character.position for character in draft), 1]) * width
    if not words or pitches.max() > PITCH_PIXELS_MAX:
        return whole
    doubts = [character.position * width for character in draft if _is_doubtful(character)]
    if not doubts:
        return [_Span(0, width, draft, is_read_again=False)]
    is_inked = LineImage(line).inked_columns
    cuts = [
        cut_between(is_inked, int(before[-1].position * width), int(after[0].position * width))
        for before, after in pairwise(words)
    ]
    cuts = [0, *cuts, width]
    # A doubtful word is read again with its neighbours, as its context.
    doubtful = {bisect(cuts, x) - 1 + step for x in doubts for step in (-1, 0, 1)}
    spans = []
    for is_doubtful, run in groupby(range(len(words)), doubtful.__contains__):
        indexes = list(run)
        first, last = words[indexes[0]][0], words[indexes[-1]][-1]
        kept = draft[draft.index(first) : draft.index(last) + 1]
        spans.append(_Span(cuts[indexes[0]], cuts[indexes[-1] + 1], kept, is_doubtful))
    return spans if _kept_share(spans) >= KEPT_SHARE_MIN else whole


def _is_doubtful(character: Character) -> bool:
    """A draft can lose one of two like digits and still be sure."""
    return character.confidence < CONFIDENCE_MIN or character.text.isdigit()


def _join(spans: Sequence[_Span], readings: Iterator[list[Character]]) -> list[Character]:
    width = spans[-1].stop
    characters: list[Character] = []
    for start, stop, draft, is_read_again in spans:
        if start:
            characters.append(Character(" ", start / width, 1))
        reading = [
            c._replace(position=(start + c.position * (stop - start)) / width)
            for c in (next(readings) if is_read_again else [])
        ]
        characters += reading if is_read_again and not _is_better(draft, reading) else draft
    return characters


def _is_better(draft: Sequence[Character], reading: Sequence[Character]) -> bool:
    """The draft saw the whole line, so it wins if it is surer, except with a number."""
    if len(draft) < len(reading) or any(c.text.isdigit() for c in (*draft, *reading)):
        return False
    return math.prod(c.confidence for c in draft) > math.prod(c.confidence for c in reading)
