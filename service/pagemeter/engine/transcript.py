"""What OCR and the text layer hand to the layout."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Phrase, Source
from pagemeter.documents.raster import PageImage


@dataclass(frozen=True)
class Transcript:
    phrases: list[Phrase]
    """In no particular order."""
    image: PageImage
    """Shows the rules and pictures of the page. It may also show the text."""
    source: Source = "ocr"
    covered: Sequence[Box] = ()
    """Where a PDF has text that something flat hides, be it a bar or a white box."""
