"""Decodes an image into the pixels that a viewer would show."""

import math
from dataclasses import dataclass
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.flattening import flatten
from pagemeter.documents.images import decode_webp, draft, open_page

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
    with open_page(document, number) as stored:
        width, height = stored.size
        downscale = math.ceil(math.sqrt(width * height / PIXELS_MAX))
        draft(stored, document.data, (math.ceil(width / downscale), math.ceil(height / downscale)))
        image = flatten(decode_webp(document.data) if document.format is Format.WEBP else stored)
        orientation = exif_orientation(stored)
        if document.format is Format.TIFF:
            width, height = image.size  # It is rotated and stretched by now.
    if image.width * image.height > PIXELS_MAX:
        image = image.reduce(math.ceil(math.sqrt(image.width * image.height / PIXELS_MAX)))
    if orientation in _EXIF_TRANSPOSES:
        image = image.transpose(_EXIF_TRANSPOSES[orientation])
        if orientation >= 5:
            width, height = height, width
    return PageImage(_to_bgr(image), width, height)


def _to_bgr(image: Image.Image) -> Pixels:
    """Band by band, since Pillow would hold two more copies of a whole photo."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, BAND_ROWS):
        band = image.crop((0, top, image.width, min(top + BAND_ROWS, image.height)))
        pixels[top : top + BAND_ROWS] = np.asarray(band.convert("RGB"))[..., ::-1]
    return pixels


def exif_orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # noqa: BLE001 - viewers show an image whose metadata is broken
        return 1
