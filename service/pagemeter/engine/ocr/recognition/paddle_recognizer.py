"""Reads lines with PP-OCR's network, which knows far more symbols and styles than ours."""

import unicodedata
from collections.abc import Sequence
from typing import Final, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.networks.graphs import OutputLayer
from pagemeter.engine.ocr.networks.runtime import Network, Tensor
from pagemeter.engine.ocr.recognition import ctc
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS, LineImage
from pagemeter.engine.ocr.recognition.lines import Character

# Doubled letters merge in less than this width for each stroke, so condensed print is stretched.
STROKE_PIXELS: Final = 11.5
STRETCH_MAX: Final = 1.5
# Building the kernels for a new width takes longer than reading a line. So lines are padded to one
# of some sixty widths, whose kernels are all cached.
WIDTH_STEP_PIXELS_MIN: Final = 16
WIDTHS_PER_DOUBLING: Final = 8
PADDING_LEVEL: Final = 128  # Grey, as in training.

# Nine in ten symbols are Chinese, Japanese or pictograms, which start here in Unicode. Scoring them
# would take a third of the time. It is done only where the best other symbol has a logit below the
# first figure, and throughout the lines in which that finds one, below the second.
FIRST_RARE_SYMBOL: Final = "\u2300"
WEAK_LOGIT_MAX: Final = 14
DECISIVE_LOGIT_MIN: Final = 22
# A space that may be missing is worth a second look, but spaced letters are legible.
SPACE_DOUBT_MAX: Final = 0.05
# Steps are scored this many at a time, which shares the cost of reading the weights.
SCORED_STEPS_MAX: Final = 128


class PaddleRecognizer:
    def __init__(self, network: Network, layer: OutputLayer) -> None:
        self._network = network
        order = np.argsort(layer.symbols)  # The blank stays first.
        self._symbols = [layer.symbols[index] for index in order]
        self._weights, self._biases = layer.weights[order], layer.biases[order]
        # Small capitals are clear letters, though their case is in doubt.
        folded = [unicodedata.normalize("NFKC", symbol).lower() for symbol in self._symbols]
        self._alike = ctc.number_alike(folded)
        self._common = slice(sum(symbol < FIRST_RARE_SYMBOL for symbol in self._symbols))
        self._space = self._symbols.index(" ")

    def recognize(self, lines: Sequence[Pixels]) -> list[list[Character]]:
        if not lines:
            return []
        lines = [_stretched(line) for line in lines]
        # Lines go singly, since a batch spends most of its time on padding. Those of one shape go
        # in a row, since each change of shape costs as much as reading a word.
        order = sorted(range(len(lines)), key=lambda index: lines[index].shape)
        by_index = {index: self._network.run(_padded(lines[index])).copy() for index in order}
        features = [by_index[index] for index in range(len(lines))]
        lengths = [len(steps) for steps in features]
        best = self._classify(np.vstack(features), np.repeat(range(len(lines)), lengths))
        return list(map(self._decode, lines, np.split(best, np.cumsum(lengths)[:-1])))

    def _classify(self, features: Tensor, line_numbers: NDArray[np.intp]) -> ctc.Steps:
        best = self._best(features, self._common)
        is_weak = best["logit"] < WEAK_LOGIT_MAX
        best[is_weak] = self._best(features[is_weak], slice(None))
        is_beside_rare = np.isin(line_numbers, line_numbers[best["symbol"] >= self._common.stop])
        is_open = is_beside_rare & ~is_weak & (best["logit"] < DECISIVE_LOGIT_MIN)
        best[is_open] = self._best(features[is_open], slice(None))
        return best

    def _best(self, features: Tensor, among: slice) -> ctc.Steps:
        best = np.zeros(len(features), ctc.STEP)
        for start in range(0, len(features), SCORED_STEPS_MAX):
            logits = features[start : start + SCORED_STEPS_MAX] @ self._weights[among].T
            logits += self._biases[among]
            best[start : start + SCORED_STEPS_MAX] = ctc.best_steps(logits, self._alike)
        doubts = best["rival_probability"]
        doubts[(best["rival"] == self._space) & (doubts > SPACE_DOUBT_MAX)] = SPACE_DOUBT_MAX
        return best

    def _decode(self, line: Pixels, steps: ctc.Steps) -> list[Character]:
        width, (starts, confidences) = line.shape[1], ctc.decode(steps)
        step_share, symbols = _padded_width(width) / width / len(steps), steps["symbol"][starts]
        runs = zip(starts.tolist(), symbols.tolist(), confidences.tolist(), strict=True)
        return [
            Character(self._symbols[symbol], min(1, (step + 0.5) * step_share), confidence)
            for step, symbol, confidence in runs
        ]


def _stretched(line: Pixels) -> Pixels:
    height, width = line.shape[:2]
    needed = STROKE_PIXELS * LineImage(line).strokes * height / LINE_PIXELS
    return cast(
        Pixels, cv2.resize(line, (round(min(max(needed, width), STRETCH_MAX * width)), height))
    )


def _padded(line: Pixels) -> Pixels:
    height, width, channels = line.shape
    padded = np.full((height, _padded_width(width), channels), PADDING_LEVEL, np.uint8)
    padded[:, :width] = line
    return padded


def _padded_width(width: int) -> int:
    step = max(WIDTH_STEP_PIXELS_MIN, (1 << width.bit_length() - 1) // WIDTHS_PER_DOUBLING)
    return width + -width % step
