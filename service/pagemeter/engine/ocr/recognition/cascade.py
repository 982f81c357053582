"""Reads every line with the small recognizer, and its doubtful words again with PP-OCR."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import fmean
from typing import Final, NamedTuple, cast

import cv2

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.networks.line_network import OTHER
from pagemeter.engine.ocr.recognition.line_image import LineImage
from pagemeter.engine.ocr.recognition.lines import Character, Recognizer
from pagemeter.engine.ocr.recognition.reconciliation import is_foreign, reconcile
from pagemeter.engine.ocr.recognition.strike_outs import with_strike_outs
from pagemeter.engine.ocr.recognition.tokens import cut_between, split_at_spaces

# Where more of a page is doubtful, as in a photograph, in tiny print or in another script, the
# small recognizer also errs without doubt. Then all of it is read again.
DOUBTFUL_PAGE_SHARE_MAX: Final = 0.45
# Where more of a line is, little is saved by cutting it, and its words would lose their context.
DOUBTFUL_LINE_SHARE_MAX: Final = 0.7
# A line of this height takes PP-OCR under half as long.
REDUCED_PIXELS: Final = 32
# One line in this many shows whether a page is in a script of which drafts would be no use.
SAMPLE_STEP: Final = 10
SAMPLE_LINES_MIN: Final = 3


class _Span(NamedTuple):
    """Some columns of a line's image, cut between words."""

    start: int
    stop: int
    draft: list[Character]
    is_doubtful: bool


class Cascade:
    def __init__(self, small: Recognizer, large: Recognizer) -> None:
        self._small, self._large = small, large

    def recognize(self, lines: Sequence[Pixels]) -> list[list[Character]]:
        if not lines:
            return []
        if self._is_in_another_script(lines):
            return self._large.recognize(lines)
        drafts = self._small.recognize(lines)
        spans = [_split(line, draft) for line, draft in zip(lines, drafts, strict=True)]
        share = _doubtful_share([span for parts in spans for span in parts])
        if is_worn := share > DOUBTFUL_PAGE_SHARE_MAX:
            spans = [_whole(line, draft) for line, draft in zip(lines, drafts, strict=True)]
        doubtful = [
            (line[:, span.start : span.stop], span.draft)
            for line, parts in zip(lines, spans, strict=True)
            for span in parts
            if span.is_doubtful
        ]
        readings = iter(self._read_again(doubtful, is_worn))
        return [_join(parts, readings) for parts in spans]

    def _is_in_another_script(self, lines: Sequence[Pixels]) -> bool:
        if len(lines) < SAMPLE_STEP * SAMPLE_LINES_MIN:
            return False
        drafts = self._small.recognize(lines[::SAMPLE_STEP])
        return 2 * "".join(map(_text, drafts)).count(OTHER) > sum(map(len, drafts))

    def _read_again(
        self, parts: Sequence[tuple[Pixels, list[Character]]], is_worn: bool
    ) -> list[list[Character]]:
        """A likely draft only needs confirming, which PP-OCR does from a smaller image."""
        likely = [n for n, (_, draft) in enumerate(parts) if _is_likely(draft, is_worn)]
        quick = self._large.recognize([_reduced(parts[n][0]) for n in likely])
        readings = {
            n: r for n, r in zip(likely, quick, strict=True) if _text(r) == _text(parts[n][1])
        }
        rest = [n for n in range(len(parts)) if n not in readings]
        readings.update(zip(rest, self._large.recognize([parts[n][0] for n in rest]), strict=True))
        return [readings[n] for n in range(len(parts))]


def _text(characters: Sequence[Character]) -> str:
    return "".join(character.text for character in characters).strip()


def _is_likely(draft: Sequence[Character], is_worn: bool) -> bool:
    """From a small image of worn print or of a number, both recognizers may err alike."""
    has_digits = any(character.text.isdigit() for character in draft)
    if is_worn and has_digits:
        return False
    needed = Confidence.LIKELY if is_worn or has_digits else Confidence.GUESS
    return bool(draft) and all(c.confidence >= needed and c.text != OTHER for c in draft)


def _reduced(line: Pixels) -> Pixels:
    size = max(1, line.shape[1] * REDUCED_PIXELS // len(line)), REDUCED_PIXELS
    return cast(Pixels, cv2.resize(line, size, interpolation=cv2.INTER_AREA))


def _whole(line: Pixels, draft: list[Character]) -> list[_Span]:
    return [_Span(0, line.shape[1], draft, is_doubtful=True)]


def _split(line: Pixels, draft: list[Character]) -> list[_Span]:
    width, words = line.shape[1], split_at_spaces(draft)
    if not words or is_foreign(draft):
        return _whole(line, draft)
    if all(map(_is_trusted, draft)):
        return [_Span(0, width, draft, is_doubtful=False)]
    is_inked = LineImage(line).inked_columns
    cuts = [
        cut_between(is_inked, int(before[-1].position * width), int(after[0].position * width))
        for before, after in pairwise(words)
    ]
    cuts, spans = [0, *cuts, width], []
    bounds = [(draft.index(word[0]), draft.index(word[-1]) + 1) for word in words]

    def is_doubtful(number: int) -> bool:
        """A doubtful space makes both of its words so."""
        start, stop = bounds[number]
        return not all(map(_is_trusted, draft[max(0, start - 1) : stop + 1]))

    for doubt, run in groupby(range(len(words)), is_doubtful):
        numbers = list(run)
        characters = draft[bounds[numbers[0]][0] : bounds[numbers[-1]][1]]
        spans.append(_Span(cuts[numbers[0]], cuts[numbers[-1] + 1], characters, doubt))
    return _whole(line, draft) if _doubtful_share(spans) > DOUBTFUL_LINE_SHARE_MAX else spans


def _is_trusted(character: Character) -> bool:
    """Where one accent is seen, another may have been overlooked."""
    is_accented = character.text.isalpha() and not character.text.isascii()
    return character.confidence >= Confidence.CERTAIN and not is_accented


def _doubtful_share(spans: Sequence[_Span]) -> float:
    return fmean([span.is_doubtful for span in spans], [span.stop - span.start for span in spans])


def _join(spans: Sequence[_Span], readings: Iterator[list[Character]]) -> list[Character]:
    width = spans[-1].stop
    characters: list[Character] = []
    for start, stop, draft, is_doubtful in spans:
        if start:
            characters.append(Character(" ", start / width, 1))
        if is_doubtful:
            reading = [
                c._replace(position=(start + c.position * (stop - start)) / width)
                for c in next(readings)
            ]
            characters += with_strike_outs(draft, list(reconcile(draft, reading)))
        else:
            characters += draft
    return characters
