"""Makes a PDF's page of an image, at its true size and orientation, with no loss.

Of the image's file, only the pixels and their color profile go into the PDF.
"""

import io
from contextlib import ExitStack
from typing import Final

import img2pdf
import numpy as np
import pikepdf
from pikepdf import Matrix, Name, Object, Pdf
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.flattening import SIDEWAYS_ORIENTATIONS, is_negative, opaque, stated_dpi
from pagemeter.documents.images import decode_webp, encode_bilevel, encode_image, open_page
from pagemeter.documents.raster import exif_orientation
from pagemeter.export.searchable_pdf.icc import add_profile
from pagemeter.export.searchable_pdf.strip_metadata import (
    jp2_profile,
    strip_jp2,
    strip_jpeg,
    strip_png,
)
from pagemeter.export.searchable_pdf.tiff_jpeg import join_strips

# For an image that states no resolution. PDFs are read at the same.
DEFAULT_DPI: Final = 200
# A lower or a higher figure is an aspect ratio or a mistake.
DPI_MIN: Final = 20
DPI_MAX: Final = 10_000
# Acrobat opens no larger page, so a larger picture is scaled down on it. No pixel is lost.
SIDE_POINTS_MAX: Final = 14_400

# Each EXIF orientation, as a mapping of the unit square onto itself.
_ORIENTATIONS: Final = {
    2: Matrix(-1, 0, 0, 1, 1, 0),
    3: Matrix(-1, 0, 0, -1, 1, 1),
    4: Matrix(1, 0, 0, -1, 0, 1),
    5: Matrix(0, -1, -1, 0, 1, 1),
    6: Matrix(0, -1, 1, 0, 0, 1),
    7: Matrix(0, 1, 1, 0, 0, 0),
    8: Matrix(0, 1, -1, 0, 1, 0),
}
_TIFF_SIZE_TAGS: Final = (ExifTags.Base.ImageWidth, ExifTags.Base.ImageLength)


def add_image_page(pdf: Pdf, document: Document, number: int, stack: ExitStack) -> int:
    """Return the size of the embedded image, in bytes."""
    with open_page(document, number) as image:
        orientation = exif_orientation(image)
        width, height = _size_in_points(image, orientation)
        picture = _as_stored(document, image) or _decode(document, image)
        size, profile = image.size, image.info.get("icc_profile")
    is_jpeg_2000 = document.format is Format.JP2 and isinstance(picture, bytes)
    if isinstance(picture, Image.Image):
        picture = _encode_losslessly(picture)
        if document.format is Format.TIFF:
            orientation = 1  # Pillow turns a TIFF's pixels as it decodes them.
    if is_jpeg_2000:
        embedded = _embed_jpeg_2000(pdf, picture, size, image.mode)
    else:
        embedded = _embed(pdf, picture, stack)
    add_profile(
        pdf, embedded, jp2_profile(document.data) if document.format is Format.JP2 else profile
    )
    page = pdf.add_blank_page()
    page.MediaBox = [0, 0, width, height]
    page.add_resource(embedded, Name.XObject, Name.Scan)
    placement = _ORIENTATIONS.get(orientation, Matrix()) @ Matrix().scaled(width, height)
    page.Contents = pdf.make_stream(b"q %b cm /Scan Do Q" % placement.encode())
    return len(picture)


def _embed(pdf: Pdf, picture: bytes, stack: ExitStack) -> Object:
    """img2pdf knows how to describe the data of a JPEG, a PNG or a Group 4 TIFF to a PDF."""
    single = img2pdf.convert(
        picture,
        engine=img2pdf.Engine.internal,
        first_frame_only=True,
        rotation=img2pdf.Rotation.none,
        layout_fun=img2pdf.get_fixed_dpi_layout_fun((DEFAULT_DPI, DEFAULT_DPI)),
    )
    source = stack.enter_context(pikepdf.open(io.BytesIO(single)))
    [(_, image)] = source.pages[0].resources.XObject.items()
    return pdf.copy_foreign(image)


