"""Turns a picture into a PDF's image: as it is stored where possible, and else band by band."""

import io
import math
import struct
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Final

import img2pdf
import numpy as np
import pikepdf
from numpy.typing import NDArray
from pikepdf import Array, Dictionary, Name, Object, Pdf

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.decoders.picture import Band, Picture
from pagemeter.documents.decoders.pillow import PillowPicture
from pagemeter.documents.flattening import level_scale
from pagemeter.documents.images import JPEG_SIDE_PIXELS_MAX, encode_bilevel, encode_image
from pagemeter.documents.jpeg import APP14, segment
from pagemeter.export.searchable_pdf.jpeg_strips import join_strips
from pagemeter.export.searchable_pdf.strip_metadata import strip_jp2, strip_jpeg, strip_png

# Without loss, a photo takes up to two bytes a pixel, so a larger one would pass the PDF's limit.
LOSSLESS_PHOTO_PIXELS_MAX: Final = 100_000_000
JPEG_QUALITY: Final = 90

_JPEG_BLOCK_ROWS: Final = 16
_PNG_UP_FILTER, _PNG_UP_PREDICTOR = 2, 12
_SPACES: Final = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}
# img2pdf's page is thrown away, but must have a size that it accepts.
_ANY_DPI: Final = 200


def encode_picture(pdf: Pdf, document: Document, picture: Picture) -> Object | bytes:
    """An image in the PDF, or a file for `embed_file`. Its orientation is not applied."""
    if (stored := _as_stored(pdf, document, picture)) is not None:
        return stored
    picture.load()
    pixels, alpha = picture.band(0, 1)
    if pixels.mode == "1" and not alpha:
        return encode_bilevel(picture.whole())
    is_huge_photo = picture.is_lossy and math.prod(picture.size) > LOSSLESS_PHOTO_PIXELS_MAX
    fits_jpeg = pixels.mode in ("L", "RGB") and max(picture.size) <= JPEG_SIDE_PIXELS_MAX
    if is_huge_photo and fits_jpeg and not alpha:
        return _encode_jpeg(picture)
    bands: Iterable[Band] = picture.bands()
    if pixels.mode == "F" or (alpha and pixels.mode in ("1", "P", "I;16")):
        return _deflate(pdf, map(level_scale(picture, picture.bands()), bands))
    return _deflate(pdf, bands, picture.is_negative)


def embed_file(pdf: Pdf, file: bytes, stack: ExitStack) -> Object:
    """img2pdf knows how to describe the data of a JPEG, a PNG or a Group 4 TIFF to a PDF."""
    single = img2pdf.convert(
        file,
        engine=img2pdf.Engine.internal,
        first_frame_only=True,
        rotation=img2pdf.Rotation.none,
        layout_fun=img2pdf.get_fixed_dpi_layout_fun((_ANY_DPI, _ANY_DPI)),
    )
    source = stack.enter_context(pikepdf.open(io.BytesIO(single)))
    [(_, image)] = source.pages[0].resources.XObject.items()
    return pdf.copy_foreign(image)


def _as_stored(pdf: Pdf, document: Document, picture: Picture) -> Object | bytes | None:
    """The compressed pixels alone, if a PDF can hold them unchanged."""
    if document.format is Format.TIFF:
        joined = _tiff_as_jpeg(picture)
        return joined and strip_jpeg(joined)
    if not isinstance(picture, PillowPicture):
        return None
    image = picture.image
    if document.format is Format.JPEG:
        return strip_jpeg(document.data)
    if document.format is Format.PNG and not image.has_transparency_data:
        return None if image.info.get("interlace") else strip_png(document.data)
    is_plain_jp2 = document.format is Format.JP2 and image.mode in ("L", "RGB")
    if is_plain_jp2 and (data := strip_jp2(document.data, is_grey=image.mode == "L")):
        # The file itself gives its depth.
        return _image(pdf, data, picture.size, len(image.mode), Filter=Name.JPXDecode)
    return None


