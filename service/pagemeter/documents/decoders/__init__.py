"""Opens an image with the one decoder for its format. This runs in a worker.

picture  what every decoder gives: the image's facts, and its pixels a band of rows at a time
pillow   PNG, JPEG, GIF, BMP, AVIF and JPEG 2000
buffers  HEIC and WebP
tiff     a TIFF's frames
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.damage import damaged
from pagemeter.documents.decoders.buffers import HeicPicture, WebpPicture
from pagemeter.documents.decoders.picture import Picture
from pagemeter.documents.decoders.pillow import Jpeg2000Picture, PillowPicture, open_jpeg
from pagemeter.documents.tiff import find_pages
from pagemeter.errors import Problem, describe


def open_page(document: Document, number: int) -> AbstractContextManager[Picture]:
    return open_picture(document.data, document.format, number)


@contextmanager
def open_picture(data: bytes, format: Format, number: int = 1) -> Iterator[Picture]:
    """Only headers are read at first. A failure in the block means damage."""
    try:
        with closing(_open(data, format, number)) as picture:
            yield picture
    except (Problem, MemoryError):
        raise
    except Exception as error:  # Decoders raise many unrelated types.
        raise damaged(describe(error)) from error


def _open(data: bytes, format: Format, number: int) -> Picture:
    match format:
        case Format.TIFF:
            # Here, so that only a worker that gets a TIFF loads its libraries.
            from pagemeter.documents.decoders.tiff import open_frame

            return open_frame(data, find_pages(data)[number - 1])
        case Format.JPEG:
            return open_jpeg(data)
        case Format.JP2 | Format.J2C:
            return Jpeg2000Picture(data)
        case Format.HEIC:
            return HeicPicture(data)
        case Format.WEBP:
            return WebpPicture(data)
        case _:
            return PillowPicture(data, format.upper())
