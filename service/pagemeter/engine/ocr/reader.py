"""The stages of OCR: detect lines, find their direction, recognize them and split them into words.

The pixels are never rotated. Each line is cropped at its own angle, so boxes stay where a viewer
shows the text.
"""

from dataclasses import dataclass, replace
from typing import Final, Self

from pagemeter.documents.raster import PageImage
from pagemeter.engine.bars import erase_bars, find_bars, has_label
from pagemeter.engine.ocr.baseline_shifts import mark_baseline_shifts
from pagemeter.engine.ocr.detection import SCALE_MAX, Detector
from pagemeter.engine.ocr.languages import Candidates
from pagemeter.engine.ocr.legibility import mark_gaps
from pagemeter.engine.ocr.marks import add_missed_ink
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.ocr.numbers import as_their_columns, check_numbers
from pagemeter.engine.ocr.orientation import CONFIDENCE_SURE, find_page_angle, read_upright
from pagemeter.engine.ocr.other_scripts import read_other_scripts
from pagemeter.engine.ocr.recognition import BoxReader, Recognizer
from pagemeter.engine.ocr.spelling import choose_look_alikes, restore_spaces
from pagemeter.engine.ocr.vertical import complete_vertical_text
from pagemeter.engine.ocr.words import to_phrase
from pagemeter.engine.redactions import mark_redactions
from pagemeter.engine.transcript import Transcript

_LINE_CORRECTIONS: Final = (
    complete_vertical_text,
    restore_spaces,
    check_numbers,
    mark_baseline_shifts,
    choose_look_alikes,
)


@dataclass(frozen=True)
class Ocr:
    detector: Detector
    recognizer: Recognizer
    languages: Candidates

    @classmethod
    def for_language(cls, models: Models, language: str | None) -> Self:
        return cls(models.detector, models.recognizer, models.languages.candidates(language))

    def read(
        self, image: PageImage, first_scale_max: float = SCALE_MAX, around: float | None = None
    ) -> Transcript:
        """`first_scale_max` bounds the scale at which lines are first looked for.

        `around` is the angle of the text around the image, if that is a small part of a page.
        """
        boxes = self.detector.detect(image.pixels, image.dpi, first_scale_max)
        reader = BoxReader(image.pixels, self.recognizer)
        angle = find_page_angle(reader, boxes, around)
        bars = find_bars(image.pixels, [box.facing(angle) for box in boxes], angle)
        labels = reader.read([bar for bar in bars if has_label(image.pixels, bar)])
        if bars:
            image = replace(image, pixels=image.pixels.copy())
            erase_bars(image.pixels, bars)
            boxes = self.detector.detect(image.pixels, image.dpi, first_scale_max)
            reader = BoxReader(image.pixels, self.recognizer)
        recognitions = read_upright(reader, boxes, angle)
        recognitions, angle = read_other_scripts(
            reader, recognitions, angle, self.languages, may_turn=around is None
        )
        recognitions = add_missed_ink(image.pixels, reader, recognitions, angle)
        for correct in _LINE_CORRECTIONS:
            recognitions = [correct(recognition) for recognition in recognitions]
        recognitions = as_their_columns(recognitions)
        phrases = [to_phrase(recognition) for recognition in mark_gaps(recognitions)]
        phrases += [to_phrase(label) for label in labels if label.confidence >= CONFIDENCE_SURE]
        phrases = mark_redactions(phrases, bars)
        return Transcript([phrase.transformed(image.scale) for phrase in phrases], image)
