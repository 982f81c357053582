"""Places what PDFium measures in the pixels of the page as a viewer shows it."""

import math

import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import RotatedBox, rotate
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.text_layer.glyphs import Edges


class PageTransform:
    """From the page's own space to pixels, through its crop box and its rotation."""

    def __init__(self, page: PdfPage) -> None:
        left, bottom, right, top = page.handle.get_bbox()
        self._center = complex(left + right, bottom + top) / 2
        self._middle = complex(page.width, page.height) / 2
        self._rotation = math.radians(page.handle.get_rotation())
        self.scale = max(page.width, page.height) / max(page.handle.get_size())
        self._factor = self.scale * complex(math.cos(self._rotation), math.sin(self._rotation))

    def __call__(self, edges: Edges, direction: float = 0) -> RotatedBox:
        left, bottom, right, top = edges
        center = complex(*rotate((left + right) / 2, (bottom + top) / 2, direction))
        at = (center - self._center).conjugate() * self._factor + self._middle
        length, height = (right - left) * self.scale, (top - bottom) * self.scale
        angle = math.remainder(self._rotation - direction, math.tau)
        return RotatedBox(at.real, at.imag, length, height, angle)

    def bounds(
        self, edges: NDArray[np.float64], directions: NDArray[np.float64] | float = 0
    ) -> NDArray[np.float64]:
        """The left, top, right and bottom in pixels, for each row of `edges`."""
        left, bottom, right, top = edges.T
        corners = np.array([x + 1j * y for x in (left, right) for y in (bottom, top)])
        at = (corners * np.exp(1j * directions) - self._center).conj() * self._factor + self._middle
        return np.column_stack([at.real.min(0), at.imag.min(0), at.real.max(0), at.imag.max(0)])
