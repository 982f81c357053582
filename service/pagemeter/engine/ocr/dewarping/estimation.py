"""Decides whether a page needs straightening, and builds the mesh that does it."""

import cmath
import math
from collections.abc import Callable, Sequence
from statistics import median
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import PageImage
from pagemeter.engine.ocr.dewarping.columns import fit_columns
from pagemeter.engine.ocr.dewarping.rows import fit_rows
from pagemeter.engine.ocr.dewarping.slopes import measure_slopes
from pagemeter.engine.warp import MESH_STEP_PIXELS, Points, Warp

# Fewer patches do not show a page's shape.
PATCHES_MIN: Final = 10
# Lines are compared in pairs, and this many show the shape of any page.
LINES_MAX: Final = 400
# In line heights, from the middle of the text. Layout follows rows and columns that drift less.
ROW_DRIFT_MIN: Final = 0.25
COLUMN_DRIFT_MIN: Final = 0.7
# Of the image's sides: how far the straight page may reach beyond them.
GROWTH_MAX: Final = 0.25
# OpenCV remaps no longer side.
SIDE_PIXELS_MAX: Final = 24_000
# Each step of inverting the map makes this share of its correction, which keeps it from swinging.
INVERSION_STEPS: Final = 16
INVERSION_DAMPING: Final = 0.7
# A cell of the mesh that grows or shrinks more than this shows that the fit has failed.
STRETCH_MAX: Final = 4


def estimate_warp(image: PageImage, boxes: Sequence[RotatedBox], angle: float) -> Warp | None:
    """None if turning the page by `angle` is enough."""
    lines = [box.facing(angle) for box in boxes[:: math.ceil(len(boxes) / LINES_MAX) or 1]]
    lines = [line for line in lines if line.aspect >= 1 / 2]
    if not lines or max(image.pixels.shape) > SIDE_PIXELS_MAX:
        return None
    line_height = median(line.height for line in lines)
    if len(pairs := measure_slopes(image.pixels, lines, line_height)) < PATCHES_MIN:
        return None

    ends = np.array([[complex(e.x, e.y) for e in (b.part(0, 0), b.part(1, 1))] for b in lines])
    turn = cmath.rect(1, angle)
    low, high = _corners(ends / turn)
    extent = (high - low + complex(line_height, line_height)) / 2
    origin, unit = turn * (low + high) / 2, max(extent.real, extent.imag)
    pairs, ends = ((points - origin) / (turn * unit) for points in (pairs, ends))
    line_height /= unit
    rows = fit_rows(pairs, ends.mean(axis=1), extent / unit, line_height)
    levelled = rows.level(ends)
    columns = fit_columns(levelled[:, 0], levelled[:, 1], line_height)
    row_drift = abs(levelled - ends).max() / line_height
    column_drift = abs((columns.upright(levelled) - levelled).real).max() / line_height
    if row_drift < ROW_DRIFT_MIN and column_drift < COLUMN_DRIFT_MIN:
        return None

    def straighten(points: Points) -> Points:
        return unit * columns.upright(rows.level((points - origin / turn) / unit))

    height, width = image.pixels.shape[:2]
    corners = np.array([0, width, complex(width, height), 1j * height]) / turn
    outline = corners + np.outer(np.linspace(0, 1, 8), np.roll(corners, 1) - corners)
    mesh = _invert(straighten, outline, origin / turn)
    return None if mesh is None else Warp(mesh * turn, image.scale)


def _corners(points: Points) -> tuple[complex, complex]:
    x, y = points.real, points.imag
    return complex(x.min(), y.min()), complex(x.max(), y.max())


def _invert(
    straighten: Callable[[Points], Points], outline: Points, fixed: complex
) -> Points | None:
    """By fixed-point iteration, since `straighten` is near to a shift that takes `fixed` to 0."""
    (low, high), (first, last) = _corners(outline - fixed), _corners(straighten(outline))
    low, high = low - GROWTH_MAX * (high - low), high + GROWTH_MAX * (high - low)
    xs = np.arange(max(low.real, first.real), min(high.real, last.real), MESH_STEP_PIXELS)
    ys = np.arange(max(low.imag, first.imag), min(high.imag, last.imag), MESH_STEP_PIXELS)
    xs, ys = (np.append(side, side[-1] + MESH_STEP_PIXELS) for side in (xs, ys))
    wanted = xs + 1j * ys[:, None]
    mesh = wanted + fixed
    for _ in range(INVERSION_STEPS):
        mesh += INVERSION_DAMPING * (wanted - straighten(mesh))
    areas = (np.diff(mesh, axis=1)[1:].conj() * np.diff(mesh, axis=0)[:, 1:]).imag
    stretches = areas / MESH_STEP_PIXELS**2
    is_sound = stretches.min() > 1 / STRETCH_MAX**2 and stretches.max() < STRETCH_MAX**2
    return mesh if is_sound else None
