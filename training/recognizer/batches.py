"""Packs generated lines into strips, with the frames in which each character may be reported."""

import random
from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np
import torch

from pagemeter.engine.ocr.networks.line_network import (
    FRAME_PIXELS,
    GAP_LEVEL,
    GAP_PIXELS,
    HEIGHT_PIXELS,
    Attribute,
)
from training.recognizer.glyphs import HEIGHT, set_line
from training.recognizer.texts import Texts
from training.recognizer.wear import Sample, photograph

STRIPS: Final = 8
STRIP_PIXELS: Final = 1024
WINDOW_FRAMES: Final = 4


class Batch(NamedTuple):
    strips: torch.Tensor
    symbols: torch.Tensor
    frames: torch.Tensor
    """For each character, those of its window, counted through the batch."""
    is_allowed: torch.Tensor
    """False for a frame of the window that lies nearer to another character."""
    attributes: torch.Tensor


def batches(seed: int) -> Iterator[Batch]:
    rng = random.Random(seed)
    texts, neighbour = Texts(rng), np.zeros((HEIGHT, 8), np.uint8)
    while True:
        strips = np.full((STRIPS, HEIGHT_PIXELS, STRIP_PIXELS), GAP_LEVEL, np.uint8)
        placed = []
        for number, strip in enumerate(strips):
            x = rng.randrange(4)
            while (room := STRIP_PIXELS - x) > 60:
                kind, text = texts.line()
                line = set_line(
                    text, kind, min(rng.choice([300, 600, 900]), round(1.1 * room)), rng
                )
                sample, neighbour = photograph(line, neighbour, kind, rng), line.ink
                if (width := sample.pixels.shape[1]) <= room:
                    strip[:, x : x + width] = sample.pixels
                    placed.append((number * STRIP_PIXELS + x, sample))
                    x += width + GAP_PIXELS
        yield _with_targets(strips, placed)


def _with_targets(strips: np.ndarray, placed: list[tuple[int, Sample]]) -> Batch:
    count = STRIPS * STRIP_PIXELS // FRAME_PIXELS
    attributes = np.zeros((count, len(Attribute)), np.float32)
    for x, sample in placed:
        for attribute, start, stop in sample.spans:
            attributes[
                round((x + start) / FRAME_PIXELS) : round((x + stop) / FRAME_PIXELS), attribute
            ] = 1
    centers = np.array([(x + c) / FRAME_PIXELS - 0.5 for x, s in placed for c in s.centers])
    frames = (np.floor(centers)[:, None] + np.arange(WINDOW_FRAMES) - 1).clip(0, count - 1)
    distances = abs(frames - centers[:, None])
    others = np.minimum(*(abs(frames - np.roll(centers, step)[:, None]) for step in (1, -1)))
    is_allowed = (distances + 1 < others) | (distances <= 0.5)
    symbols = [symbol for _, sample in placed for symbol in sample.symbols]
    return Batch(
        *map(torch.as_tensor, (strips, symbols, frames.astype(np.int64), is_allowed, attributes))
    )
