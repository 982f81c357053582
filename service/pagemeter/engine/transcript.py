"""What OCR and the text layer hand to the layout."""

from dataclasses import dataclass

from pagemeter.datamodel.page import Phrase, Source


@dataclass(frozen=True)
class Transcript:
    phrases: list[Phrase]
    """In no particular order."""
    source: Source = "ocr"
    unread_length: float = 0
    """In line heights, if much of the text could not be read. An image with no text has none."""

    @property
    def is_legible(self) -> bool:
        return not self.unread_length
