"""Crops a set line as the detector would, and degrades it as printers, scanners and cameras do."""

import random
from typing import Final, NamedTuple

import cv2
import numpy as np

from pagemeter.engine.ocr.networks.line_network import HEIGHT_PIXELS, OTHER, SYMBOLS, Attribute
from training.recognizer.glyphs import BASELINE, EM, HEIGHT, MARGIN, Ink, Line

NOISE: Final = np.random.default_rng(0).normal(0, 1, (400, 4000)).astype(np.float32)
CLOUDS: Final = cv2.GaussianBlur(NOISE, (0, 0), 9) * 30


class Sample(NamedTuple):
    pixels: Ink
    symbols: list[int]
    centers: list[float]
    spans: list[tuple[Attribute, float, float]]


def photograph(line: Line, neighbour: Ink, kind: str, rng: random.Random) -> Sample:
    """`neighbour` is another line, which may show above, below or through the paper."""
    rows = np.flatnonzero(line.ink.max(axis=1) > 100)
    top, bottom = (rows[0], rows[-1]) if len(rows) > 12 else (BASELINE - 0.7 * EM, BASELINE)
    height = max(
        EM * rng.triangular(0.9, rng.choice([1.55, 1.55, 1.95]), 1.22),
        (bottom - top) * rng.uniform(0.95, 1.2),
    )
    slack = max(0.05 * EM, (height - bottom + top) / 2)
    middle = (top + bottom) / 2 + rng.gauss(0, 0.35 * slack)
    ink = _with_marks(printed(line.ink, kind, rng), line, neighbour, rng)
    start, stop = (MARGIN - EM * rng.triangular(-0.03, 0.7, 0.2) for _ in range(2))
    zoom = HEIGHT_PIXELS / height
    across = zoom * rng.choice(
        [1, 1, rng.uniform(0.82, 1.2), rng.uniform(0.65, 1.1) if kind == "receipt" else 1]
    )
    width = max(8, round((ink.shape[1] - start - stop) * across))
    shear, slope = rng.gauss(0, rng.choice([0.01, 0.01, 0.1])), rng.gauss(0, 1.2) / width
    matrix = np.array(
        [
            [across, shear * zoom, -across * start - shear * zoom * middle],
            [slope * across, zoom, HEIGHT_PIXELS / 2 - zoom * middle - slope * width / 2],
        ]
    )
    pixels = cv2.warpAffine(
        _scanned(ink, neighbour, rng),
        matrix,
        (width, HEIGHT_PIXELS),
        borderMode=cv2.BORDER_REPLICATE,
    )
    pixels = cv2.normalize(pixels, None, 0, 255, cv2.NORM_MINMAX)
    centers = [(x - start) * across for x in line.centers]
    spans = [
        (name, (left - start) * across, (right - start) * across)
        for name, left, right in line.spans
    ]
    if kind == "prose" and len(centers) > 10 and rng.random() < 0.03:
        symbols = [s if SYMBOLS[s] == " " else SYMBOLS.index(OTHER) for s in line.symbols]
        return Sample(pixels[::-1, ::-1], symbols[::-1], [width - x for x in centers[::-1]], [])
    return Sample(255 - pixels if rng.random() < 0.05 else pixels, line.symbols, centers, spans)


def patch(texture: np.ndarray, shape: tuple[int, ...], rng: random.Random) -> np.ndarray:
    top, left = (
        rng.randrange(whole - part) for whole, part in zip(texture.shape, shape, strict=True)
    )
    return texture[top : top + shape[0], left : left + shape[1]]


