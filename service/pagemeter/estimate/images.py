"""Claude's image tokens: one per patch, after the image is scaled to fit two limits."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pagemeter.providers.catalog import Model

PATCH_PIXELS: Final = 28
# Integer dpi values. The last stands for all higher ones: even a tiny page then hits the limits.
DENSITIES: Final = np.array([*range(50, 1201), 100_000])

_POINTS_PER_INCH: Final = 72


@dataclass(frozen=True)
class Tier:
    edge_pixels: int
    tokens: int


STANDARD: Final = Tier(1568, 1568)
HIGH: Final = Tier(2576, 4784)


def tier_of(model: Model) -> Tier | None:
    """None if how it counts image tokens is not known."""
    version = model.claude_version or ()
    return HIGH if version >= (4, 7) else STANDARD if version >= (3,) else None


def image_tokens(width: int, height: int, tier: Tier) -> int:
    return int(_tokens(max(width, height), min(width, height), tier))


@lru_cache(4096)
def page_ceiling(width_points: float, height_points: float, tier: Tier) -> int:
    """The maximum over all densities and roundings, since the provider chooses both."""
    sides = np.outer(sorted((width_points, height_points)), DENSITIES) / _POINTS_PER_INCH
    sides = sides.round(6)  # Otherwise a floating-point error could add a whole pixel.
    short, long = np.hstack([np.floor(sides), np.round(sides), np.ceil(sides)]).clip(1)
    return int(_tokens(long, short, tier).max())


def _tokens(long: ArrayLike, short: ArrayLike, tier: Tier) -> NDArray[np.float64]:
    """A vectorized binary search for the longest edge that fits both limits."""
    aspect = np.divide(long, short)
    most = np.minimum(long, tier.edge_pixels // PATCH_PIXELS * PATCH_PIXELS)

    def patches(edge: NDArray[np.float64]) -> NDArray[np.float64]:
        other = np.round(edge / aspect).clip(1)
        return np.asarray(np.ceil(edge / PATCH_PIXELS) * np.ceil(other / PATCH_PIXELS))

    edge = np.zeros_like(aspect)
    for bit in reversed(range(tier.edge_pixels.bit_length())):
        longer = edge + 2**bit
        edge = np.where((longer <= most) & (patches(longer) <= tier.tokens), longer, edge)
    return patches(edge)
