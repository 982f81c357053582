"""Bayesian linear regression that outliers do not move."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The tolerance shrinks in these steps, so that a fit which starts far off still finds its data.
_ANNEALING: Final = (8, 4, 2, 1.5, 1, 1)
# In standard deviations. The Cauchy loss gives an error of this size half its weight.
_HALF_WEIGHT_ERROR: Final = 2


class Fit(NamedTuple):
    weights: Floats
    log_evidence: float
    """Higher for the model that explains the data better for its number of terms."""


def fit(terms: Floats, targets: Floats, noise: Floats | float, priors: Floats) -> Fit:
    """`noise` and `priors` are the standard deviations of each target and of each weight."""
    design, wanted = (terms.T / noise).T * priors, targets / noise
    errors, identity = wanted, np.eye(len(priors))
    for tolerance in _ANNEALING:
        weighted = design.T / (1 + (errors / (_HALF_WEIGHT_ERROR * tolerance)) ** 2)
        precision = weighted @ design + identity
        solution = np.linalg.solve(precision, weighted @ wanted)
        errors = wanted - design @ solution
    misfit = _HALF_WEIGHT_ERROR**2 * np.log1p((errors / _HALF_WEIGHT_ERROR) ** 2).sum()
    cost = misfit + solution @ solution + np.linalg.slogdet(precision)[1]
    return Fit(solution * priors, -float(cost) / 2)
