"""Splits a page into the text that its layer gives correctly, and the regions left for OCR."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Final

import cv2
import pypdfium2.raw as pdfium

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Phrase
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.text_layer.font_check import FontCheck, is_beyond_ocr
from pagemeter.engine.text_layer.normalize import UNKNOWN
from pagemeter.engine.text_layer.ocr_regions import find_ocr_regions
from pagemeter.engine.text_layer.phrases import split_into_runs, to_phrase
from pagemeter.engine.text_layer.words import LayerWord, as_font, as_object, extract_words

# Telling ink from paper takes half the resolution that reading it does.
DOWNSCALE: Final = 2


@dataclass(frozen=True)
class TextLayer:
    words: list[LayerWord]
    """Visible, and in fonts that draw what they claim."""
    phrases: list[Phrase]
    """The same words, joined."""
    ocr_regions: list[Box]
    """Where something else is drawn: images, outlines, form values, or text in a broken font."""


def analyze_text_layer(page: PdfPage, font_check: FontCheck) -> TextLayer | None:
    """None means that the page has no usable layer."""
    if not (words := extract_words(page)):
        return None
    whole = page.render(DOWNSCALE)
    with hidden(words):
        background = page.render(DOWNSCALE)
    # An old OCR layer, and whatever is covered or cropped away, changes no pixel.
    difference = cv2.absdiff(whole, background)
    visible = [word for word in words if _is_visible(word, difference) or _lacks_font(word)]
    runs = _usable_runs(split_into_runs(visible), font_check.suspect_words(visible, page))
    kept = [word for run in runs for word in run]
    if not kept:
        return None
    if len(kept) < len(words):
        with hidden(kept):
            background = page.render(DOWNSCALE)
    regions = [region.scaled(DOWNSCALE) for region in find_ocr_regions(background)]
    return TextLayer(kept, [to_phrase(run) for run in runs], regions)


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
    left, top, right, bottom = (max(0, round(edge / DOWNSCALE)) for edge in word.box.bounds)
    return bool(difference[top:bottom, left : max(right, left + 1)].any()) if right else False


def _lacks_font(word: LayerWord) -> bool:
    """A viewer has fonts for the world's scripts. A server may have none, and draw nothing."""
    return is_beyond_ocr(word) and not pdfium.FPDFFont_GetIsEmbedded(as_font(word.font_handle))


def _usable_runs(
    runs: Sequence[list[LayerWord]], suspects: set[LayerWord]
) -> list[list[LayerWord]]:
    """Whole runs are left to OCR, so that it never sees half a word."""

    def is_usable(run: list[LayerWord]) -> bool:
        if any(word in suspects or UNKNOWN in word.text for word in run):
            # In a script that OCR lacks, a lost character is better than a lost line.
            return any(is_beyond_ocr(word) and len(word.text) > 2 for word in set(run) - suspects)
        return True

    kept = [run for run in runs if is_usable(run)]
    # A text object is drawn whole or not at all, so the other runs that it draws go to OCR too.
    drawn = {handle for run in runs if not is_usable(run) for w in run for handle in w.objects}
    while dropped := [run for run in kept if any(word.objects & drawn for word in run)]:
        drawn.update(handle for run in dropped for word in run for handle in word.objects)
        kept = [run for run in kept if run not in dropped]
    return kept
