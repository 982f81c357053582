"""Images of pages, as the engine sees them, so that a result's boxes fit them."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Final

from pydantic import BaseModel, Field

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.data_urls import data_url

if TYPE_CHECKING:
    from pagemeter.documents.raster import Pixels

PAGES_MAX: Final = 8
# Sharp on half of a large screen. The height leaves a long receipt readable.
WIDTH_PIXELS_MAX: Final = 1200
HEIGHT_PIXELS_MAX: Final = 16_000


class PagePicture(BaseModel):
    number: int
    image: str = Field(description="A `data:` URL of a JPEG.")


class Preview(BaseModel):
    pages: list[PagePicture]


def draw(document: Document, numbers: Sequence[int]) -> Preview:
    """This runs in a worker, and only there are the renderers imported."""
    from pagemeter.documents.pdf import Pdf
    from pagemeter.documents.raster import decode_image

    if document.format is not Format.PDF:
        return Preview(pages=[_thumbnail(n, decode_image(document, n).pixels) for n in numbers])
    pages = []
    with closing(Pdf(document)) as pdf:
        for number in numbers:
            with pdf.page(number) as page:
                pages.append(_thumbnail(number, page.render()))
    return Preview(pages=pages)


def _thumbnail(number: int, pixels: "Pixels") -> PagePicture:
    import cv2

    height, width = pixels.shape[:2]
    zoom = min(1, WIDTH_PIXELS_MAX / width, HEIGHT_PIXELS_MAX / height)
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    return PagePicture(number=number, image=data_url(jpeg, Format.JPEG))
