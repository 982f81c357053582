"""Rectangles at any angle. The y axis points down, so angles run clockwise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
"""Rows, columns, and blue, green and red, as the models were trained."""


@dataclass(frozen=True)
class RotatedBox:
    """The place of one run of text."""

    x: float
    """With `y`, the centre."""
    y: float
    length: float
    height: float
    angle: float
    """The direction of reading, in radians from the x axis."""

    @property
    def aspect(self) -> float:
        return self.length / self.height

    def turned(self, quarters: int) -> Self:
        """The same rectangle, read in another direction."""
        length, height = (self.height, self.length) if quarters % 2 else (self.length, self.height)
        return replace(
            self, length=length, height=height, angle=self.angle + quarters * math.pi / 2
        )

    def facing(self, angle: float) -> Self:
        """The same rectangle, read in the one of its four directions that is nearest `angle`."""
        return self.turned(round((angle - self.angle) / (math.pi / 2)))

    def centre(self, axis: float) -> tuple[float, float]:
        """The centre, along and across an axis at the given angle."""
        cos, sin = math.cos(axis), math.sin(axis)
        return self.x * cos + self.y * sin, self.y * cos - self.x * sin

    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        cos, sin = abs(math.cos(self.angle)), abs(math.sin(self.angle))
        dx = (self.length * cos + self.height * sin) / 2
        dy = (self.length * sin + self.height * cos) / 2
        return self.x - dx, self.y - dy, self.x + dx, self.y + dy


def common_axis(strips: Sequence[RotatedBox]) -> float:
    """The angle along which most of the text lies. It may point either way along the lines."""
    angles = np.array([strip.angle for strip in strips])
    # A square has no direction, and a long line has a sure one.
    weights = np.array([strip.aspect - 0.99 for strip in strips])
    # Doubling makes opposite directions equal. The median then sheds lines that run across.
    mean = float(np.angle(np.sum(weights * np.exp(2j * angles)))) / 2
    offsets = (angles - mean + math.pi / 2) % math.pi - math.pi / 2
    return mean + float(np.quantile(offsets, 0.5, weights=weights, method="inverted_cdf"))
