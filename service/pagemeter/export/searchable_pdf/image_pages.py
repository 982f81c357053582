"""Makes a PDF's page of an image, at its true size and orientation.

Of the image's file, only the pixels and their color profile go into the PDF.
"""

from contextlib import ExitStack
from typing import Final

from pikepdf import Matrix, Name, Pdf

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.decoders import open_page
from pagemeter.documents.decoders.picture import SIDEWAYS_ORIENTATIONS, Picture
from pagemeter.export.searchable_pdf.icc import add_profile
from pagemeter.export.searchable_pdf.image_streams import embed_file, encode_picture
from pagemeter.export.searchable_pdf.strip_metadata import jp2_profile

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


def add_image_page(pdf: Pdf, document: Document, number: int, stack: ExitStack) -> int:
    """Return the size of the embedded image, in bytes."""
    with open_page(document, number) as picture:
        encoded, orientation = encode_picture(pdf, document, picture), picture.orientation
        width, height = _size_in_points(picture, orientation)
    # img2pdf may decode a file again, so the picture is closed first.
    image = embed_file(pdf, encoded, stack) if isinstance(encoded, bytes) else encoded
    add_profile(
        pdf, image, jp2_profile(document.data) if document.format is Format.JP2 else picture.profile
    )
    page = pdf.add_blank_page()
    page.MediaBox = [0, 0, width, height]
    page.add_resource(image, Name.XObject, Name.Scan)
    placement = _ORIENTATIONS.get(orientation, Matrix()) @ Matrix().scaled(width, height)
    page.Contents = pdf.make_stream(b"q %b cm /Scan Do Q" % placement.encode())
    return len(encoded if isinstance(encoded, bytes) else image.get_raw_stream_buffer())


def _size_in_points(picture: Picture, orientation: int) -> tuple[float, float]:
    """As a viewer shows it."""
    columns, rows = picture.size
    across, down = picture.dpi
    if not DPI_MIN <= across <= DPI_MAX:
        across, down = DEFAULT_DPI, DEFAULT_DPI / picture.pixel_aspect
    width, height = 72 * columns / across, 72 * rows / down
    zoom = min(1, SIDE_POINTS_MAX / max(width, height))
    width, height = round(width * zoom, 4), round(height * zoom, 4)
    return (height, width) if orientation in SIDEWAYS_ORIENTATIONS else (width, height)
