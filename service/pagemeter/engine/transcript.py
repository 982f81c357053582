"""What OCR and the text layer hand to the layout."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import Phrase, Source
from pagemeter.documents.raster import PageImage
from pagemeter.engine.warp import Warp


@dataclass(frozen=True)
class Transcript:
    phrases: list[Phrase]
    """In no particular order."""
    image: PageImage
    """Shows the rules and pictures of the page. It may also show the text."""
    printed: PageImage
    """The page as it was sent, with its text."""
    source: Source = "ocr"
    covered: Sequence[Box] = ()
    """Where a PDF has text that something flat hides, be it a bar or a white box."""
    stamps: Sequence[Phrase] = ()
    warp: Warp | None = None
    """If the page was straightened. All but `printed` then refers to the straight page."""

    def as_sent(self, box: RotatedBox) -> RotatedBox:
        return self.warp.restore(box) if self.warp else box
