"""Counts and checks images. These functions decode untrusted files, so they run in a worker."""

import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, Final

from PIL import (
    AvifImagePlugin,
    Image,
    ImageFile,
    Jpeg2KImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
)

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents import heif, tiff
from pagemeter.errors import Code, Problem, describe

# `count_image` holds the operator's limit, which may be above Pillow's.
Image.MAX_IMAGE_PIXELS = None
# Editors write megabytes of metadata into one chunk. The cap on all chunks together still holds.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
# There is already a worker for each core.
AvifImagePlugin.DEFAULT_MAX_THREADS = 1
# Pillow opens a 16-bit min-is-white TIFF only if it is little-endian.
TiffImagePlugin.OPEN_INFO[TiffImagePlugin.MM, 0, (1,), 1, (16,), ()] = ("I;16B", "I;16B")

# Some encoders leave a few stray bytes after a JPEG's last block. More than this, unless it is
# padding, means that the decoder lost its place and finished early.
JPEG_STRAY_BYTES_MAX: Final = 16

# OpenJPEG holds four bytes for each sample, so a larger image is decoded at half its size.
JPEG_2000_WHOLE_PIXELS_MAX: Final = 50_000_000

_PILLOW_NAMES: Final = {Format.HEIC: "HEIF", Format.JP2: "JPEG2000", Format.J2C: "JPEG2000"}
# The COD segment, up to its number of decomposition levels (ITU-T T.800, A.6.1).
_JPEG_2000_LEVELS: Final = re.compile(rb"\xff\x52\x00.{6}(.)", re.DOTALL)
_LOST_DATA: Final = re.compile(r"(?i)premature end|bad \w+ code|instead of RST|not enough image")
_JPEG_LEFT_OVER: Final = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
_JPEG_PADDED_END: Final = bytes(JPEG_STRAY_BYTES_MAX) + b"\xff\xd9"


def count_image(data: bytes, format: Format, pixels_max: int) -> int:
    """Count an image's pages from its headers, or refuse it. No pixel is decoded."""
    if format is Format.TIFF:
        frames = tiff.find_pages(data)
        for frame in frames:
            _check_size(frame.width, frame.height, pixels_max)
        return len(frames)
    if format in (Format.HEIC, Format.AVIF):
        _check_is_one_picture(data, format)
    with open_image(io.BytesIO(data), format) as image:
        _check_size(image.width, image.height, pixels_max)
        # A photo's further pictures are previews, depth maps or gain maps of its first.
        if format not in (Format.JPEG, Format.HEIC) and getattr(image, "is_animated", False):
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


def _check_size(width: int, height: int, pixels_max: int) -> None:
    if width * height > pixels_max:
        raise Problem(
            Code.DOCUMENT_TOO_LARGE,
            f"The image is {width:,} by {height:,} pixels, "
            f"and the limit is {pixels_max:,} pixels in all.",
        )


def verify_image(data: bytes, format: Format) -> None:
    """Refuse a counted image that is cut off or corrupt. Bytes after its end are ignored."""
    if format is Format.TIFF:
        return  # Counting found every frame whole. A thousand are too many to decode twice.
    if format is Format.WEBP:
        decode_webp(data)
        return
    if format is Format.HEIC:
        heif.verify_hevc(data)
    with open_image(io.BytesIO(data), format) as image:
        image.verify()  # A PNG's checksums, which decoding skips.
    with open_image(io.BytesIO(data), format) as image:
        draft(image, data, (1, 1))  # A JPEG is read to its end even at an eighth of its size.
        image.load()
    if format in (Format.JPEG, Format.PNG) and (
        damage := find_damage(decoder_warnings(data), data)
    ):
        raise _damaged(f"the {format} decoder says: {damage}")


def draft(image: Image.Image, data: bytes, size: tuple[int, int]) -> None:
    """Decode a JPEG at no less than `size`, and a large JPEG 2000 at half its own."""
    image.draft(None, size)
    is_large = image.width * image.height > JPEG_2000_WHOLE_PIXELS_MAX
    if isinstance(image, Jpeg2KImagePlugin.Jpeg2KImageFile) and is_large:
        levels = _JPEG_2000_LEVELS.search(data, data.find(b"\xff\x4f\xff\x51"))
        if levels and ord(levels[1]):
            image.reduce = 1
            image.load()
            image.reduce = 0  # While it is set, it hides the method of the same name.


def decode_webp(data: bytes) -> Image.Image:
    """Pillow would hold four copies of the pixels, which the largest image has no room for."""
    import cv2  # Here, because the server imports this module to name its functions.
    import numpy as np

    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise _damaged("the WebP decoder failed")
    to_rgb = cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB
    pixels = cv2.cvtColor(pixels, to_rgb)
    return Image.fromarray(pixels)


@contextmanager
def open_page(document: Document, number: int) -> Iterator[ImageFile.ImageFile]:
    with open_image(io.BytesIO(document.data), document.format) as image:
        if document.format is Format.TIFF:
            image.seek(tiff.find_pages(document.data)[number - 1].index)
        yield image


@contextmanager
def open_image(file: BinaryIO, format: Format) -> Iterator[ImageFile.ImageFile]:
    """Open an image with its format's decoder alone. A failure in the block means damage."""
    if format is Format.HEIC:
        import pillow_heif  # Here, because the server imports this module to name its functions.

        # It applies the container's rotation and mirroring, and resets the EXIF orientation.
        pillow_heif.register_heif_opener(
            thumbnails=False, depth_images=False, aux_images=False, decode_threads=1
        )
    try:
        with Image.open(file, formats=[_PILLOW_NAMES.get(format, format.upper())]) as image:
            yield image
    except (Problem, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many unrelated types.
        raise _damaged(describe(error)) from error


def encode_image(pixels: Image.Image, format: str, **options: Any) -> bytes:
    pixels.save(saved := io.BytesIO(), format, **options)
    return saved.getvalue()


def encode_bilevel(pixels: Image.Image, **options: Any) -> bytes:
    """The smaller of two files that a PDF can hold: Group 4 suits print, and Deflate halftones."""
    fax = encode_image(pixels, "TIFF", compression="group4", strip_size=2**31, **options)
    return min(fax, encode_image(pixels, "PNG", **options), key=len)


def _damaged(cause: str) -> Problem:
    detail = "The image is damaged or cut off. Save or scan it again, and send the new file."
    return Problem(Code.UNREADABLE_DOCUMENT, detail, cause=cause)


def find_damage(
    warnings: str, data: bytes, stray_bytes_max: int = JPEG_STRAY_BYTES_MAX
) -> str | None:
    stray = _JPEG_LEFT_OVER.search(warnings)
    if stray and int(stray[1]) > stray_bytes_max and _JPEG_PADDED_END not in data:
        return stray[0]
    lost = _LOST_DATA.search(warnings)
    return lost[0] if lost else None


def decoder_warnings(data: bytes) -> str:
    """Pillow silently fills in lost rows. OpenCV lets libjpeg and libpng print warnings."""
    import cv2  # Here, because the server imports this module to name its functions.
    import numpy as np

    # Some sizes, such as 1 by 1, cannot be shrunk.
    with captured_stderr() as printed, suppress(cv2.error):
        cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_8)
    return printed.getvalue()


@contextmanager
def captured_stderr() -> Iterator[io.StringIO]:
    """Once the block ends, it holds what native libraries printed."""
    printed = io.StringIO()
    with tempfile.TemporaryFile() as file:
        stderr = os.dup(2)
        try:
            os.dup2(file.fileno(), 2)
            yield printed
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        file.seek(0)
        printed.write(file.read().decode(errors="replace"))
