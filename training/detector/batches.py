"""Crops of pages at any size and angle, with clutter, as scanners and cameras give them."""

import random
from collections.abc import Iterator
from itertools import count
from typing import Final

import cv2
import numpy as np
import torch

from training.detector.pages import Page, collage, typeset
from training.recognizer.glyphs import Ink
from training.recognizer.texts import Texts
from training.recognizer.wear import CLOUDS, NOISE, patch

SIDE: Final = 256
CROPS: Final = 4
# A page costs as much to make as this many crops do to learn from, so it is used for a while.
BATCHES_PER_DOCUMENT: Final = 24
KEPT_PAGES_MAX: Final = 150
# Layout is trained on lower seeds.
FIRST_SEED: Final = 10**6


def batches(seed: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    rng = random.Random(seed)
    texts, pages = Texts(rng), list[Page]()
    for number in count(FIRST_SEED * (seed + 1)):
        pages = [*pages, *typeset(number), collage(texts, rng)][-KEPT_PAGES_MAX:]
        for _ in range(min(len(pages) // 2, BATCHES_PER_DOCUMENT)):
            crops = (_crop(rng.choice(pages), rng) for _ in range(CROPS))
            pixels, lines = map(np.stack, zip(*crops, strict=True))
            yield torch.from_numpy(pixels), torch.from_numpy(lines) / 255


def _crop(page: Page, rng: random.Random) -> tuple[Ink, Ink]:
    """It is worn at twice its size, as a scan is before the detector shrinks it."""
    em_pixels = rng.choice([rng.uniform(9, 18)] * 4 + [rng.uniform(7, 32), rng.uniform(16, 70)])
    degrees = rng.choice([0] * 8 + [90, 180, 270]) + rng.gauss(0, rng.choice([0, 0.5, 1, 3, 12]))
    rows, columns = np.nonzero(page.pixels[::16, ::16] < 200)
    place = rng.randrange(len(rows))
    x, y = (16 * n[place] + rng.gauss(0, 3 * page.em) for n in (columns, rows))
    matrix = cv2.getRotationMatrix2D((x, y), degrees, 2 * em_pixels / page.em)
    matrix[:, 2] += SIDE - x, SIDE - y
    matrix[0] *= rng.choice([1, rng.uniform(0.75, 1.15)])
    size = 2 * SIDE, 2 * SIDE
    pixels = cv2.warpAffine(page.pixels, matrix, size, borderValue=255)
    lines = cv2.warpAffine(page.lines, matrix, size)
    if em_pixels < 20 and rng.random() < 0.08:
        pixels = _watermarked(pixels, page, (x, y), rng)
    _add_clutter(pixels, lines, rng)
    halved = (
        cv2.resize(each, None, fx=0.5, fy=0.5) for each in (_copied(pixels, em_pixels, rng), lines)
    )
    return _lit(next(halved), rng), next(halved)


def _watermarked(pixels: Ink, page: Page, center: tuple[float, float], rng: random.Random) -> Ink:
    """Large pale letters must not hide or join the lines on them."""
    zoom = rng.uniform(130, 300) / page.em
    matrix = cv2.getRotationMatrix2D(center, rng.choice([0, 30, 45]), zoom)
    matrix[:, 2] += SIDE - center[0], SIDE - center[1]
    letters = 255 - cv2.warpAffine(page.pixels, matrix, pixels.shape, borderValue=255)
    paper = 255 - cv2.convertScaleAbs(letters, alpha=rng.uniform(0.1, 0.4))
    return cv2.multiply(pixels, paper, scale=1 / 255)


def _add_clutter(pixels: Ink, lines: Ink, rng: random.Random) -> None:
    side = len(pixels)
    for _ in range(rng.choice([0, 0, 0, 1, 3])):  # Rules, scratches and strokes of a pen.
        start = np.array([rng.randrange(side), rng.randrange(side)])
        steps = [[rng.gauss(0, 40), rng.gauss(0, 25)] for _ in range(rng.randint(1, 6))]
        steps = rng.choice([steps, [[side, rng.gauss(0, 3)]], [[rng.gauss(0, 3), side]]])
        path = (start + np.cumsum([[0, 0], *steps], axis=0)).astype(np.int32)
        cv2.polylines(pixels, [path], False, rng.randint(0, 150), rng.randint(1, 3), cv2.LINE_AA)
    for _ in range(rng.choice([0, 0, 0, 5, 60])):
        cv2.circle(pixels, (rng.randrange(side), rng.randrange(side)), rng.randint(0, 2), 0, -1)
    if rng.random() < 0.25:
        top, left = rng.randrange(-side // 2, side - 40), rng.randrange(-side // 2, side - 40)
        area = np.s_[
            max(0, top) : max(40, top + rng.randrange(40, side)),
            max(0, left) : max(40, left + rng.randrange(40, side)),
        ]
        pixels[area], lines[area] = _picture(pixels[area].shape, rng), 0


def _picture(shape: tuple[int, ...], rng: random.Random) -> Ink:
    """A photograph, a halftone, a barcode, a QR code, or what lies around the paper."""

    def noise(across: float, down: float) -> np.ndarray:
        cells = patch(NOISE, (int(shape[0] / down) + 2, int(shape[1] / across) + 2), rng)
        return cv2.resize(cells, shape[::-1], interpolation=method)

    method, size = rng.choice([cv2.INTER_CUBIC] * 4 + [cv2.INTER_NEAREST]), rng.uniform(3, 9)
    tones = (
        sum(noise(s * rng.uniform(1, 2), s) * rng.random() * s**0.4 for s in (3, 8, 20, 70)) * 18
    )
    tones += rng.uniform(50, 200)
    kinds = [tones, tones, 40 * (tones - 128), 40 * (tones - 128 + 70 * noise(2, 2))]
    kinds += [999 * noise(size / 2, 999), 999 * noise(size, size), tones / 8 + rng.uniform(0, 150)]
    return rng.choice(kinds).clip(0, 255).astype(np.uint8)


def _copied(pixels: Ink, em_pixels: float, rng: random.Random) -> Ink:
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 0.6 + em_pixels / 14))
    if em_pixels > 10 and rng.random() < 0.35:  # A fax or a copier, too light or too dark.
        grain = cv2.resize(patch(NOISE, (360, 360), rng), pixels.shape) * rng.uniform(0, 22)
        return cv2.compare(pixels + grain, rng.uniform(135, 200), cv2.CMP_GT)
    return pixels


def _lit(pixels: Ink, rng: random.Random) -> Ink:
    levels = pixels.astype(np.float32)
    if rng.random() < 0.1:  # The other side shows through.
        levels -= (255 - cv2.GaussianBlur(levels[:, ::-1], (0, 0), 1)) * rng.uniform(0.03, 0.15)
    if rng.random() < 0.12:
        area = levels[rng.choice([0, rng.randrange(SIDE)]) :]
        area[:] = rng.choice([255 - area, area * rng.uniform(0.55, 0.9)])
    if rng.random() < 0.6:
        paper, contrast = rng.uniform(150, 255), rng.uniform(0.3, 1)
        shading = 1 + patch(CLOUDS, levels.shape, rng) * rng.choice([0, 0.01, 0.04])
        levels = paper * shading * (1 - contrast * (1 - levels / 255))
    levels += patch(NOISE, levels.shape, rng) * rng.choice([0, 0, 2, 5])
    pixels = levels.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        quality = cv2.IMWRITE_JPEG_QUALITY, rng.randint(35, 85)
        return cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], 0)
    return pixels
