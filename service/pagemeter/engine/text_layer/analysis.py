"""Split a page into the text that its layer tells truly, and the places that are left for OCR."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Final

import cv2
import pypdfium2.raw as pdfium

from pagemeter.datamodel.geometry import Pixels
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.layout.lines import Phrase
from pagemeter.engine.text_layer.font_check import Fonts, is_foreign
from pagemeter.engine.text_layer.normalize import UNKNOWN
from pagemeter.engine.text_layer.ocr_regions import Box, find_places
from pagemeter.engine.text_layer.phrases import as_phrase, into_runs
from pagemeter.engine.text_layer.words import Word, as_font, as_object, find_words

# Telling ink from paper takes half the resolution that reading it does.
SHRINK: Final = 2


@dataclass(frozen=True)
class Survey:
    words: list[Word]
    """Visible, and in fonts that draw what they claim."""
    phrases: list[Phrase]
    """The same, joined."""
    places: list[Box]
    """Where something else is drawn: pictures, outlines, form values, doubted text."""


def survey(sheet: PdfPage, fonts: Fonts) -> Survey | None:
    """None means that the layer is of no use."""
    if not (words := find_words(sheet)):
        return None
    whole = sheet.draw(SHRINK)
    with hidden(words):
        bare = sheet.draw(SHRINK)
    # An old OCR layer, and whatever is covered or cropped away, changes no pixel.
    change = cv2.absdiff(whole, bare)
    visible = [word for word in words if _shows(word, change) or _lacks_its_font(word)]
    runs = _sound(into_runs(visible), fonts.doubted(visible, sheet))
    kept = [word for run in runs for word in run]
    if not kept:
        return None
    if len(kept) < len(words):
        with hidden(kept):
            bare = sheet.draw(SHRINK)
    places = [
        (left * SHRINK, top * SHRINK, right * SHRINK, bottom * SHRINK)
        for left, top, right, bottom in find_places(bare)
    ]
    return Survey(kept, [as_phrase(run) for run in runs], places)


@contextmanager
def hidden(words: Iterable[Word]) -> Iterator[None]:
    objects = [as_object(handle) for handle in {h for word in words for h in word.objects}]
    for text in objects:
        pdfium.FPDFPageObj_SetIsActive(text, False)
    try:
        yield
    finally:
        for text in objects:
            pdfium.FPDFPageObj_SetIsActive(text, True)


def _shows(word: Word, change: cv2.typing.MatLike | Pixels) -> bool:
    left, top, right, bottom = (max(0, round(edge / SHRINK)) for edge in word.strip.bounds())
    return bool(change[top:bottom, left : max(right, left + 1)].any()) if right else False


def _lacks_its_font(word: Word) -> bool:
    """A viewer has fonts for the world's scripts. A server may have none, and draw nothing."""
    return is_foreign(word) and not pdfium.FPDFFont_GetIsEmbedded(as_font(word.font))


def _sound(runs: Sequence[list[Word]], doubted: set[Word]) -> list[list[Word]]:
    """Leave whole runs to OCR, so that it never meets half a word."""

    def is_sound(run: list[Word]) -> bool:
        if any(word in doubted or UNKNOWN in word.text for word in run):
            # In a script that OCR lacks, a lost character is better than a lost line.
            return any(is_foreign(word) and len(word.text) > 2 for word in set(run) - doubted)
        return True

    kept = [run for run in runs if is_sound(run)]
    # An object is drawn whole or not at all, so it takes the other runs that it draws with it.
    drawn = {handle for run in runs if not is_sound(run) for w in run for handle in w.objects}
    while taken := [run for run in kept if any(word.objects & drawn for word in run)]:
        drawn.update(handle for run in taken for word in run for handle in word.objects)
        kept = [run for run in kept if run not in taken]
    return kept
