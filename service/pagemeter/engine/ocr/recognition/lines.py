"""The interface of a recognizer, and what it gives for a line."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple, Protocol

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.recognition.cropping import crop_line
from pagemeter.engine.ocr.recognition.line_image import LineImage


class Character(NamedTuple):
    text: str
    position: float
    """Its center, as a share of the line's length."""
    confidence: float
    level: int = 0
    """1 for a superscript, and -1 for a subscript."""
    is_struck: bool = False


class Recognizer(Protocol):
    def recognize(self, lines: Sequence[Pixels]) -> list[list[Character]]:
        """Each line's characters, spaces included, in reading order."""


@dataclass(frozen=True, eq=False)
class Recognition:
    box: RotatedBox
    image: LineImage
    characters: Sequence[Character]
    recognizer: Recognizer
    language: str | None = None
    """The Tesseract language that read what the recognizer could not."""

    @cached_property
    def text(self) -> str:
        return " ".join("".join(character.text for character in self.characters).split())

    @cached_property
    def confidence(self) -> float:
        printed = (c.confidence for c in self.characters if not c.text.isspace())
        return fmean(printed) if self.text else 0


class BoxReader:
    """Recognizes boxes of one image, and remembers the results."""

    def __init__(self, pixels: Pixels, recognizer: Recognizer) -> None:
        self.pixels, self._recognizer = pixels, recognizer
        self._known: dict[RotatedBox, Recognition] = {}

    def read(self, boxes: Sequence[RotatedBox]) -> list[Recognition]:
        new = [box for box in boxes if box not in self._known]
        images = [crop_line(self.pixels, box) for box in new]
        results = self._recognizer.recognize([image.pixels for image in images])
        for box, image, characters in zip(new, images, results, strict=True):
            self._known[box] = Recognition(box, image, characters, self._recognizer)
        return [self._known[box] for box in boxes]

    def known(self, box: RotatedBox, text: str) -> Recognition:
        """A recognition of one character that was found by its shape."""
        characters = [Character(text, 0.5, 1)]
        return Recognition(box, crop_line(self.pixels, box), characters, self._recognizer)
