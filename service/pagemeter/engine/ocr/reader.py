"""The stages of OCR: detect lines, find their direction, recognize them and split them into words.

The pixels are never rotated. Each line is cropped at its own angle, so boxes stay where a viewer
shows the text.
"""

from dataclasses import dataclass
from typing import Final, Self

from pagemeter.documents.raster import PageImage
from pagemeter.engine.ocr.baseline_shifts import mark_baseline_shifts
from pagemeter.engine.ocr.detection import Detector
from pagemeter.engine.ocr.legibility import unread_length
from pagemeter.engine.ocr.marks import add_missed_ink
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.ocr.orientation import find_page_angle, read_upright
from pagemeter.engine.ocr.recognition import BoxReader, Recognizer
from pagemeter.engine.ocr.vertical import complete_vertical_text
from pagemeter.engine.ocr.words import to_phrase
from pagemeter.engine.transcript import Transcript

# Below this, a recognition is mostly of specks, rules or pictures.
CONFIDENCE_MIN: Final = 0.5


@dataclass(frozen=True)
class Ocr:
    detector: Detector
    recognizer: Recognizer

    @classmethod
    def for_language(cls, models: Models, language: str | None) -> Self:
        return cls(models.detector, models.recognizer_for(language))

    def read(self, image: PageImage) -> Transcript:
        boxes = self.detector.detect(image.pixels, image.dpi)
        reader = BoxReader(image.pixels, self.recognizer)
        angle = find_page_angle(reader, boxes)
        recognitions = read_upright(reader, boxes, angle)
        recognitions = add_missed_ink(image.pixels, reader, recognitions, angle)
        recognitions = [mark_baseline_shifts(complete_vertical_text(r)) for r in recognitions]
        phrases = [to_phrase(r) for r in recognitions if r.confidence >= CONFIDENCE_MIN]
        phrases = [phrase.transformed(image.scale) for phrase in phrases]
        return Transcript(phrases, unread_length=unread_length(recognitions))
