"""Reads lines with our own network, which takes many of them side by side in one strip."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Final

import cv2
import numpy as np

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.networks.line_network import (
    CURRENCY_SIGNS,
    FRAME_PIXELS,
    FRAMES_PER_STEP,
    GAP_LEVEL,
    GAP_PIXELS,
    HEIGHT_PIXELS,
    SYMBOLS,
    Attribute,
)
from pagemeter.engine.ocr.networks.runtime import Network, Tensor
from pagemeter.engine.ocr.recognition import ctc
from pagemeter.engine.ocr.recognition.lines import Character

# The strip is read in pieces of few widths, since each width needs kernels of its own.
PIECE_PIXELS_MAX: Final = 2048
PIECE_STEP_PIXELS: Final = 128
# A piece overlaps the next by this much on each side, which is as far as the network sees.
CONTEXT_PIXELS: Final = 48
# A speck passes for punctuation, but seldom for a letter. A rival's probability still counts whole.
LETTER_DOUBT_SHARE: Final = 0.25
_IS_LETTER: Final = np.array([symbol.isalpha() for symbol in SYMBOLS])
# Two of these cannot stand as close as two `l` or two `1` can.
_IS_WIDE: Final = np.isin(SYMBOLS, [*f"023456789{CURRENCY_SIGNS}"])
# Only a font tells these apart, so each is written in its plain form. A minus stays a minus.
_PLAIN: Final = [s.translate(str.maketrans("\u2018\u2019“”\u2013", "''\"\"-")) for s in SYMBOLS]
_ALIKE: Final = ctc.number_alike(_PLAIN)


class SmallRecognizer:
    def __init__(self, network: Network) -> None:
        self._network = network

    def recognize(self, lines: Sequence[Pixels]) -> list[list[Character]]:
        if not lines:
            return []
        parts = [_with_gap(line) for line in lines]
        edges = [0, *accumulate(part.shape[1] // FRAME_PIXELS for part in parts)]
        steps, attributes = map(np.concatenate, zip(*self._read(np.hstack(parts)), strict=True))
        _join_split_characters(steps)
        _discount_blanks(steps)
        results = []
        for line, start, stop in zip(lines, edges, edges[1:], strict=False):
            share = FRAME_PIXELS / _width(line)
            places, confidences = ctc.decode(steps[start:stop])
            is_set = attributes[start + places] > 0
            columns = (
                [_PLAIN[symbol] for symbol in steps["symbol"][start + places]],
                ((places + 0.5) * share).clip(max=1).tolist(),
                confidences.tolist(),
                (1 * is_set[:, Attribute.RAISED] - is_set[:, Attribute.LOWERED]).tolist(),
                is_set[:, Attribute.STRUCK].tolist(),
            )
            results.append(list(map(Character, *columns)))
        return results

    def _read(self, strip: Pixels) -> list[tuple[ctc.Steps, Tensor]]:
        """Each piece's steps, and the logits of their attributes."""
        width, stride = strip.shape[1], PIECE_PIXELS_MAX - 2 * CONTEXT_PIXELS
        margins = CONTEXT_PIXELS, CONTEXT_PIXELS + -(width + 2 * CONTEXT_PIXELS) % PIECE_STEP_PIXELS
        strip = np.pad(strip, ((0, 0), margins), constant_values=GAP_LEVEL)
        pieces = []
        for start in range(0, width, stride):
            frames = self._network.run(strip[:, start : start + PIECE_PIXELS_MAX])
            frames = frames[CONTEXT_PIXELS // FRAME_PIXELS : -CONTEXT_PIXELS // FRAME_PIXELS]
            logits, attributes = np.split(frames, [len(SYMBOLS)], axis=1)
            pieces.append((ctc.best_steps(logits, _ALIKE), attributes.copy()))
        return pieces


def _join_split_characters(steps: ctc.Steps) -> None:
    """One blank frame within a character would make two of it."""
    before, middle, after = (steps["symbol"][n : len(steps) - 2 + n] for n in range(3))
    places = np.flatnonzero((middle == 0) & (before == after) & _IS_WIDE[before])
    steps[places + 1] = steps[places]


def _discount_blanks(steps: ctc.Steps) -> None:
    """Frames are so narrow that a doubt about one is often only about a character's place."""
    symbols = steps["symbol"]
    doubt = 1 - steps["probability"]
    for beside in (np.roll(steps, 1), np.roll(steps, -1)):
        doubt *= 1 - beside["probability"] * (beside["symbol"] == symbols)
        doubt *= 1 - beside["rival_probability"] * (beside["rival"] == symbols)
    steps["probability"] = 1 - doubt * np.where(_IS_LETTER[symbols], LETTER_DOUBT_SHARE, 1)


def _width(line: Pixels) -> int:
    return max(1, round(line.shape[1] * HEIGHT_PIXELS / len(line)))


def _with_gap(line: Pixels) -> Pixels:
    """Grey and at full contrast. Its width is whole steps of the network, wherever it lies."""
    width = _width(line)
    grey = cv2.resize(cv2.cvtColor(line, cv2.COLOR_BGR2GRAY), (width, HEIGHT_PIXELS))
    padding = GAP_PIXELS + -width % (FRAME_PIXELS * FRAMES_PER_STEP)
    part = np.full((HEIGHT_PIXELS, width + padding), GAP_LEVEL, np.uint8)
    part[:, :width] = cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX)
    return part
