"""Trains the line recognizer, and writes its weights into the package."""

from typing import Final

import torch
from torch import nn

from pagemeter.engine.ocr.networks.line_network import (
    FRAME_OUTPUTS,
    LAYERS,
    SYMBOLS,
    WEIGHTS_FILE,
    Attribute,
)
from training.convolutions import Network, to_input
from training.parallel import main
from training.recognizer.batches import Batch, batches

STEPS: Final = 8000


class Recognizer(Network):
    def __init__(self) -> None:
        super().__init__(LAYERS)

    def forward(self, batch: Batch) -> torch.Tensor:
        """The losses of the symbols and of the attributes, for each character."""
        steps = nn.Sequential(*self.layers.values())(to_input(batch.strips))
        frames = steps.permute(0, 2, 3, 1).reshape(-1, FRAME_OUTPUTS)
        logits, attributes = frames.split([len(SYMBOLS), len(Attribute)], dim=1)
        # CTC's likelihood, over only the alignments that keep each character above its ink: all
        # frames are blank but for one, or two in a row, in each character's window.
        odds = logits[batch.frames, batch.symbols[:, None]] - logits[batch.frames, 0]
        odds = odds.masked_fill(~batch.is_allowed, -1e4)
        alignments = torch.cat([odds, odds[:, 1:] + odds[:, :-1]], dim=1).logsumexp(dim=1)
        symbols = (logits.logsumexp(dim=1) - logits[:, 0]).sum() - alignments.sum()
        marks = nn.functional.binary_cross_entropy_with_logits(
            attributes, batch.attributes, reduction="sum"
        )
        return torch.stack([symbols, marks]) / len(batch.symbols)


if __name__ == "__main__":
    main(Recognizer, batches, WEIGHTS_FILE, STEPS)
