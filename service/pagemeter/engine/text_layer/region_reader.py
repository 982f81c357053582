"""Completes a page's text layer with OCR of whatever else is drawn on the page."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Final

from cachetools import LRUCache

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import ILLEGIBLE, Line, Phrase, Source, Word
from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import PageImage, Pixels
from pagemeter.engine.layout.directions import main_angle
from pagemeter.engine.layout.lines import find_lines
from pagemeter.engine.ocr.checkboxes import find_checkboxes
from pagemeter.engine.ocr.ink import Ink
from pagemeter.engine.ocr.orientation import runs_along
from pagemeter.engine.ocr.reader import Ocr
from pagemeter.engine.redactions import mark_redactions
from pagemeter.engine.text_layer.analysis import TextLayer
from pagemeter.engine.text_layer.line_art import is_drawing, is_line_art
from pagemeter.engine.text_layer.normalize import fold
from pagemeter.engine.transcript import Transcript

# Out of its context, a checkbox or a chart's marker passes for a character, but less confidently.
LONE_CHARACTER_CONFIDENCE_MIN: Final = 0.9
# One that is over an inch high is more often the subject of a photograph.
LARGE_CHARACTER_CONFIDENCE_MIN: Final = 0.99
# OCR that matches the layer this well found a shadow or an outline of the same text.
DUPLICATE_SIMILARITY_MIN: Final = 0.8
# A logo that cannot be read is not a gap. That takes this share of the page, or a line of print
# that is this many times as long as it is high.
ILLEGIBLE_AREA_SHARE_MIN: Final = 0.05
ILLEGIBLE_ASPECT_MIN: Final = 8
# A smaller region, on a page whose layer is more than a stamp, stands the same way up as the layer.
INSET_AREA_SHARE_MAX: Final = 0.5
STAMP_CHARACTERS_MAX: Final = 300
CACHED_REGIONS_MAX: Final = 256
# A logo's print is found better enlarged, up to this area. A larger region is searched at its own
# size, which is still finer than a whole page is, and again if its print turns out to be tiny.
ENLARGED_PIXELS_MAX: Final = 100_000

# A row of dots or boxes reads as zeros, which say no more together than one does alone.
_ZEROS: Final = re.compile("[0Oo][0Oo ]+")


class RegionReader:
    """One for each document, so that a region that recurs, such as a letterhead, is read once."""

    def __init__(self) -> None:
        self._cache = LRUCache[tuple[bytes, int, float | None], list[Phrase]](CACHED_REGIONS_MAX)

    def complete(self, layer: TextLayer, page: PdfPage, ocr: Ocr) -> Transcript:
        found = self._read_regions(layer, page, ocr) if layer.ocr_regions else []
        phrases = mark_redactions(layer.phrases + found, layer.bars, layer.redactions)
        source: Source = "ocr" if found else "text_layer"
        return Transcript(phrases, layer.background, source, layer.covered)

    def _read_regions(self, layer: TextLayer, page: PdfPage, ocr: Ocr) -> list[Phrase]:
        found: list[Phrase] = []
        has_text = sum(len(phrase.text) for phrase in layer.phrases) > STAMP_CHARACTERS_MAX
        text_angle = main_angle(layer.phrases) if has_text else None
        for region, pixels in layer.render_regions(page).items():
            is_inset = region.area < INSET_AREA_SHARE_MAX * page.bounds.area
            phrases = self._read(pixels, page.dpi, ocr, text_angle if is_inset else None)
            moved = [p.transformed(dx=region.left, dy=region.top) for p in phrases]
            is_small = region.area < ILLEGIBLE_AREA_SHARE_MIN * page.bounds.area
            for line in find_lines([p for p in moved if not (is_small and _is_logo(p))]):
                if _is_text(line, page.dpi) and not _is_duplicate(line, layer.words):
                    found += line.phrases
            found += _checkboxes(pixels, region, layer.phrases, found)
        return found

    def _read(self, pixels: Pixels, dpi: float, ocr: Ocr, around: float | None) -> list[Phrase]:
        key = hashlib.sha256(pixels.tobytes()).digest(), pixels.shape[1], around
        if key not in self._cache:
            self._cache[key] = _read_print(pixels, dpi, ocr, around)
        return self._cache[key]


def _read_print(pixels: Pixels, dpi: float, ocr: Ocr, around: float | None) -> list[Phrase]:
    if is_line_art(pixels):
        return []
    height, width = pixels.shape[:2]
    scale_max = max(1, math.sqrt(ENLARGED_PIXELS_MAX / (height * width)))
    phrases = ocr.read(PageImage(pixels, width, height, dpi), scale_max, around).phrases
    return [phrase for phrase in phrases if not is_drawing(phrase, pixels)]


def _checkboxes(
    pixels: Pixels, region: Box, labels: Sequence[Phrase], found: Sequence[Phrase]
) -> Iterator[Phrase]:
    """Checkboxes that are drawn beside the layer's text, where OCR sees no label for them."""
    beside = [
        label.box.transformed(dx=-region.left, dy=-region.top)
        for label in labels
        if region.top <= label.box.y <= region.bottom and runs_along(label.box, 0)
    ]
    if not beside:
        return
    ink, taken = Ink(pixels, 0, beside), [p.box.bounds for p in found]
    for state, upright in find_checkboxes(ink, [ink.upright(label) for label in beside]):
        box = ink.on_page(upright).transformed(dx=region.left, dy=region.top)
        if not any(bounds.contains(box.x, box.y) for bounds in taken):
            yield Phrase([Word(state, box)], box)


def _is_logo(phrase: Phrase) -> bool:
    return phrase.text == ILLEGIBLE and phrase.box.aspect < ILLEGIBLE_ASPECT_MIN


def _is_text(line: Line, dpi: float) -> bool:
    characters = max(len(fold(_ZEROS.sub("0", phrase.text))) for phrase in line.phrases)
    is_large = line.bounds.height > dpi
    confidence_min = LARGE_CHARACTER_CONFIDENCE_MIN if is_large else LONE_CHARACTER_CONFIDENCE_MIN
    return characters > 1 or (characters == 1 and line.confidence >= confidence_min)


def _is_duplicate(line: Line, words: Sequence[Word]) -> bool:
    bounds = line.bounds
    under = "".join(word.text for word in words if bounds.contains(word.box.x, word.box.y))
    similarity = SequenceMatcher(None, fold(under), fold(line.text), autojunk=False).ratio()
    return similarity >= DUPLICATE_SIMILARITY_MIN
