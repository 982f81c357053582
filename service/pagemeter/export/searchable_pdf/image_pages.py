"""Makes a PDF's page of an image, at its true size and orientation, with no loss."""

import io
from contextlib import ExitStack
from typing import Final

import img2pdf
import pikepdf
from pikepdf import Matrix, Name, Object, Pdf
from PIL import ExifTags, Image, TiffImagePlugin

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.flattening import SIDEWAYS_ORIENTATIONS, flatten, stated_dpi
from pagemeter.documents.images import decode_webp, encode_bilevel, encode_image, open_page
from pagemeter.documents.raster import exif_orientation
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
        size = image.size
    if isinstance(picture, Image.Image):
        picture = _encode_losslessly(picture)
        if document.format is Format.TIFF:
            orientation = 1  # Pillow turns a TIFF's pixels as it decodes them.
    if document.format is Format.JP2 and picture is document.data:
        embedded = _embed_jpeg_2000(pdf, picture, size)
    else:
        embedded = _embed(pdf, picture, stack)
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


def _embed_jpeg_2000(pdf: Pdf, data: bytes, size: tuple[int, int]) -> Object:
    """The file itself gives its color space and depth."""
    width, height = size
    return pdf.make_stream(
        data, Subtype=Name.Image, Width=width, Height=height, Filter=Name.JPXDecode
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
    """The picture as a file whose data a PDF can hold unchanged, if there is one."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return join_strips(document.data, image)
    fits = {
        Format.JPEG: True,
        Format.JP2: image.mode in ("L", "RGB"),
        Format.PNG: not (image.info.get("interlace") or image.has_transparency_data),
    }
    return document.data if fits.get(document.format) else None


def _decode(document: Document, image: Image.Image) -> Image.Image:
    pixels = decode_webp(document.data) if document.format is Format.WEBP else image.copy()
    pixels.info["icc_profile"] = image.info.get("icc_profile")
    return pixels


def _encode_losslessly(pixels: Image.Image) -> bytes:
    profile = pixels.info["icc_profile"]
    if pixels.has_transparency_data and not pixels.mode.startswith("I"):
        pixels = pixels.convert("LA" if pixels.mode in ("1", "L", "LA") else "RGBA")
        if pixels.getchannel("A").getextrema() == (255, 255):
            pixels = pixels.convert(pixels.mode.removesuffix("A"))
    elif pixels.mode not in ("1", "L", "P", "RGB", "CMYK", "I;16", "I;16B"):
        pixels, profile = flatten(pixels), None
    pixels.info.clear()
    if pixels.mode == "1":
        return encode_bilevel(pixels, icc_profile=profile)
    return encode_image(pixels, "TIFF" if pixels.mode == "CMYK" else "PNG", icc_profile=profile)
