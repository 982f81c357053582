"""Counts, checks and encodes images. These functions open untrusted files, so they run in a worker.

The decoders are imported where they are used, because the server imports this module too.
"""

import io
from typing import Any, Final

from PIL import Image

from pagemeter.datamodel.document import Format
from pagemeter.documents import heif, tiff
from pagemeter.errors import Code, Problem
from pagemeter.settings import IMAGE_PIXELS_MAX

# What a decoder may hold at once. The rest of a worker's memory is for its models and the page.
DECODING_BYTES_MAX: Final = 1_200_000_000
# libjpeg writes no longer side.
JPEG_SIDE_PIXELS_MAX: Final = 65_500


def count_image(data: bytes, format: Format, pixels_max: int) -> int:
    """Count an image's pages from its headers, or refuse it. No pixel is decoded."""
    from pagemeter.documents.decoders import open_picture

    if format is Format.TIFF:
        frames = tiff.find_pages(data)
        for frame in frames:
            _check_size(frame.width, frame.height, frame.decoding_bytes, pixels_max)
        return len(frames)
    if format in (Format.HEIC, Format.AVIF):
        _check_is_one_picture(data, format)
    with open_picture(data, format) as picture:
        _check_size(*picture.size, picture.decoding_bytes, pixels_max)
        if picture.is_animated:
            raise _animated(format)
    return 1


def _check_is_one_picture(data: bytes, format: Format) -> None:
    if heif.is_sequence(data):
        raise _animated(format)
    # They may be a burst of one page or several pages, and the file gives them no order.
    if (pictures := heif.count_pictures(data)) > 1:
        raise Problem(
            Code.UNREADABLE_DOCUMENT,
            f"The file is a collection of {pictures:,} pictures, so it has no single page count. "
            "Send each picture that you want read as a file of its own.",
            cause=f"{format} collection",
        )


def _animated(format: Format) -> Problem:
    return Problem(
        Code.UNREADABLE_DOCUMENT,
        "The image is animated, so it has no single page count. "
        "Send each frame that you want read as a still image.",
        cause=f"animated {format}",
    )


def _check_size(width: int, height: int, decoding_bytes: int, pixels_max: int) -> None:
    size = f"The image is {width:,} by {height:,} pixels"
    if width * height > pixels_max:
        raise Problem(
            Code.DOCUMENT_TOO_LARGE, f"{size}, and the limit is {pixels_max:,} pixels in all."
        )
    # An operator who allows more pixels also gives the workers more memory.
    bytes_max = DECODING_BYTES_MAX * max(1, pixels_max / IMAGE_PIXELS_MAX)
    if decoding_bytes > bytes_max:
        raise Problem(
            Code.DOCUMENT_TOO_LARGE,
            f"{size}, and as it is stored, it takes over {bytes_max / 10**6:,.0f} MB to decode. "
            "Save it as a baseline JPEG, a PNG or a TIFF with small strips, or with fewer pixels.",
        )


def verify_image(data: bytes, format: Format) -> None:
    """Refuse a counted image that is cut off or corrupt. Bytes after its end are ignored."""
    from pagemeter.documents.decoders import open_picture

    # Counting found a TIFF's frames whole. A thousand are too many to decode twice.
    if format is not Format.TIFF:
        with open_picture(data, format) as picture:
            picture.verify()


def encode_image(pixels: Image.Image, format: str, **options: Any) -> bytes:
    pixels.save(saved := io.BytesIO(), format, **options)
    return saved.getvalue()


def encode_bilevel(pixels: Image.Image, **options: Any) -> bytes:
    """The smaller of two files that a PDF can hold: Group 4 suits print, and Deflate halftones."""
    fax = encode_image(pixels, "TIFF", compression="group4", strip_size=2**31, **options)
    return min(fax, encode_image(pixels, "PNG", **options), key=len)
