"""Measures the direction of text in small patches, by the slope at which its edges line up best.

A detected box is too coarse for this: that of a short word is level, and that of a curve straight.
"""

import math
from collections.abc import Sequence
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.dewarping.regression import Floats
from pagemeter.engine.warp import Points

# In line heights: a few letters. A shorter word shows no direction.
PATCH_LENGTHS: Final = 1.6, 5
# More add time and no precision.
PATCHES_MAX: Final = 300
# A patch is resampled to this many rows, and cut into upright strips that are shifted singly.
ROWS: Final = 24
STRIPS: Final = 6
STRIP_PIXELS: Final = 10
# Relative to the box. Beside a book's spine, a line bends away by about this much.
_SLOPES: Final = np.linspace(-0.3, 0.3, 61)
# The coarse shape of a word, with its capital and its descenders, says nothing of its direction.
_FREQUENCIES: Final = np.arange(3, ROWS // 2 + 1)


def measure_slopes(pixels: Pixels, lines: Sequence[RotatedBox], line_height: float) -> Points:
    """For each patch, two points that lie on one row of text."""
    patches = [patch for line in lines for patch in _patches(line, line_height)]
    if not patches:
        return np.zeros((0, 2), complex)
    patches = patches[:: math.ceil(len(patches) / PATCHES_MAX)]
    x, y, length, height, angle = np.array(
        [(p.x, p.y, p.length, p.height, p.angle) for p in patches]
    ).T
    centers, along = x + 1j * y, np.exp(1j * angle)
    profiles = _edge_profiles(pixels, centers, along * length, 1j * along * height)
    slopes = _sharpest_slopes(profiles, length / height)
    half = along * length * (1 + 1j * slopes) / 2
    return np.asarray(np.column_stack([centers - half, centers + half]))


def _patches(line: RotatedBox, line_height: float) -> list[RotatedBox]:
    length = line.length / min(line.height, line_height)  # The box of a curve is higher.
    count = math.ceil(length / PATCH_LENGTHS[1]) if length >= PATCH_LENGTHS[0] else 0
    return [line.part(n / count, (n + 1) / count) for n in range(count)]


def _edge_profiles(pixels: Pixels, centers: Points, across: Points, down: Points) -> Floats:
    """By patch, strip and row, the change of level from the row above."""
    width = STRIPS * STRIP_PIXELS
    starts = centers[:, None] + np.outer(down, np.linspace(-0.5, 0.5, ROWS + 1))
    steps = np.outer(across, (np.arange(width) + 0.5) / width - 0.5)
    places = starts.astype(np.complex64)[..., None] + steps.astype(np.complex64)[:, None]
    places = places.reshape(-1, width)
    sampled = cv2.remap(
        pixels, places.real, places.imag, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    grey = cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY).astype(np.float32)
    strips = cv2.resize(grey, (STRIPS, len(grey)), interpolation=cv2.INTER_AREA)
    return np.diff(strips.reshape(-1, ROWS + 1, STRIPS).transpose(0, 2, 1)).astype(float)


def _sharpest_slopes(profiles: Floats, aspects: Floats) -> Floats:
    """Shifts the strips by each slope, as phases, and takes the one whose sum has most energy."""
    spectra = np.fft.rfft(profiles)[..., _FREQUENCIES]
    # Of each two strips that are so many apart. Their shift depends on nothing else.
    lags = np.arange(1, STRIPS)
    products = np.stack([(spectra[:, n:] * spectra[:, :-n].conj()).sum(1) for n in lags], axis=1)
    rises = _SLOPES * PATCH_LENGTHS[1]
    phases = np.exp(2j * np.pi * np.multiply.outer(np.outer(lags / STRIPS, _FREQUENCIES), rises))
    energies = (products.reshape(len(products), -1) @ phases.reshape(-1, len(rises))).real
    energies[abs(rises / aspects[:, None]) > _SLOPES[-1]] = 0
    best = energies[:, 1:-1].argmax(axis=1) + 1
    before, peak, after = (energies[range(len(best)), best + step] for step in (-1, 0, 1))
    offsets = (before - after) / np.minimum(2 * (before - 2 * peak + after), -1e-9)
    return np.asarray(np.interp(best + offsets, range(len(rises)), rises) / aspects)