def _tiff_as_jpeg(picture: Picture) -> bytes | None:
    from tifffile import PHOTOMETRIC  # Here, so that only a worker that gets a TIFF loads it.

    from pagemeter.documents.decoders.tiff import TiffPicture

    if not (isinstance(picture, TiffPicture) and picture.is_lossy):
        return None
    page = picture.page
    samples = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3}
    is_plain = page.samplesperpixel == page.shaped[-1] == samples.get(PHOTOMETRIC(page.photometric))
    if page.is_tiled or page.bitspersample != 8 or not is_plain:
        return None
    # A TIFF names the color space in a tag, and a JPEG file in Adobe's marker.
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR
    adobe = segment(APP14, b"Adobe" + struct.pack(">3HB", 100, 0, 0, is_ycbcr))
    strips = [picture.stored(index) for index in range(len(page.dataoffsets))]
    return join_strips(strips, page.imagelength, adobe + (page.jpegtables or b"")[2:-2])


def _encode_jpeg(picture: Picture) -> bytes:
    bands = picture.bands(row_multiple=_JPEG_BLOCK_ROWS)
    strips = [encode_image(band.pixels, "JPEG", quality=JPEG_QUALITY) for band in bands]
    joined = join_strips(strips, picture.size[1])
    assert joined
    return strip_jpeg(joined)


def _deflate(pdf: Pdf, bands: Iterable[Band], is_negative: bool = False) -> Object:
    colors, opacity, is_opaque = _FlateImage(), _FlateImage(), True
    for pixels, alpha in bands:
        levels = np.asarray(pixels)
        if alpha:
            opacity.add(shares := np.asarray(alpha))
            if shares.min() < 255:
                # An editor's eraser leaves the colors that it makes transparent.
                is_opaque, levels = False, levels.copy()
                levels[shares == 0] = 0 if pixels.mode == "CMYK" else 255
        colors.add(~levels if is_negative else levels)
    image = colors.embed(pdf)
    if not is_opaque:
        image.SMask = opacity.embed(pdf)
    if palette := pixels.getpalette():
        image.ColorSpace = Array(
            [Name.Indexed, Name.DeviceRGB, 255, bytes(palette).ljust(768, b"\0")]
        )
    return image


class _FlateImage:
    """Compresses rows as they come, each as its difference from the row above."""

    def __init__(self) -> None:
        self._deflater, self._data = zlib.compressobj(), io.BytesIO()
        self._above: NDArray[np.uint8] | int = 0
        self._height = 0

    def add(self, levels: NDArray[Any]) -> None:
        height, self._width, self._channels = np.atleast_3d(levels).shape
        self._height, self._bits = self._height + height, 8 * levels.itemsize
        rows = levels.astype(levels.dtype.newbyteorder(">"), copy=False)
        rows = rows.reshape(height, -1).view(np.uint8)
        filtered = np.full((height, 1 + rows.shape[1]), _PNG_UP_FILTER, np.uint8)
        filtered[0, 1:], filtered[1:, 1:] = rows[0] - self._above, rows[1:] - rows[:-1]
        self._above = rows[-1]
        self._data.write(self._deflater.compress(filtered.data))

    def embed(self, pdf: Pdf) -> Object:
        self._data.write(self._deflater.flush())
        parameters = Dictionary(
            Predictor=_PNG_UP_PREDICTOR,
            Columns=self._width,
            Colors=self._channels,
            BitsPerComponent=self._bits,
        )
        return _image(
            pdf,
            self._data.getvalue(),
            (self._width, self._height),
            self._channels,
            BitsPerComponent=self._bits,
            Filter=Name.FlateDecode,
            DecodeParms=parameters,
        )


def _image(pdf: Pdf, data: bytes, size: tuple[int, int], channels: int, **entries: Any) -> Object:
    width, height = size
    return pdf.make_stream(
        data,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=width,
        Height=height,
        ColorSpace=_SPACES[channels],
        **entries,
    )
