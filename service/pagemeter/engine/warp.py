"""The map between a page as it was sent and the same page with straight rows and columns."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import Block, Line, Phrase, Word
from pagemeter.documents.raster import PageImage

Points = NDArray[np.complex128]
"""Each is x + yi."""

MESH_STEP_PIXELS: Final = 32
# A side is followed at these shares of its length, since it may be curved.
_SHARES: Final = np.linspace(0, 1, 5).tolist()


@dataclass(frozen=True)
class Warp:
    mesh: Points
    """For each node of a square grid on the straight page, its place among the sent pixels."""
    scale: float
    """From pixels to the size that boxes refer to, on both pages."""

    def straighten(self, image: PageImage) -> PageImage:
        """Band by band, since a map of the whole would be larger than the image."""
        height, width = ((count - 1) * MESH_STEP_PIXELS for count in self.mesh.shape)
        xs = (np.arange(width) + 0.5) / MESH_STEP_PIXELS
        shares = (np.arange(MESH_STEP_PIXELS, dtype=np.float32) + 0.5) / MESH_STEP_PIXELS
        mesh = self.mesh - (0.5 + 0.5j)  # OpenCV counts from the center of a pixel.
        rows = (np.interp(xs, range(len(row)), row).astype(np.complex64) for row in mesh)
        pixels = np.empty((height, width, 3), np.uint8)
        bands = np.split(pixels, len(self.mesh) - 1)
        for band, (top, bottom) in zip(bands, pairwise(rows), strict=True):
            places = top + np.outer(shares, bottom - top)
            x, y = places.real, places.imag
            cv2.remap(image.pixels, x, y, cv2.INTER_CUBIC, band, cv2.BORDER_REPLICATE)
        return PageImage(pixels, round(width * self.scale), round(height * self.scale), image.dpi)

    def restore(self, box: RotatedBox) -> RotatedBox:
        """Where a box of the straight page lies on the sent one."""
        center, along = complex(box.x, box.y), cmath.rect(1, box.angle)
        line = [self._source(center + along * box.length * (share - 0.5)) for share in _SHARES]
        top, bottom = (self._source(center + along * box.height * d) for d in (-0.5j, 0.5j))
        length, angle = cmath.polar(line[-1] - line[0])
        level = cmath.rect(1, -angle)
        sags = [((point - line[0]) * level).imag for point in line]
        middle = (line[0] + line[-1] + (max(sags) + min(sags)) * 1j / level) / 2
        height = abs(((bottom - top) * level).imag) + max(sags) - min(sags)
        return RotatedBox(middle.real, middle.imag, length, height, angle)

    def restore_bounds(self, box: Box) -> Box:
        places = [(x, y) for share in _SHARES for n in (0, 1) for x, y in ((share, n), (n, share))]
        outline = (complex(box.left + x * box.width, box.top + y * box.height) for x, y in places)
        return Box.around((p.real, p.imag, p.real, p.imag) for p in map(self._source, outline))

    def restore_block(self, block: Block) -> Block:
        @cache  # Its lines, cells and passages must go on sharing their words.
        def word(old: Word) -> Word:
            return replace(old, box=self.restore(old.box))

        def lines(old: Sequence[Line]) -> list[Line]:
            return [
                Line([Phrase([*map(word, p.words)], self.restore(p.box)) for p in line.phrases])
                for line in old
            ]

        return replace(
            block,
            lines=lines(block.lines),
            box=self.restore_bounds(block.box),
            cells=[
                replace(cell, lines=lines(cell.lines), box=self.restore_bounds(cell.box))
                for cell in block.cells
            ],
            passages=[replace(each, lines=lines(each.lines)) for each in block.passages],
        )

    def _source(self, point: complex) -> complex:
        place = point / (self.scale * MESH_STEP_PIXELS)
        row = min(max(int(place.imag), 0), self.mesh.shape[0] - 2)
        column = min(max(int(place.real), 0), self.mesh.shape[1] - 2)
        corners = self.mesh[row : row + 2, column : column + 2].tolist()
        top, bottom = (left + (right - left) * (place.real - column) for left, right in corners)
        return complex(top + (bottom - top) * (place.imag - row)) * self.scale
