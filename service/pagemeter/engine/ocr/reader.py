"""The stages of OCR: detect lines, find their direction, recognize them and split them into words.

The pixels are never rotated. Each line is cropped at its own angle, so boxes stay where a viewer
shows the text.
"""

from dataclasses import dataclass, replace
from typing import Final, Self

from pagemeter.datamodel.page import Phrase
from pagemeter.documents.raster import PageImage
from pagemeter.engine.ocr.detection import Detector
from pagemeter.engine.ocr.legibility import unread_length
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.ocr.orientation import find_page_angle, read_upright
from pagemeter.engine.ocr.recognition import BoxReader, Recognizer
from pagemeter.engine.ocr.words import to_phrase
from pagemeter.engine.transcript import Transcript

# Below this, a recognition is mostly of specks, rules or pictures.
CONFIDENCE_MIN: Final = 0.5
# Fewer characters than this read about as well in any direction.
DIRECTED_CHARACTERS_MIN: Final = 3


@dataclass(frozen=True)
class Ocr:
    detector: Detector
    recognizer: Recognizer

    @classmethod
    def for_language(cls, models: Models, language: str | None) -> Self:
        return cls(models.detector, models.recognizer_for(language))

    def read(self, image: PageImage) -> Transcript:
        boxes = self.detector.detect(image.pixels, image.dpi)
        if not boxes:
            return Transcript([])
        reader = BoxReader(image.pixels, self.recognizer)
        angle = find_page_angle(reader, boxes)
        recognitions = read_upright(reader, boxes, angle)
        phrases = [to_phrase(r) for r in recognitions if r.confidence >= CONFIDENCE_MIN]
        phrases = [_directed(phrase, angle).transformed(image.scale) for phrase in phrases]
        return Transcript(phrases, unread_length=unread_length(recognitions))


def _directed(phrase: Phrase, page_angle: float) -> Phrase:
    """A very short phrase takes the page's direction, so that it stays in its row."""
    if len(phrase.text) >= DIRECTED_CHARACTERS_MIN:
        return phrase
    return replace(phrase, box=phrase.box.facing(page_angle))
