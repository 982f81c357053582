"""Crops a page's figures as JPEGs. This runs in a worker."""

import math
from collections.abc import Sequence
from typing import Final

import cv2

from pagemeter.datamodel.document import Format
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.tree import Block
from pagemeter.documents.data_urls import data_url
from pagemeter.documents.raster import PageImage, Pixels

# Vision models scale a larger picture down.
SIDE_PIXELS_MAX: Final = 2048
# A smaller picture shows nothing.
SIDE_PIXELS_MIN: Final = 16
JPEG_QUALITY: Final = 85


def add_images(figures: Sequence[Block], image: PageImage, bytes_max: int) -> None:
    """The figures share `bytes_max`. Small ones go first, and leave the rest to the large."""
    by_area = sorted(figures, key=lambda figure: Box(*figure.box).area)
    for done, figure in enumerate(by_area):
        crop = image.pixels[Box(*figure.box).scaled(1 / image.scale).slices]
        figure.image = _encode(crop, bytes_max // (len(figures) - done)) if crop.size else None
        bytes_max -= len(figure.image or "")


def _encode(pixels: Pixels, bytes_max: int) -> str | None:
    height, width = pixels.shape[:2]
    zoom = min(1, SIDE_PIXELS_MAX / max(width, height))
    while True:
        size = math.ceil(width * zoom), math.ceil(height * zoom)
        scaled = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", scaled, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        if len(url := data_url(jpeg.tobytes(), Format.JPEG)) <= bytes_max:
            return url
        # A JPEG's size follows its area only roughly, so this aims a little low.
        zoom *= 0.9 * math.sqrt(bytes_max / len(url))
        if max(width, height) * zoom < SIDE_PIXELS_MIN:
            return None
