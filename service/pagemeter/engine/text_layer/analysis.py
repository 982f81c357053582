"""Splits a page into the text that its layer gives correctly, and the regions left for OCR."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Final

import cv2
import numpy as np
import pypdfium2.raw as pdfium

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Phrase
from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import PageImage, Pixels
from pagemeter.engine.layout.directions import main_angle
from pagemeter.engine.text_layer.checkboxes import erase, tick_boxes
from pagemeter.engine.text_layer.fields import Field, hidden_fields, place_field, read_fields
from pagemeter.engine.text_layer.font_check import FontCheck, is_beyond_ocr
from pagemeter.engine.text_layer.handles import as_object
from pagemeter.engine.text_layer.normalize import UNKNOWN
from pagemeter.engine.text_layer.ocr_regions import find_ocr_regions
from pagemeter.engine.text_layer.phrases import split_into_runs, to_phrase
from pagemeter.engine.text_layer.symbols import CHECKED
from pagemeter.engine.text_layer.transform import PageTransform
from pagemeter.engine.text_layer.words import LayerWord, extract_words

# Telling ink from paper takes half the resolution that reading it does.
DOWNSCALE: Final = 2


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

    def render_regions(self, page: PdfPage) -> dict[Box, Pixels]:
        """Each region, without what the layer has given."""
        with hidden_fields(page, self.fields), hidden(self.words):
            regions = {region: page.render_part(region) for region in self.ocr_regions}
        checkboxes = _checkboxes(page, self.words, self.fields)
        for region, pixels in regions.items():
            erase(pixels, (box.moved(-region.left, -region.top) for box in checkboxes))
        return regions


def analyze_text_layer(page: PdfPage, font_check: FontCheck) -> TextLayer | None:
    """None means that the page has no usable layer."""
    fields = read_fields(page)
    words = extract_words(page, [field.edges for field in fields if field.value])
    if not (words or fields):
        return None
    with hidden_fields(page, fields):
        whole = page.render(DOWNSCALE)
        with hidden(words):
            background = page.render(DOWNSCALE) if words else whole
        # An old OCR layer, and whatever is covered or cropped away, changes no pixel.
        difference = cv2.absdiff(whole, background)
        visible = [
            word for word in words if _is_visible(word, difference) or _lacks_font(word, page)
        ]
        is_all_visible = len(visible) == len(words)
        visible = tick_boxes(visible, background, DOWNSCALE)
        runs = _usable_runs(split_into_runs(visible), font_check.suspect_words(visible, page))
        kept = [word for run in runs for word in run]
        if not (kept or fields):
            return None
        if not is_all_visible or len(kept) < len(visible):
            with hidden(kept):
                background = page.render(DOWNSCALE)
    erase(background, (box.scaled(1 / DOWNSCALE) for box in _checkboxes(page, kept, fields)))
    regions = [region.scaled(DOWNSCALE) for region in find_ocr_regions(background)]
    phrases = [to_phrase(run) for run in runs]
    if fields:
        angle = main_angle(phrases)
        phrases += [phrase for field in fields for phrase in place_field(field, page, angle)]
    return TextLayer(kept, phrases, fields, PageImage(background, page.width, page.height), regions)


def _checkboxes(page: PdfPage, words: list[LayerWord], fields: list[Field]) -> list[Box]:
    to_pixels = PageTransform(page)
    buttons = [to_pixels(field.edges).bounds for field in fields if field.is_button]
    return buttons + [word.box.bounds for word in words if word.text == CHECKED]


@contextmanager
def hidden(words: Iterable[LayerWord]) -> Iterator[None]:
    """Leaves these words out of whatever is rendered in the block."""
    objects = [as_object(handle) for handle in {h for word in words for h in word.objects}]
    for text in objects:
        pdfium.FPDFPageObj_SetIsActive(text, False)
    try:
        yield
    finally:
        for text in objects:
            pdfium.FPDFPageObj_SetIsActive(text, True)


def _is_visible(word: LayerWord, difference: cv2.typing.MatLike) -> bool:
    left, top, right, bottom = [max(0, round(edge / DOWNSCALE)) for edge in word.box.bounds]
    area = difference[top : max(bottom, top + 1), left : max(right, left + 1)]
    return right > 0 and bool(np.count_nonzero(area))


def _lacks_font(word: LayerWord, page: PdfPage) -> bool:
    """A viewer has fonts for the world's scripts. A server may have none, and draw nothing."""
    is_on_page = page.bounds.contains(word.box.x, word.box.y)
    return is_on_page and is_beyond_ocr(word) and not word.has_embedded_font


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
