"""Turn a page of a PDF, or an image, into the pixels that a viewer would show."""

import io
import math
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Final

import numpy as np
import pypdfium2 as pdfium
from PIL import ExifTags, Image

import pdfcount
from pagemeter.documents import Document
from pagemeter.documents.images import open_image
from pagemeter.errors import Code, Problem, describe
from pagemeter.providers.local.geometry import Pixels

# Enough for 6-point print.
RENDER_DPI: Final = 200
# 150 MB of RGB. A 48-megapixel photo fits whole; a poster is rendered more coarsely.
PIXELS_MAX: Final = 50_000_000
# Bounds a sliver of a page, whose area says little. It is 7 m of till roll at 200 dpi.
RENDER_SIDE_PIXELS_MAX: Final = 60_000
# A transparent image with nothing darker than this, of 255, was drawn for a dark background.
LIGHT_INK_LEVEL_MIN: Final = 220

_POINTS_PER_INCH: Final = 72
_EXIF_TURNS: Final = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    width: int
    """With `height`, the size that boxes refer to. A huge image's `pixels` are fewer."""
    height: int
    dpi: float | None = None
    """Known only for a PDF. An image's own claim is too often a default."""


class Pdf:
    """An open PDF in which PDFium sees the pages that were charged for."""

    def __init__(self, document: Document) -> None:
        self.size_bytes, page_count = len(document.data), document.page_count
        try:
            self._pdf = pdfium.PdfDocument(document.data)
            self._pdf.init_forms()  # Before any page loads, or filled-in values are not drawn.
        except pdfium.PdfiumError as error:
            cause = f"PDFium cannot open the file: error {error.err_code}"
            raise Problem(Code.UNREADABLE_DOCUMENT, cause=cause) from error
        if (seen := len(self._pdf)) != page_count:
            self.close()
            cause = f"PDFium sees {seen} pages, not {page_count}"
            raise Problem(Code.PAGE_COUNT_MISMATCH, cause=cause)
        # PDFium ignores /UserUnit, so only our own reading knows a page's size on paper.
        self._long_sides_points: dict[int, float] = {}
        with suppress(pdfcount.Refusal):
            for number, page in enumerate(pdfcount.read_pages(document.data), 1):
                self._long_sides_points[number] = max(page.width, page.height)

    def render(self, number: int) -> Picture:
        try:
            with closing(self._pdf[number - 1]) as page:
                short, long = sorted(page.get_size())
                inches = self._long_sides_points.get(number, long) / _POINTS_PER_INCH
                scale = min(
                    RENDER_DPI * inches / long,
                    math.sqrt(PIXELS_MAX / (short * long)),
                    RENDER_SIDE_PIXELS_MAX / long,
                )
                # PDFium rounds the size up, so a rounding error would add a whole pixel.
                with closing(page.render(scale * (1 - 1e-7))) as bitmap:
                    pixels = bitmap.to_numpy()  # BGR, in a buffer that Python owns.
        except (pdfium.PdfiumError, ValueError, ArithmeticError) as error:
            cause = f"PDFium cannot render page {number}: {describe(error)}"
            raise Problem(Code.UNREADABLE_DOCUMENT, cause=cause) from error
        height, width = pixels.shape[:2]
        return Picture(pixels, width, height, dpi=scale * long / inches)

    def close(self) -> None:
        self._pdf.close()


def decode_image(document: Document) -> Picture:
    with open_image(io.BytesIO(document.data), document.format) as stored:
        width, height = stored.size
        shrink = math.ceil(math.sqrt(width * height / PIXELS_MAX))
        stored.draft(None, (math.ceil(width / shrink), math.ceil(height / shrink)))
        stored.load()
        orientation = _exif_orientation(stored)
        image = _flatten(stored)
    if image.width * image.height > PIXELS_MAX:
        image = image.reduce(math.ceil(math.sqrt(image.width * image.height / PIXELS_MAX)))
    if orientation in _EXIF_TURNS:
        image = image.transpose(_EXIF_TURNS[orientation])
        if orientation >= 5:
            width, height = height, width
    if image.mode != "RGB":
        image = image.convert("RGB")
    pixels = np.frombuffer(image.tobytes("raw", "BGR"), np.uint8)
    return Picture(pixels.reshape(image.height, image.width, 3), width, height)


def _exif_orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # noqa: BLE001 - viewers show an image whose metadata is broken
        return 1


def _flatten(image: Image.Image) -> Image.Image:
    """Make an opaque 8-bit image. A plain `convert` blanks transparent and 16-bit ones."""
    if image.mode.startswith("I"):
        levels = np.asarray(image)
        # Scanners often fill only 10 or 12 of the 16 bits.
        spare_bits = max(0, int(levels.max()).bit_length() - 8)
        grey = (levels >> spare_bits).astype(np.uint8)
        if "transparency" in image.info:
            grey[levels == image.info["transparency"]] = 255
        return Image.fromarray(grey)
    if image.has_transparency_data:
        ink = image if image.mode == "RGBA" else image.convert("RGBA")
        sheet = Image.new("L", image.size, "white")
        sheet.paste(ink, mask=ink)
        if np.asarray(sheet).min() >= LIGHT_INK_LEVEL_MIN:
            sheet = Image.new("L", image.size, "black")
            sheet.paste(ink, mask=ink)
        return sheet
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")