def _embed_jpeg_2000(pdf: Pdf, data: bytes, size: tuple[int, int], mode: str) -> Object:
    """The file itself gives its depth."""
    width, height = size
    space = Name.DeviceGray if mode == "L" else Name.DeviceRGB
    return pdf.make_stream(
        data,
        Subtype=Name.Image,
        Width=width,
        Height=height,
        ColorSpace=space,
        Filter=Name.JPXDecode,
    )


def _size_in_points(image: Image.Image, orientation: int) -> tuple[float, float]:
    """As a viewer shows it."""
    columns, rows = image.size
    if isinstance(image, TiffImagePlugin.TiffImageFile):  # Pillow has already turned its size.
        columns, rows = (image.tag_v2[tag] for tag in _TIFF_SIZE_TAGS)
    across, down = _dpi(image)
    width, height = 72 * columns / across, 72 * rows / down
    zoom = min(1, SIDE_POINTS_MAX / max(width, height))
    width, height = round(width * zoom, 4), round(height * zoom, 4)
    return (height, width) if orientation in SIDEWAYS_ORIENTATIONS else (width, height)


def _dpi(image: Image.Image) -> tuple[float, float]:
    across, down = stated_dpi(image)
    if DPI_MIN <= across <= DPI_MAX:
        return across, down
    return DEFAULT_DPI, DEFAULT_DPI * (down / across if across > 0 else 1)


def _as_stored(document: Document, image: Image.Image) -> bytes | None:
    """The compressed pixels alone, as a file, if a PDF can hold them unchanged."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        joined = join_strips(document.data, image)
        return joined and strip_jpeg(joined)
    if document.format is Format.JPEG:
        return strip_jpeg(document.data)
    if document.format is Format.JP2 and image.mode in ("L", "RGB"):
        return strip_jp2(document.data, is_grey=image.mode == "L")
    if document.format is Format.PNG and not image.has_transparency_data:
        return None if image.info.get("interlace") else strip_png(document.data)
    return None


def _decode(document: Document, image: Image.Image) -> Image.Image:
    """The pixels, apart from their file, in a mode that a PDF can hold."""
    if document.format is Format.WEBP:
        image = decode_webp(document.data)
    if image.has_transparency_data:
        return opaque(image) if image.mode.startswith("I") else _with_alpha(image)
    if image.mode.startswith("I;16"):
        return _sixteen_bits(image)
    pixels = image if image.mode in ("1", "P", "CMYK") else opaque(image)
    return pixels.copy() if isinstance(pixels, ImageFile.ImageFile) else pixels


def _with_alpha(image: Image.Image) -> Image.Image:
    pixels = image.convert("LA" if image.mode in ("1", "L", "LA") else "RGBA")
    alpha = pixels.getchannel("A")
    if alpha.getextrema() == (255, 255):
        return pixels.convert(pixels.mode.removesuffix("A"))
    # An editor's eraser leaves the colors that it makes transparent.
    clear = (255, 0) if pixels.mode == "LA" else (255, 255, 255, 0)
    pixels.paste(clear, mask=alpha.point(lambda level: 0 if level else 255))
    return pixels


def _sixteen_bits(image: Image.Image) -> Image.Image:
    """From black at 0 to white at 65,535. Pillow gives a TIFF's levels as they are stored."""
    levels = np.asarray(image).astype(np.uint16)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        levels <<= 16 - image.tag_v2[TiffImagePlugin.BITSPERSAMPLE][0]
    return Image.fromarray(~levels if is_negative(image) else levels)


def _encode_losslessly(pixels: Image.Image) -> bytes:
    pixels.info.clear()
    if pixels.mode == "1":
        return encode_bilevel(pixels)
    return encode_image(pixels, "TIFF" if pixels.mode == "CMYK" else "PNG")
