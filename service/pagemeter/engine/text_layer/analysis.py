"""Splits a page into the text that its layer gives correctly, and the regions left for OCR."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import Phrase
from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import PageImage, Pixels
from pagemeter.engine.bars import erase_bars, find_bars
from pagemeter.engine.layout.directions import main_angle
from pagemeter.engine.text_layer.checkboxes import erase, tick_boxes
from pagemeter.engine.text_layer.fields import Field, hidden_fields, place_field, read_fields
from pagemeter.engine.text_layer.font_check import FontCheck, is_beyond_ocr
from pagemeter.engine.text_layer.glyphs import extract_glyphs
from pagemeter.engine.text_layer.handles import Handle, hidden
from pagemeter.engine.text_layer.normalize import UNKNOWN
from pagemeter.engine.text_layer.ocr_regions import find_ocr_regions
from pagemeter.engine.text_layer.phrases import split_into_runs, to_phrase
from pagemeter.engine.text_layer.symbols import CHECKED
from pagemeter.engine.text_layer.transform import PageTransform
from pagemeter.engine.text_layer.visibility import (
    BLACK_LEVEL,
    CONTRAST_MIN,
    DOWNSCALE,
    Visibility,
    judge_visibility,
)
from pagemeter.engine.text_layer.words import LayerWord, group_words


@dataclass(frozen=True)
class TextLayer:
    words: list[LayerWord]
    """Visible, and in fonts that draw what they claim."""
    phrases: list[Phrase]
    """The same words, joined, and the values of the fields."""
    fields: list[Field]
    background: PageImage
    """The page without those, at a low resolution."""
    ocr_regions: list[Box]
    """Where something else is drawn: images, outlines, annotations, or text in a broken font."""
    bars: list[RotatedBox]
    """Black ones in the flow of the text, whether or not any text is left under them."""
    redactions: list[RotatedBox]
    covered: list[Box]

    def render_regions(self, page: PdfPage) -> dict[Box, Pixels]:
        """Each region, without what the layer has given."""
        with hidden_fields(page, self.fields), hidden(_objects(self.words)):
            regions = {region: page.render_part(region) for region in self.ocr_regions}
        checkboxes = _checkboxes(page, self.words, self.fields)
        for region, pixels in regions.items():
            erase(pixels, (box.moved(-region.left, -region.top) for box in checkboxes))
            erase_bars(pixels, [bar.transformed(1, -region.left, -region.top) for bar in self.bars])
            for box in self.redactions:  # OCR makes out dark grey on black, though no reader does.
                area = pixels[box.bounds.moved(-region.left, -region.top).slices]
                area[area < BLACK_LEVEL + CONTRAST_MIN] = 0
        return regions


def analyze_text_layer(page: PdfPage, font_check: FontCheck) -> TextLayer | None:
    """None means that the page has no usable layer."""
    fields, glyphs = read_fields(page), extract_glyphs(page)
    if not (glyphs or fields):
        return None
    with hidden_fields(page, fields):
        seen = judge_visibility(page, glyphs, fields)
        words = group_words(seen.glyphs, page, [f.edges for f in seen.fields if f.value])
        words = tick_boxes(words, seen.background, DOWNSCALE)
        runs = _usable_runs(split_into_runs(words), font_check.suspect_words(words, page))
    kept = [word for run in runs for word in run]
    phrases = [to_phrase(run) for run in runs]
    angle = main_angle(phrases)
    values = {field: place_field(field, page, angle) for field in seen.fields}
    bars = _find_bars(seen, [*phrases, *chain.from_iterable(values.values())], angle)
    # Where a field's words stand is only estimated, so one with a bar on it is read as it is drawn.
    clear = [f for f, lines in values.items() if not any(_crosses(bars, line) for line in lines)]
    if not (kept or clear or seen.redactions):
        return None
    background = seen.background
    if len(seen.glyphs) < len(glyphs) or len(kept) < len(words) or len(clear) < len(fields):
        with hidden_fields(page, clear), hidden(_objects(kept)):
            background = page.render(DOWNSCALE)
    erase(background, (box.scaled(1 / DOWNSCALE) for box in _checkboxes(page, kept, clear)))
    erase_bars(background, [bar.transformed(1 / DOWNSCALE) for bar in bars])
    regions = [region.scaled(DOWNSCALE) for region in find_ocr_regions(background)]
    phrases += [line for field in clear for line in values[field]]
    image = PageImage(background, page.width, page.height)
    return TextLayer(kept, phrases, clear, image, regions, bars, seen.redactions, seen.covered)


def _find_bars(seen: Visibility, phrases: Sequence[Phrase], angle: float) -> list[RotatedBox]:
    lines = [phrase.box.transformed(1 / DOWNSCALE) for phrase in phrases]
    return [bar.transformed(DOWNSCALE) for bar in find_bars(seen.whole, lines, angle)]


def _crosses(bars: Sequence[RotatedBox], line: Phrase) -> bool:
    middle = replace(line.box, height=line.box.height / 2).bounds
    return any(bar.bounds.overlaps(middle) for bar in bars)


def _checkboxes(page: PdfPage, words: list[LayerWord], fields: list[Field]) -> list[Box]:
    to_pixels = PageTransform(page)
    buttons = [to_pixels(field.edges).bounds for field in fields if field.is_button]
    return buttons + [word.box.bounds for word in words if word.text == CHECKED]


def _objects(words: Iterable[LayerWord]) -> set[Handle]:
    return {handle for word in words for handle in word.objects}


def _usable_runs(
    runs: Sequence[list[LayerWord]], suspects: set[LayerWord]
) -> list[list[LayerWord]]:
    """Whole runs are left to OCR, so that it never sees half a word."""

    def is_usable(run: list[LayerWord]) -> bool:
        if any(word in suspects or UNKNOWN in word.text for word in run):
            # In a script that OCR lacks, a lost character is better than a lost line.
            return any(is_beyond_ocr(word) and len(word.text) > 2 for word in set(run) - suspects)
        return True

    # A text object is drawn whole or not at all, so the other runs that it draws go to OCR too.
    drawn_by = defaultdict(set)
    for index, run in enumerate(runs):
        for handle in {handle for word in run for handle in word.objects}:
            drawn_by[handle].add(index)
    pending = [index for index, run in enumerate(runs) if not is_usable(run)]
    dropped = set(pending)
    while pending:
        for handle in {handle for word in runs[pending.pop()] for handle in word.objects}:
            others = drawn_by.pop(handle, set()) - dropped
            dropped |= others
            pending += others
    return [run for index, run in enumerate(runs) if index not in dropped]
