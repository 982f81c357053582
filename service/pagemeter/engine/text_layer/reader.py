"""A page's lines: from its layer, and from OCR of whatever else is on it."""

import hashlib
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Final, Literal

import numpy as np

from pagemeter.datamodel.geometry import Pixels, RotatedBox
from pagemeter.datamodel.responses import LineResult
from pagemeter.documents.pdf import Pdf, PdfPage
from pagemeter.documents.raster import Picture
from pagemeter.engine.layout.lines import Phrase
from pagemeter.engine.ocr import reader
from pagemeter.engine.ocr.legibility import UNREAD_SHARE_MAX
from pagemeter.engine.ocr.reader import Transcript
from pagemeter.engine.text_layer.analysis import Survey, hidden, survey
from pagemeter.engine.text_layer.font_check import Fonts, fold
from pagemeter.engine.text_layer.ocr_regions import Box
from pagemeter.engine.text_layer.phrases import into_lines
from pagemeter.engine.text_layer.words import Word

# Out of its context, a tick box or a chart's marker passes for a character, but less surely.
LONE_CHARACTER_CONFIDENCE_MIN: Final = 0.9
# OCR that matches the layer this well found a shadow or an outline of the same text.
ECHO_LIKENESS_MIN: Final = 0.8
# A logo that cannot be read does not make a page illegible. That takes this share of it.
ILLEGIBLE_AREA_SHARE_MIN: Final = 0.05
PLACES_REMEMBERED_MAX: Final = 256

Source = Literal["ocr", "text_layer"]


class LayerReader:
    """Reads one document's pages. It remembers fonts, and what recurs, such as a letterhead."""

    def __init__(self, pdf: Pdf) -> None:
        self._fonts = Fonts(pdf)
        self._places: dict[bytes, Transcript] = {}

    def read(self, sheet: PdfPage, language: str | None) -> tuple[Transcript, Source]:
        layer = survey(sheet, self._fonts)
        if layer is None:
            return reader.read(sheet.picture, language), "ocr"
        found, unread = self._read_places(sheet, layer, language)
        size = sheet.width, sheet.height
        if sum(len(line.text) for line in found) <= sum(len(p.text) for p in layer.phrases):
            lines = into_lines([*layer.phrases, *map(_as_phrase, found)], *size)
        else:
            # A scan with a stamp. Only the engine knows which way up it lies, so its order holds.
            lines = _inserted(into_lines(layer.phrases, *size), found)
        return Transcript(lines, unread), "ocr" if found or unread else "text_layer"

    def _read_places(
        self, sheet: PdfPage, layer: Survey, language: str | None
    ) -> tuple[list[LineResult], float]:
        if not layer.places:
            return [], 0
        with hidden(layer.words):
            bare = sheet.draw()
        lines, unread, unread_area = list[LineResult](), 0.0, 0
        for left, top, right, bottom in layer.places:
            place = self._read_place(bare[top:bottom, left:right], sheet.dpi, language)
            lines += [_moved(line, left, top) for line in place.lines]
            unread += place.unread_length
            unread_area += 0 if place.legible else (right - left) * (bottom - top)
        lines = [line for line in lines if _is_text(line) and not _echoes(line, layer.words)]
        whole = unread + sum(phrase.strip.aspect for phrase in layer.phrases)
        is_large = unread_area >= ILLEGIBLE_AREA_SHARE_MIN * sheet.width * sheet.height
        return lines, unread if is_large and unread > UNREAD_SHARE_MAX * whole else 0

    def _read_place(self, view: Pixels, dpi: float, language: str | None) -> Transcript:
        pixels = np.ascontiguousarray(view)
        height, width = pixels.shape[:2]
        key = hashlib.sha256(pixels.data).digest() + width.to_bytes(4)
        if key not in self._places:
            if len(self._places) >= PLACES_REMEMBERED_MAX:
                self._places.clear()
            self._places[key] = reader.read(Picture(pixels, width, height, dpi), language)
        return self._places[key]


def _moved(line: LineResult, dx: int, dy: int) -> LineResult:
    left, top, right, bottom = line.box
    return line.model_copy(update={"box": (left + dx, top + dy, right + dx, bottom + dy)})


def _is_text(line: LineResult) -> bool:
    characters = len(fold(line.text))
    return characters > 1 or (characters == 1 and line.confidence >= LONE_CHARACTER_CONFIDENCE_MIN)


def _echoes(line: LineResult, words: Sequence[Word]) -> bool:
    under = "".join(word.text for word in words if _holds(line.box, word.strip))
    likeness = SequenceMatcher(None, fold(under), fold(line.text), autojunk=False).ratio()
    return likeness >= ECHO_LIKENESS_MIN


def _holds(box: Box, strip: RotatedBox) -> bool:
    return box[0] <= strip.x <= box[2] and box[1] <= strip.y <= box[3]


def _as_phrase(line: LineResult) -> Phrase:
    left, top, right, bottom = line.box
    strip = RotatedBox((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, 0)
    return Phrase(line.text, strip, line.confidence)


def _inserted(guests: Sequence[LineResult], hosts: Sequence[LineResult]) -> list[LineResult]:
    """Put each guest before the first line that lies wholly below its middle."""
    lines = list(hosts)
    for guest in guests:
        middle = (guest.box[1] + guest.box[3]) / 2
        below = (index for index, line in enumerate(lines) if line.box[1] > middle)
        lines.insert(next(below, len(lines)), guest)
    return lines
