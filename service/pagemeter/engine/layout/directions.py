"""The directions in which a page's text runs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox, rotate
from pagemeter.datamodel.page import Phrase
from pagemeter.engine.writing_systems import is_right_to_left

# The lines of a curled receipt differ by less. A diagonal watermark differs by more.
ANGLE_TOLERANCE_RADIANS: Final = math.radians(15)


@dataclass(frozen=True)
class Direction:
    angle: float
    is_mirrored: bool
    """Mirrored, right-to-left text is put in order like any other."""

    def upright(self, box: RotatedBox) -> Box:
        """The box on a page that is turned so that this direction runs to the right."""
        x, y = box.x, box.y
        if self.angle or box.angle:  # Each word of a digital page comes here several times, level.
            box = box.facing(self.angle)
            x, y = box.center(self.angle)
        x = -x if self.is_mirrored else x
        return Box.centered(x, y, box.length, box.height)

    def on_page(self, box: Box) -> RotatedBox:
        """The inverse of `upright`."""
        x, y = rotate(-box.x if self.is_mirrored else box.x, box.y, self.angle)
        return RotatedBox(x, y, box.width, box.height, self.angle)


def group_by_direction(phrases: Sequence[Phrase]) -> Iterator[tuple[Direction, list[Phrase]]]:
    """The direction with the most text comes first."""
    angles = np.array([phrase.box.angle for phrase in phrases])
    weights = np.array([len(phrase.text) for phrase in phrases])
    left = np.arange(len(phrases))
    while len(left):
        sectors = np.round(angles[left] / ANGLE_TOLERANCE_RADIANS).astype(int)
        sectors %= round(math.tau / ANGLE_TOLERANCE_RADIANS)
        fullest = np.bincount(sectors, weights[left]).argmax() * ANGLE_TOLERANCE_RADIANS
        offsets = (angles[left] - fullest + math.pi) % math.tau - math.pi
        is_near = abs(offsets) <= ANGLE_TOLERANCE_RADIANS
        median = np.quantile(
            offsets[is_near], 0.5, weights=weights[left[is_near]], method="inverted_cdf"
        )
        is_member = abs(offsets - median) <= ANGLE_TOLERANCE_RADIANS
        group = [phrases[index] for index in left[is_member]]
        is_mirrored = is_right_to_left("".join(phrase.text for phrase in group))
        yield Direction(float(fullest + median), is_mirrored), group
        left = left[~is_member]


def main_angle(phrases: Sequence[Phrase]) -> float:
    return next((direction.angle for direction, _ in group_by_direction(phrases)), 0.0)
