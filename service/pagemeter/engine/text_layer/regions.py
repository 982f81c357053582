"""The regions that a text layer leaves for OCR, and what of their reading joins its text."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Final

from cachetools import LRUCache

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import ILLEGIBLE, Line, Phrase, Source, Word
from pagemeter.documents.raster import PageImage, Pixels
from pagemeter.engine.bars import erase_bars
from pagemeter.engine.layout.directions import main_angle
from pagemeter.engine.layout.lines import find_lines
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.detection.checkboxes import find_checkboxes
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.ocr.state import OcrState
from pagemeter.engine.redactions import mark_redactions
from pagemeter.engine.text_layer.checkboxes import erase
from pagemeter.engine.text_layer.line_art import is_drawing, is_line_art
from pagemeter.engine.text_layer.normalize import fold
from pagemeter.engine.text_layer.state import LayerState
from pagemeter.engine.text_layer.visibility import BLACK_LEVEL, CONTRAST_MIN
from pagemeter.engine.transcript import Transcript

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


@dataclass
class Region:
    box: Box
    pixels: Pixels
    ocr: OcrState | None = None
    """None if there is nothing to read, or it has been read before."""
    phrases: list[Phrase] = field(default_factory=list)
    key: object = None


class RegionCache(LRUCache[object, list[Phrase]]):
    """One for each document, so that a region that recurs, such as a letterhead, is read once."""

    def __init__(self) -> None:
        super().__init__(CACHED_REGIONS_MAX)


def select(
    layer: LayerState, models: Models, language: str | None, known: RegionCache
) -> Iterator[Region]:
    has_text = sum(len(phrase.text) for phrase in layer.phrases) > STAMP_CHARACTERS_MAX
    for box, pixels in _render(layer).items():
        is_inset = has_text and box.area < INSET_AREA_SHARE_MAX * layer.page.bounds.area
        angle = main_angle(layer.phrases) if is_inset else None
        key = hashlib.sha256(pixels.tobytes()).digest(), pixels.shape[1], angle
        region = Region(box, pixels, phrases=known.get(key, []), key=key)
        if key not in known and not is_line_art(pixels):
            height, width = pixels.shape[:2]
            scale_max = max(1, math.sqrt(ENLARGED_PIXELS_MAX / (height * width)))
            image = PageImage(pixels, width, height, layer.page.dpi)
            region.ocr = OcrState(image, models, language, scale_max, angle)
        yield region


def merge(layer: LayerState, regions: Sequence[Region], known: RegionCache) -> Transcript:
    assert layer.seen
    assert layer.background
    found: list[Phrase] = []
    for region in regions:
        if region.ocr:
            read = region.ocr.phrases + region.ocr.stamps
            region.phrases = [phrase for phrase in read if not is_drawing(phrase, region.pixels)]
        known[region.key] = region.phrases
        moved = [p.transformed(dx=region.box.left, dy=region.box.top) for p in region.phrases]
        is_small = region.box.area < ILLEGIBLE_AREA_SHARE_MIN * layer.page.bounds.area
        for line in find_lines([p for p in moved if not (is_small and _is_logo(p))]):
            if _is_text(line, layer.page.dpi) and not _is_duplicate(line, layer.words):
                found += line.phrases
        found += _checkboxes(region.pixels, region.box, layer.phrases, found)
    phrases = mark_redactions(layer.phrases + found, layer.bars, layer.seen.redactions)
    source: Source = "ocr" if found else "text_layer"
    printed = replace(layer.background, pixels=layer.seen.whole)
    return Transcript(phrases, layer.background, printed, source, layer.seen.covered)


def _render(layer: LayerState) -> dict[Box, Pixels]:
    """Each region, without what the layer has given."""
    if not (layer.ocr_regions and layer.seen):
        return {}
    with layer.hidden():
        regions = {box: layer.page.render_part(box) for box in layer.ocr_regions}
    for (left, top, _, _), pixels in regions.items():
        erase(pixels, (box.moved(-left, -top) for box in layer.checkboxes))
        erase_bars(pixels, [bar.transformed(1, -left, -top) for bar in layer.bars])
        for box in layer.seen.redactions:  # OCR makes out dark grey on black, and no reader does.
            area = pixels[box.bounds.moved(-left, -top).slices]
            area[area < BLACK_LEVEL + CONTRAST_MIN] = 0
    return regions


def _checkboxes(
    pixels: Pixels, region: Box, labels: Sequence[Phrase], found: Sequence[Phrase]
) -> Iterator[Phrase]:
    """Checkboxes that are drawn beside the layer's text, where OCR sees no label for them."""
    beside = [
        label.box.transformed(dx=-region.left, dy=-region.top)
        for label in labels
        if region.top <= label.box.y <= region.bottom and label.box.runs_along(0)
    ]
    if not beside:
        return
    ink, taken = Ink(pixels, 0, beside), [p.box.bounds for p in found]
    for state, upright in find_checkboxes(ink, ink.rows):
        box = ink.on_page(upright).transformed(dx=region.left, dy=region.top)
        if not any(bounds.contains(box.x, box.y) for bounds in taken):
            yield Phrase([Word(state, box)], box)


def _is_logo(phrase: Phrase) -> bool:
    return phrase.text == ILLEGIBLE and phrase.box.aspect < ILLEGIBLE_ASPECT_MIN


def _is_text(line: Line, dpi: float) -> bool:
    characters = max(len(fold(_ZEROS.sub("0", phrase.text))) for phrase in line.phrases)
    # A chart's marker passes for a character, and so does the subject of a photograph.
    is_large = line.bounds.height > dpi
    confidence_min = Confidence.FLAWLESS if is_large else Confidence.LIKELY
    return characters > 1 or (characters == 1 and line.confidence >= confidence_min)


def _is_duplicate(line: Line, words: Sequence[Word]) -> bool:
    bounds = line.bounds
    under = "".join(word.text for word in words if bounds.contains(word.box.x, word.box.y))
    similarity = SequenceMatcher(None, fold(under), fold(line.text), autojunk=False).ratio()
    return similarity >= DUPLICATE_SIMILARITY_MIN
