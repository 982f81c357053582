"""Greedy CTC decoding, with a confidence for each character."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pagemeter.engine.ocr.networks.runtime import Tensor

# A step's likeliest symbol, and its rival: the likeliest other one that is not the blank.
STEP: Final = np.dtype(
    [
        *(("symbol", np.intp), ("logit", np.float32), ("probability", np.float32)),
        *(("rival", np.intp), ("rival_probability", np.float32)),
    ]
)
Steps = NDArray[np.void]


def number_alike(forms: Sequence[str]) -> NDArray[np.intp]:
    """For each symbol, a number that it shares with those of the same form."""
    return np.unique(forms, return_inverse=True)[1]


def best_steps(logits: Tensor, alike: NDArray[np.intp]) -> Steps:
    """A doubt between two symbols that are `alike` is none. The first symbol is the blank."""
    steps = np.zeros(len(logits), STEP)
    rows, symbols = np.arange(len(logits)), logits.argmax(axis=1)
    steps["symbol"], steps["logit"] = symbols, logits[rows, symbols]
    odds = logits - steps["logit"][:, np.newaxis]
    np.exp(odds, out=odds)
    steps["probability"] = 1 / odds.sum(axis=1)
    odds[:, 0] = odds[rows, symbols] = 0
    steps["rival"] = odds.argmax(axis=1)
    rivals = odds[rows, steps["rival"]] * steps["probability"]
    is_alike = alike[steps["rival"]] == alike[symbols]
    steps["probability"] += rivals * is_alike
    steps["rival_probability"] = rivals * ~is_alike
    return steps


def decode(steps: Steps) -> tuple[NDArray[np.intp], Tensor]:
    """Each character's first step, and how sure it is that it is there and that none follows it."""
    symbols, rivals = steps["symbol"], steps["rival"]
    starts = np.flatnonzero((symbols != 0) & (np.diff(symbols, prepend=0) != 0))
    # A character can span several steps, of which the first is often half a blank.
    present = np.maximum.reduceat(steps["probability"] * (symbols != 0), starts)
    # A rival that is the symbol before or after it would give the same text.
    around = np.pad(symbols, 1)
    doubts = steps["rival_probability"] * ((rivals != around[:-2]) & (rivals != around[2:]))
    # The first character also answers for what may have been dropped before it.
    dropped = np.maximum.reduceat(doubts, np.where(starts == starts[:1], 0, starts))
    return starts, np.minimum(present, 1 - dropped)
