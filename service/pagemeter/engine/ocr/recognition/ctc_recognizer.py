"""The bundled recognizer: a PP-OCR network with greedy CTC decoding."""

import unicodedata
from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.networks.graphs import OutputLayer
from pagemeter.engine.ocr.networks.runtime import Network, Tensor
from pagemeter.engine.ocr.recognition.lines import Character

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

# A step's likeliest symbol, and its rival: the likeliest other one that is not the blank.
_STEP: Final = np.dtype(
    [
        *(("symbol", np.intp), ("logit", np.float32), ("probability", np.float32)),
        *(("rival", np.intp), ("rival_probability", np.float32)),
    ]
)
_Steps = NDArray[np.void]


class CtcRecognizer:
    def __init__(self, network: Network, layer: OutputLayer) -> None:
        self._network = network
        order = np.argsort(layer.symbols)  # The blank stays first.
        self._symbols = [layer.symbols[index] for index in order]
        self._weights, self._biases = layer.weights[order], layer.biases[order]
        folded = [unicodedata.normalize("NFKC", symbol).lower() for symbol in self._symbols]
        self._letters = np.unique(folded, return_inverse=True)[1]
        """For each symbol, a number that it shares with its other case and its full-width form."""
        self._common = slice(sum(symbol < FIRST_RARE_SYMBOL for symbol in self._symbols))
        self._space = self._symbols.index(" ")

    def recognize(self, lines: Sequence[Pixels]) -> list[list[Character]]:
        if not lines:
            return []
        # Lines go singly, since a batch spends most of its time on padding. Those of one shape go
        # in a row, since each change of shape costs as much as reading a word.
        order = sorted(range(len(lines)), key=lambda index: lines[index].shape)
        by_index = {index: self._network.run(_padded(lines[index])).copy() for index in order}
        features = [by_index[index] for index in range(len(lines))]
        lengths = [len(steps) for steps in features]
        best = self._classify(np.vstack(features), np.repeat(range(len(lines)), lengths))
        return list(map(self._decode, lines, np.split(best, np.cumsum(lengths)[:-1])))

    def _classify(self, features: Tensor, line_numbers: NDArray[np.intp]) -> _Steps:
        best = self._best(features, self._common)
        is_weak = best["logit"] < WEAK_LOGIT_MAX
        best[is_weak] = self._best(features[is_weak], slice(None))
        is_beside_rare = np.isin(line_numbers, line_numbers[best["symbol"] >= self._common.stop])
        is_open = is_beside_rare & ~is_weak & (best["logit"] < DECISIVE_LOGIT_MIN)
        best[is_open] = self._best(features[is_open], slice(None))
        return best

    def _best(self, features: Tensor, among: slice) -> _Steps:
        best = np.zeros(len(features), _STEP)
        for start in range(0, len(features), SCORED_STEPS_MAX):
            steps = best[start : start + SCORED_STEPS_MAX]
            logits = self._logits(features[start : start + SCORED_STEPS_MAX], among)
            rows, symbols = np.arange(len(steps)), logits.argmax(axis=1)
            steps["symbol"], steps["logit"] = symbols, logits[rows, symbols]
            logits -= steps["logit"][:, np.newaxis]
            odds = np.exp(logits, out=logits)
            steps["probability"] = 1 / odds.sum(axis=1)
            odds[:, 0] = odds[rows, symbols] = 0
            steps["rival"] = odds.argmax(axis=1)
            rivals = odds[rows, steps["rival"]] * steps["probability"]
            # Small capitals are clear letters, though their case is in doubt.
            is_same = self._letters[steps["rival"]] == self._letters[symbols]
            steps["probability"] += rivals * is_same
            rivals[is_same] = 0
            is_space = steps["rival"] == self._space
            steps["rival_probability"] = np.where(
                is_space, rivals.clip(max=SPACE_DOUBT_MAX), rivals
            )
        return best

    def _logits(self, features: Tensor, among: slice) -> Tensor:
        logits = features @ self._weights[among].T
        logits += self._biases[among]
        return logits

    def _decode(self, line: Pixels, steps: _Steps) -> list[Character]:
        width, symbols = line.shape[1], steps["symbol"]
        step_share = _padded_width(width) / width / len(symbols)
        starts = np.flatnonzero((symbols != 0) & (np.diff(symbols, prepend=0) != 0))
        confidences = _confidences(steps, starts)
        runs = zip(starts.tolist(), symbols[starts].tolist(), confidences.tolist(), strict=True)
        return [
            Character(self._symbols[symbol], min(1, (step + 0.5) * step_share), confidence)
            for step, symbol, confidence in runs
        ]


def _confidences(steps: _Steps, starts: NDArray[np.intp]) -> Tensor:
    """For each character: that it is there, and that no other was dropped before the next one."""
    symbols, rivals = steps["symbol"], steps["rival"]
    # A character can span several steps, of which the first is often half a blank.
    present = np.maximum.reduceat(steps["probability"] * (symbols != 0), starts)
    # A rival that is the symbol before or after it would give the same text.
    is_other = (rivals != np.roll(symbols, 1)) & (rivals != np.roll(symbols, -1))
    dropped = np.maximum.reduceat(steps["rival_probability"] * is_other, starts)
    return np.asarray(np.minimum(present, 1 - dropped))


def _padded(line: Pixels) -> Pixels:
    height, width, channels = line.shape
    padded = np.full((height, _padded_width(width), channels), PADDING_LEVEL, np.uint8)
    padded[:, :width] = line
    return padded


def _padded_width(width: int) -> int:
    step = max(WIDTH_STEP_PIXELS_MIN, (1 << width.bit_length() - 1) // WIDTHS_PER_DOUBLING)
    return width + -width % step
