"""Trains the line detector, and writes its weights into the package."""

from functools import partial
from typing import Final

import torch
from torch.nn import functional

from pagemeter.engine.ocr.networks.page_network import CELL_PIXELS, LAYERS, WEIGHTS_FILE, forward
from training.convolutions import Network, to_input
from training.detector.batches import batches
from training.parallel import main

STEPS: Final = 8000


class Detector(Network):
    def __init__(self) -> None:
        super().__init__(LAYERS)

    def forward(self, batch: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
        pixels, lines = batch
        enlarge = partial(functional.interpolate, scale_factor=2)
        cells = forward(to_input(pixels), lambda name, inputs: self.layers[name](inputs), enlarge)
        truth = functional.pixel_unshuffle(lines[:, None], CELL_PIXELS)
        # A lone digit counts for as much as several letters of a long line.
        nearby = functional.avg_pool2d(truth.mean(1, keepdim=True), 9, 1, 4)
        weights = 1 + truth * 0.3 / (nearby + 0.06)
        return 10 * functional.binary_cross_entropy_with_logits(cells, truth, weights)


if __name__ == "__main__":
    main(Detector, batches, WEIGHTS_FILE, STEPS)
