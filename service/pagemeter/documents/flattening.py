"""Decodes a picture into opaque, 8-bit pixels. This runs in a worker."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Final

import numpy as np
from PIL import Image

from pagemeter.documents.decoders.picture import Band, Picture, reduce_size, stack

# A transparent image with nothing darker than this, of 255, was drawn for a dark background.
LIGHT_INK_LEVEL_MIN: Final = 220


def flatten(picture: Picture, downscale: int = 1) -> Image.Image:
    """Grey or RGB, as it is stored, and smaller by a whole factor of up to `downscale`."""
    reduced_by = picture.load(downscale)
    factor = downscale // reduced_by
    bands = partial(picture.bands, reduced_by, factor)
    to_8_bits = level_scale(picture, bands())
    paper = "white"
    if picture.band(0, 1).alpha and all(
        np.asarray(_on_paper(to_8_bits(band), paper).convert("L")).min() >= LIGHT_INK_LEVEL_MIN
        for band in bands()
    ):
        paper = "black"
    flat = (_on_paper(to_8_bits(band), paper) for band in bands())
    return stack(
        (band.reduce(factor) if factor > 1 else band for band in flat),
        reduce_size(picture.size, reduced_by * factor),
    )


def level_scale(picture: Picture, bands: Iterable[Band]) -> Callable[[Band], Band]:
    """What turns a band grey or RGB. A plain `convert` blanks 16-bit and floating-point ones."""
    pixels, alpha = picture.band(0, 1)
    mode = pixels.mode
    if mode in ("L", "RGB"):
        return lambda band: band
    if mode not in ("I;16", "F"):
        return lambda band: Band(band.pixels.convert("L" if mode == "1" else "RGB"), band.alpha)
    # Ink on a transparent sheet has no paper that shows which level is white.
    top = 0xFFFF if alpha and mode == "I;16" else max(_top_levels(bands))

    def to_grey(band: Band) -> Band:
        levels = np.asarray(band.pixels)
        if mode == "F":
            grey = (np.nan_to_num(levels).clip(0) / (top or 1) * 255).astype(np.uint8)
        else:
            # Scanners often fill only 10 or 12 of the 16 bits.
            grey = (levels >> max(0, int(top).bit_length() - 8)).astype(np.uint8)
        return Band(Image.fromarray(~grey if picture.is_negative else grey), band.alpha)

    return to_grey


def _top_levels(bands: Iterable[Band]) -> Iterator[float]:
    for band in bands:
        yield (top := max(0, float(np.nan_to_num(np.asarray(band.pixels)).max())))
        if band.pixels.mode == "I;16" and int(top).bit_length() == 16:
            return


def _on_paper(band: Band, paper: str) -> Image.Image:
    if band.alpha is None or np.asarray(band.alpha).min() == 255:
        return band.pixels
    canvas = Image.new(band.pixels.mode, band.pixels.size, paper)
    canvas.paste(band.pixels, mask=band.alpha)
    return canvas
