"""Runs a detector's network over an image of any size, in tiles, and skips its blank parts."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.networks.runtime import Network, Tensor

# A network's memory grows with its input, so a large image goes through it in tiles. Each has
# a margin, so that the lines at its edge are seen whole.
TILE_PIXELS: Final = 1024
NARROW_TILE_PIXELS: Final = 1280  # For an image that is one tile across, as an ordinary page is.
TILE_MARGIN_PIXELS: Final = 64

# A row or column whose levels, of 255, all lie this close together is blank.
BLANK_LEVELS_MAX: Final = 8
# PP-OCR weighs its whole input, and so overlooks a few words on an empty page. Where ink and
# its margins fill no more than this share, the blank rows and columns are left out.
SPARSE_SHARE_MAX: Final = 0.5
PAPER_MARGIN_PIXELS: Final = 64

_STRIDE_PIXELS: Final = 32  # The networks take only multiples of this.


def probability_map(network: Network, pixels: Pixels) -> Tensor:
    """Of each pixel, that it lies in a line. `pixels` are grey or BGR, as the network needs."""
    probabilities = np.zeros(pixels.shape[:2], np.float32)
    height, width = pixels.shape[:2]
    longest = NARROW_TILE_PIXELS if min(height, width) <= TILE_PIXELS else TILE_PIXELS
    tiles = product(_tiles(height, longest), _tiles(width, longest))
    for (rows, seen_rows), (columns, seen_columns) in tiles:
        found = _tile_probabilities(network, pixels[seen_rows, seen_columns])
        found = found[rows.start - seen_rows.start :, columns.start - seen_columns.start :]
        probabilities[rows, columns] = found[
            : rows.stop - rows.start, : columns.stop - columns.start
        ]
    return probabilities


def _tile_probabilities(network: Network, tile: Pixels) -> Tensor:
    grey = tile if tile.ndim == 2 else cv2.cvtColor(tile, cv2.COLOR_BGR2GRAY)
    rows, columns = (_near_ink(grey, axis) for axis in (1, 0))
    if len(rows) * len(columns) > SPARSE_SHARE_MAX * grey.size:
        return _infer(network, tile)
    probabilities = np.zeros(grey.shape, np.float32)
    if len(rows) and len(columns):
        probabilities[np.ix_(rows, columns)] = _infer(network, tile[np.ix_(rows, columns)])
    return probabilities


def _infer(network: Network, pixels: Pixels) -> Tensor:
    height, width = pixels.shape[:2]
    padding = (0, -height % _STRIDE_PIXELS), (0, -width % _STRIDE_PIXELS), (0, 0)
    return network.run(np.pad(pixels, padding[: pixels.ndim], "edge"))[0, :height, :width]


def _near_ink(grey: cv2.typing.MatLike, axis: int) -> NDArray[np.intp]:
    inked = np.ptp(grey, axis) > BLANK_LEVELS_MAX
    reach = np.ones((2 * PAPER_MARGIN_PIXELS + 1, 1), np.uint8)
    return np.flatnonzero(cv2.dilate(inked.astype(np.uint8)[:, np.newaxis], reach))


def _tiles(side: int, longest: int) -> Iterator[tuple[slice, slice]]:
    """Split a side evenly. Each part comes with the wider part that the model sees."""
    step = math.ceil(side / math.ceil(side / longest))
    for start in range(0, side, step):
        stop = min(side, start + step)
        yield (
            slice(start, stop),
            slice(max(0, start - TILE_MARGIN_PIXELS), stop + TILE_MARGIN_PIXELS),
        )
