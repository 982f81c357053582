"""Decodes an image into the pixels that a viewer would show."""

import math
from dataclasses import dataclass
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.decoders import open_page
from pagemeter.documents.decoders.picture import SIDEWAYS_ORIENTATIONS, reduce_size
from pagemeter.documents.flattening import flatten

Pixels: TypeAlias = NDArray[np.uint8]
"""Rows, columns and BGR channels, as the models were trained."""

# 150 MB of RGB. A 48-megapixel photo fits whole; a poster is rendered more coarsely.
PIXELS_MAX: Final = 50_000_000
BAND_ROWS: Final = 256

_EXIF_TRANSPOSES: Final = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class PageImage:
    pixels: Pixels
    width: int
    """With `height`, the size that boxes refer to. A huge image's `pixels` are fewer."""
    height: int
    dpi: float | None = None
    """Known only for a PDF. An image's own claim is too often a default."""

    @property
    def scale(self) -> float:
        """From `pixels` to the size that boxes refer to."""
        return float(self.width / self.pixels.shape[1])


def decode_image(document: Document, number: int) -> PageImage:
    with open_page(document, number) as picture:
        # Viewers stretch only a TIFF to its resolution.
        aspect = picture.pixel_aspect if document.format is Format.TIFF else 1
        downscale = downscale_to_fit(_with_square_pixels(picture.size, aspect))
        image = flatten(picture, downscale)
        size, orientation = _with_square_pixels(picture.size, aspect), picture.orientation
    if image.size != (reduced := reduce_size(size, downscale)):
        image = image.resize(reduced, Image.Resampling.BICUBIC)
    image = upright(image, orientation)
    width, height = size[::-1] if orientation in SIDEWAYS_ORIENTATIONS else size
    return PageImage(_to_bgr(image), width, height)


def downscale_to_fit(size: tuple[int, int]) -> int:
    return math.ceil(math.sqrt(math.prod(size) / PIXELS_MAX))


def upright(image: Image.Image, orientation: int) -> Image.Image:
    transpose = _EXIF_TRANSPOSES.get(orientation)
    return image if transpose is None else image.transpose(transpose)


def _with_square_pixels(size: tuple[int, int], aspect: float) -> tuple[int, int]:
    return round(size[0] * max(1, 1 / aspect)), round(size[1] * max(1, aspect))


def _to_bgr(image: Image.Image) -> Pixels:
    """Band by band, since Pillow would hold two more copies of a whole photo."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, BAND_ROWS):
        band = image.crop((0, top, image.width, min(top + BAND_ROWS, image.height)))
        data = (band if band.mode == "RGB" else band.convert("RGB")).tobytes("raw", "BGR")
        pixels[top : top + BAND_ROWS] = np.frombuffer(data, np.uint8).reshape(band.height, -1, 3)
    return pixels
