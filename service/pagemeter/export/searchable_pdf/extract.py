"""Makes a page's overlay from the words that OCR read. This runs in the page's OCR process."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.page import ILLEGIBLE, Page, Phrase
from pagemeter.documents.pdf import Pdf
from pagemeter.export.searchable_pdf.bidi import has_right_to_left, visual_order
from pagemeter.export.searchable_pdf.existing_text import ExistingText
from pagemeter.export.searchable_pdf.leveling import leveled
from pagemeter.export.searchable_pdf.overlay import Overlay


def extract_overlay(page: Page, pdf: Pdf | None) -> str | None:
    """None leaves the page as it is. `pdf` is the page's file, unless that is an image."""
    words = [word for line in page.lines for word in _ocr_words(line.phrases)]
    if not (words and page.is_read):
        return None
    if pdf is None:
        matrix = 1 / page.width, 0, 0, -1 / page.height, 0, 1
        return Overlay(words=words, matrix=matrix).model_dump_json()
    with pdf.page(page.number) as source:
        existing = ExistingText(source, [box.bounds for _, box in words])
    overlay = Overlay(
        words=[(text, box) for text, box in words if not existing.spells(text, box)],
        matrix=existing.to_user_space,
        text_objects=existing.object_count,
        replaced=existing.replaced,
    )
    return overlay.model_dump_json() if overlay.words else None


def _ocr_words(phrases: Sequence[Phrase]) -> Iterator[tuple[str, RotatedBox]]:
    """A PDF holds a line as it looks, from left to right. Viewers restore the reading order."""
    words = [
        replace(word, box=leveled(word.box, phrase.box))
        for phrase in phrases
        for word in phrase.words
        if not word.font and word.text != ILLEGIBLE
    ]
    if has_right_to_left("".join(word.text for word in words)):
        angle = words[0].box.angle
        words.sort(key=lambda word: word.box.center(angle))
    for word, following in zip_longest(words, words[1:]):
        space = "" if following and not following.has_space_before else " "
        yield visual_order(word.text) + space, _rounded(word.box)


def _rounded(box: RotatedBox) -> RotatedBox:
    """Viewers drop text that has no size."""
    x, y, length, height = (round(float(n), 2) for n in (box.x, box.y, box.length, box.height))
    return RotatedBox(x, y, max(length, 1), max(height, 1), float(box.angle))