def printed(ink: Ink, kind: str, rng: random.Random) -> Ink:
    if rng.random() < (0.45 if kind == "receipt" else 0.02):  # A till's printer has few dots.
        across, down = rng.uniform(1.6, 2.6), rng.uniform(1.6, 2.8)
        dots = cv2.resize(ink, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_AREA)
        dots = cv2.threshold(dots, 70, 255, cv2.THRESH_BINARY)[1]
        if rng.random() < 0.5:  # Some of them fail.
            dots[patch(NOISE, dots.shape, rng) > rng.uniform(0.8, 2)] = 0
        ink = cv2.resize(dots, ink.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if rng.random() < (0.3 if kind == "receipt" else 0.05):  # Thermal print fades in streaks.
        streaks = patch(CLOUDS, ink.shape, rng) * 0.2
        streaks += patch(NOISE, (1, ink.shape[1]), rng) * rng.uniform(0, 0.25)
        ink = (ink * (0.8 + streaks).clip(0.2, 1)).astype(np.uint8)
    return ink


def _with_marks(ink: Ink, line: Line, neighbour: Ink, rng: random.Random) -> Ink:
    """Strike-outs, and what is not to be read: rules, borders, teeth and other lines."""
    ink, width = ink.copy(), ink.shape[1]

    def draw(x0: float, y0: float, x1: float, y1: float, level: int = 255) -> None:
        cv2.line(
            ink,
            (round(x0), round(y0)),
            (round(x1), round(y1)),
            level,
            rng.choice([1, 1, 2]),
            cv2.LINE_AA,
        )

    for _, start, stop in (span for span in line.spans if span[0] is Attribute.STRUCK):
        y, tilt = BASELINE - EM * rng.uniform(0.2, 0.38), rng.choice([0, 0, rng.gauss(0, 2)])
        if rng.random() < 0.45:  # Tracked changes underline what replaces it.
            draw(stop, BASELINE + 4, stop + rng.uniform(30, 120), BASELINE + 4)
        for dy in rng.choice([[0], [0], [0], [-1, 1], [-2, 3]]):
            draw(start - rng.uniform(0, 2), y + dy - tilt, stop + rng.uniform(-1, 2), y + dy + tilt)
    if rng.random() < 0.14:
        y, start = BASELINE + rng.uniform(0, 11), rng.choice([0, MARGIN, rng.uniform(0, width)])
        draw(start, y, rng.choice([width, width - MARGIN, start + 200]), y + rng.gauss(0, 1))
    if rng.random() < 0.06:
        draw(0, y := BASELINE - rng.uniform(24, 34), width, y)
    spaces = [
        x + 2
        for symbol, x in zip(line.symbols, line.centers, strict=True)
        if SYMBOLS[symbol] == " "
    ]
    for x in (MARGIN - rng.uniform(2, 12), width - MARGIN + rng.uniform(2, 12), *spaces[:1]):
        if rng.random() < 0.04:
            draw(x, 0, x + rng.gauss(0, 0.7), HEIGHT)
    tooth = rng.choice([0, BASELINE - 8, BASELINE - 28])
    for x in [*line.edges, width - MARGIN] * bool(line.edges):
        draw(x, tooth, x, BASELINE + 6)
        draw(x, BASELINE + 6, x - 1.05 * EM, BASELINE + 6)
    for direction in (-1, 1):
        if rng.random() < 0.3:
            shift = round(direction * EM * rng.uniform(1, 1.35))
            shared = min(width, neighbour.shape[1])
            area = ink[max(0, shift) : HEIGHT + min(0, shift), :shared]
            np.maximum(area, neighbour[max(0, -shift) : HEIGHT - max(0, shift), :shared], out=area)
    for _ in range(rng.choice([0] * 8 + [2, 10])):
        cv2.circle(
            ink, (rng.randrange(width), rng.randrange(HEIGHT)), rng.choice([0, 0, 1]), 255, -1
        )
    return ink


def _scanned(ink: Ink, neighbour: Ink, rng: random.Random) -> Ink:
    height, width = ink.shape
    paper = np.full(ink.shape, 255, np.uint8)
    if rng.random() < 0.08:  # A highlighter, a shaded cell or a shadow.
        left = rng.choice([0, rng.randrange(width)])
        paper[rng.randint(0, 24) : rng.randint(56, height), left : left + rng.randint(60, 600)] = (
            rng.randint(120, 235)
        )
    if rng.random() < 0.08:  # A watermark, a stamp, or the other side of the paper.
        zoom = rng.choice([1, 2, 3, 5, 8])
        matrix = cv2.getRotationMatrix2D(
            (MARGIN + rng.uniform(0, 100), BASELINE - 10),
            rng.choice([0, 15, 45]) * (zoom > 1),
            zoom,
        )
        matrix[0, 2] += rng.uniform(0, width / 2)
        behind = cv2.warpAffine(neighbour[:, :: -1 if zoom == 1 else 1], matrix, (width, height))
        paper = cv2.subtract(
            paper, cv2.convertScaleAbs(behind, alpha=rng.uniform(0.08, 0.22 if zoom == 1 else 0.5))
        )
    if rng.random() < 0.03:  # A halftone.
        dots = patch(NOISE, ink.shape, rng) > rng.uniform(0.3, 1.2)
        paper[dots] = rng.randint(60, 180)
    image = cv2.multiply(paper, 255 - ink, scale=1 / 255)
    # Pixels to the em: 7 is the smallest print that can be read, and 32 a good scan's.
    [sizes] = rng.choices([(7.5, 13), (11, 20), (16, 30), (20, 40), (EM, EM)], [1, 2, 3, 3, 3])
    scale = min(1, rng.uniform(*sizes) / EM)
    image = cv2.GaussianBlur(image, (0, 0), rng.triangular(0.3, 1.3, 0.3))
    small = cv2.resize(
        image,
        None,
        fx=scale,
        fy=scale,
        interpolation=cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR,
    )
    grainy = small + patch(NOISE, small.shape, rng) * rng.choice([0, 3, 8, 16])
    if scale > 0.42 and rng.random() < 0.3:  # A fax or a copier, too light or too dark.
        level = rng.uniform(0.42, 0.74) * (255 - int(small.min())) + small.min()
        grainy = (grainy - level) * 40 + 128
    elif rng.random() < 0.3:
        grainy = grainy * (0.75 + 0.06 * patch(CLOUDS, small.shape, rng))
    small = cv2.convertScaleAbs(np.maximum(grainy, 0))
    if rng.random() < 0.25:
        small = cv2.imdecode(
            cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(25, 80)])[1], 0
        )
    return cv2.resize(small, None, fx=1 / scale, fy=1 / scale)
