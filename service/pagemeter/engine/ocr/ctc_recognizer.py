"""The bundled recognizer: a PP-OCR network with greedy CTC decoding."""

from collections.abc import Sequence

import numpy as np

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.network import Network, to_batch
from pagemeter.engine.ocr.recognition import Character


class CtcRecognizer:
    def __init__(self, network: Network) -> None:
        self._network = network
        # The first symbol is CTC's blank.
        self._alphabet = ["", *network.metadata("character").split("\n"), " "]
        self._ascii = [n for n, text in enumerate(self._alphabet) if "!" <= text <= "~"]

    def recognize(self, lines: Sequence[Pixels]) -> list[list[Character]]:
        # Lines go singly, since a batch spends most of its time on padding.
        return [self._recognize(line) for line in lines]

    def _recognize(self, line: Pixels) -> list[Character]:
        width = line.shape[1]
        padded_width = self._network.padded_width(width)
        # The padding is grey, as in training.
        batch = np.pad(to_batch(line), [(0, 0)] * 3 + [(0, padded_width - width)])
        probabilities = self._network.run(batch)[0]
        symbols = probabilities.argmax(axis=1)
        step_share = padded_width / width / len(symbols)
        steps = np.flatnonzero((symbols != 0) & (np.diff(symbols, prepend=0) != 0)).tolist()
        characters = [
            Character(
                self._alphabet[symbols[step]],
                min(1, (step + 0.5) * step_share),
                float(probabilities[step, symbols[step]]),
            )
            for step in steps
        ]
        if len(steps) == 1:
            likeliest = self._alphabet[self._ascii[probabilities[steps[0], self._ascii].argmax()]]
            return [characters[0]._replace(digit=likeliest if likeliest.isdecimal() else "")]
        return characters
