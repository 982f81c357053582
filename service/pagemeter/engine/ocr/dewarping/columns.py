"""Fits the lean of a page's columns, in the frame of `rows`, once its rows are level."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from pagemeter.engine.ocr.dewarping.regression import fit
from pagemeter.engine.warp import Points

# In line heights: how far apart two edges of one column are compared, and the error of an edge.
DISTANCES: Final = 0.7, 6
EDGE_NOISE: Final = 0.1
# A camera that is held at 30 degrees gives less.
LEAN_MAX: Final = 0.35
_PRIORS: Final = np.array([0.1, 0.1])
# Ragged edges line up in some direction by chance. A true lean aligns this many more, or more.
ALIGNED_GAIN_MIN: Final = 1.4
ALIGNED_PAIRS_MIN: Final = 12


@dataclass(frozen=True)
class Columns:
    shear: float = 0
    convergence: float = 0

    def upright(self, points: Points) -> Points:
        """The homography that keeps rows level, and makes these columns parallel."""
        depths = np.maximum(1 + self.convergence * points.imag, 0.3)  # The horizon is at 0.
        return np.asarray((points - self.shear * points.imag) / depths)


def fit_columns(starts: Points, ends: Points, line_height: float) -> Columns:
    """From the two ends of each detected line."""
    alignments = starts, ends, (starts + ends) / 2
    upper, lower = np.hstack([_pairs(edges, line_height) for edges in alignments])
    steps, noise = lower - upper, EDGE_NOISE * line_height
    # A column that crosses the middle row at x leans by shear + convergence * x.
    terms = np.column_stack([steps.imag, (upper.conj() * lower).imag])
    weights = fit(terms, steps.real, noise, _PRIORS).weights
    before, after = (np.sum(abs(steps.real - shift) < noise) for shift in (0, terms @ weights))
    is_proven = after >= ALIGNED_GAIN_MIN * before + ALIGNED_PAIRS_MIN
    return Columns(*weights) if is_proven else Columns()


def _pairs(edges: Points, line_height: float) -> Points:
    """Those that could be of one column."""
    steps = (edges - edges[:, None]) / line_height
    is_near = (DISTANCES[0] < steps.imag) & (steps.imag < DISTANCES[1])
    return edges[np.array(np.nonzero(is_near & (abs(steps.real) < LEAN_MAX * steps.imag)))]
