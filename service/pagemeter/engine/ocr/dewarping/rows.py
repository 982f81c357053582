"""Fits how far each point of a page must move up or down for its row to be level.

Points are in a frame in which the text is about upright, and spans -1 to 1 along its longer side.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pagemeter.engine.ocr.dewarping.regression import Floats, fit
from pagemeter.engine.warp import Points

# In line heights: the error of a patch's rise, and how far the boxes of one row differ in level.
PATCH_NOISE: Final = 0.035
LINK_NOISE: Final = 0.08
# Two boxes are taken for one row if they are this near to level. Rows lie 0.8 or more apart.
LINK_OFFSET_MAX: Final = 0.35
LINKS_KEPT_MIN: Final = 0.9
# Curl is a sum of Gaussian bumps on a grid of this many each way.
BUMPS: Final = 7
_KNOTS: Final = np.linspace(-1, 1, BUMPS)
# The deviations of the weights of skew, of the terms of perspective, and of the bumps.
_PERSPECTIVE: Final = 0.1, 0.1, 0.01, 0.01
_MODELS: Final = [
    np.array([0.1]),
    np.array(_PERSPECTIVE),
    *(np.array([*_PERSPECTIVE, *[size] * BUMPS**2]) for size in (0.002, 0.01)),
]
# Patches of one font err alike, so a richer model must win by this much in log evidence.
EVIDENCE_LEAD_MIN: Final = 3


@dataclass(frozen=True)
class Rows:
    extent: complex
    """Half of the text's width and height."""
    weights: Floats

    def level(self, points: Points) -> Points:
        return points + 1j * (_terms(points, self.extent)[..., : len(self.weights)] @ self.weights)


def fit_rows(pairs: Points, centers: Points, extent: complex, line_height: float) -> Rows:
    """`pairs` are the ends of the patches, and `centers` those of the detected boxes."""
    noise = np.full(len(pairs), PATCH_NOISE * line_height)
    terms, rises = _equations(pairs, extent)
    fits = [fit(terms[:, : len(priors)], rises, noise, priors) for priors in _MODELS]
    best = np.argmax([each.log_evidence - n * EVIDENCE_LEAD_MIN for n, each in enumerate(fits)])
    rows, priors = Rows(extent, fits[best].weights), _MODELS[best]
    # A label and its price fix their row far better than the directions of their letters do.
    links = centers[_neighbours(rows.level(centers), LINK_OFFSET_MAX * line_height)]
    terms, rises = _equations(np.vstack([pairs, links]), extent)
    noise = np.append(noise, np.full(len(links), LINK_NOISE * line_height))
    fitted = Rows(extent, fit(terms[:, : len(priors)], rises, noise, priors).weights)
    # A table of short, blurred words can mislead the patches. Its rows were then level before.
    before, after = (
        len(_neighbours(each, 2 * LINK_NOISE * line_height))
        for each in (centers, fitted.level(centers))
    )
    return fitted if after >= LINKS_KEPT_MIN * before - 2 else Rows(extent, np.zeros(1))


def _neighbours(centers: Points, offset_max: float) -> NDArray[np.intp]:
    """Pairs of indexes: each box, and the next one in its row."""
    steps = centers - centers[:, None]
    distances = np.where((steps.real > 0) & (abs(steps.imag) < offset_max), steps.real, np.inf)
    firsts = np.flatnonzero(np.isfinite(distances.min(axis=1)))
    return np.column_stack([firsts, distances.argmin(axis=1)[firsts]])


def _equations(pairs: Points, extent: complex) -> tuple[Floats, Floats]:
    first, second = pairs.T
    return _terms(second, extent) - _terms(first, extent), (first - second).imag


def _terms(points: Points, extent: complex) -> Floats:
    """Each is zero down the middle of the text, which stays where it is."""
    x, y = points.real, points.imag
    across, down = _bumps(x / extent.real) - _bumps(np.zeros(1)), _bumps(y / extent.imag)
    curl = (across[..., None] * down[..., None, :]).reshape(*x.shape, BUMPS**2)
    return np.concatenate([np.stack([x, x * y, x * x, x * x * y], axis=-1), curl], axis=-1)


def _bumps(places: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * ((places[..., None] - _KNOTS) / (_KNOTS[1] - _KNOTS[0])) ** 2))
