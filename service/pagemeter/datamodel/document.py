"""What the service knows of an upload once it has been counted."""

from dataclasses import dataclass, field
from enum import StrEnum
from uuid import UUID, uuid4


class Format(StrEnum):
    PDF = "pdf"
    PNG = "png"
    JPEG = "jpeg"
    WEBP = "webp"
    TIFF = "tiff"

    @property
    def media_type(self) -> str:
        return "application/pdf" if self is Format.PDF else f"image/{self}"


@dataclass(frozen=True)
class Document:
    data: bytes = field(repr=False)
    format: Format
    page_count: int
    """The pages in the whole file, whichever of them are wanted."""
    is_validated: bool = False
    """It has been walked already, and holds what it declares."""
    document_id: UUID = field(default_factory=uuid4, compare=False)
    """Names it to workers that have it open."""
