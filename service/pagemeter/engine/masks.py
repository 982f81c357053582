"""Masks of a page's pixels: their components, and the rows that are worth a search."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import Box

Mask = cv2.typing.MatLike
Rows = NDArray[np.intp]


def inked_rows(image: Mask, margin: int) -> Rows:
    """The rows near a change of level, across or down. A page without its text has few."""
    rows = image.reshape(len(image), -1)
    low, high = rows.min(axis=1), rows.max(axis=1)
    changes = (low != high) | (np.diff(low, prepend=low[0]) != 0)
    reach = np.ones((2 * margin + 1, 1), np.uint8)
    return np.flatnonzero(cv2.dilate(changes.view(np.uint8)[:, np.newaxis], reach))


def components(mask: Mask, rows: Rows | None = None) -> list[Box]:
    """The bounds of each. If the mask holds only these `rows` of an image, they are the image's."""
    ys = range(len(mask)) if rows is None else rows.tolist()
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [
        Box(x, ys[y], x + w, ys[y + h - 1] + 1) for x, y, w, h in map(cv2.boundingRect, contours)
    ]
