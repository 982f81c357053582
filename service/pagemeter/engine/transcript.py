"""What OCR and the text layer hand to the layout."""

from dataclasses import dataclass

from pagemeter.datamodel.page import Phrase, Source


@dataclass(frozen=True)
class Transcript:
    phrases: list[Phrase]
    """In no particular order."""
    source: Source = "ocr"
