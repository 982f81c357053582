"""An uploaded document whose format and page count are known."""

from dataclasses import dataclass, field
from enum import StrEnum
from uuid import UUID, uuid4


class Format(StrEnum):
    PDF = "pdf"
    PNG = "png"
    JPEG = "jpeg"
    WEBP = "webp"
    TIFF = "tiff"
    HEIC = "heic"
    AVIF = "avif"
    BMP = "bmp"
    GIF = "gif"
    JP2 = "jp2"
    J2C = "j2c"  # A JPEG 2000 codestream, without the JP2 container.

    @property
    def media_type(self) -> str:
        return "application/pdf" if self is Format.PDF else f"image/{self}"


@dataclass(frozen=True)
class Document:
    data: bytes = field(repr=False)
    format: Format
    page_count: int
    """The pages in the whole file, whichever of them are selected."""
    is_validated: bool = False
    """True if counting has already confirmed that it holds the pages that it declares."""
    password: bytes = field(default=b"", repr=False)
    """The bytes that open a locked PDF. They are empty for a file that needs none."""
    document_id: UUID = field(default_factory=uuid4, compare=False)
    """Its key in the worker processes' caches of open documents."""
