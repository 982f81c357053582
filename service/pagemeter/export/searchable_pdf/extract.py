"""Makes a page's overlay from the words that OCR read. This runs in the page's OCR process."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Final

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import FORMULA, ILLEGIBLE, REDACTED, Page, Phrase, Word
from pagemeter.documents.pdf import Pdf
from pagemeter.export.searchable_pdf.bidi import has_right_to_left, visual_order
from pagemeter.export.searchable_pdf.existing_text import ExistingText, pixels_to_user_space
from pagemeter.export.searchable_pdf.flattening import holds_redacted_text
from pagemeter.export.searchable_pdf.illegible import old_words_on_illegible
from pagemeter.export.searchable_pdf.leveling import leveled
from pagemeter.export.searchable_pdf.overlay import Overlay

# A logo's words are fewer than this share of a page's characters. A scanned table's are more.
INCIDENTAL_SHARE_MAX: Final = 0.2


def extract_overlay(page: Page, pdf: Pdf | None) -> bytes | None:
    """None leaves the page as it is. `pdf` is the page's file, unless that is an image."""
    lines = [_leveled_words(line.phrases) for line in page.lines]
    all_words = [word for line in lines for word in line]
    printed = [word for word in all_words if word.text not in (FORMULA, ILLEGIBLE, REDACTED)]
    read = [word for word in printed if not word.font]
    if pdf:
        with pdf.page(page.number) as source:
            if holds_redacted_text(source, all_words):
                words = _drawn(lines, {word: [word] for word in printed if page.is_read})
                matrix = pixels_to_user_space(source)
                return Overlay(words=words, matrix=matrix, is_flattened=True).pack()
    if not (read and page.is_read):
        return None
    if pdf is None:
        matrix = 1 / page.width, 0, 0, -1 / page.height, 0, 1
        words = _drawn(lines, {word: [word] for word in read})
        return Overlay(words=words, matrix=matrix).pack()
    with pdf.page(page.number) as source:
        existing = ExistingText(source, [word.box.bounds for word in read])
    new = [word for word in read if not existing.spells(visual_order(word.text), word.box)]
    if not new:
        return None
    kept = old_words_on_illegible(existing.replaced_characters, all_words)
    return Overlay(
        words=_drawn(lines, {word: [word] for word in new} | kept),
        matrix=existing.to_user_space,
        text_objects=existing.object_count,
        replaced=existing.replaced,
        is_needed=_is_needed(new, all_words, existing.annotations),
    ).pack()


def _is_needed(new: Sequence[Word], words: Sequence[Word], annotations: Sequence[Box]) -> bool:
    def count_characters(words: Sequence[Word]) -> int:
        return sum(
            len(word.text)
            for word in words
            if not any(box.contains(word.box.x, word.box.y) for box in annotations)
        )

    return count_characters(new) > INCIDENTAL_SHARE_MAX * count_characters(words)


def _leveled_words(phrases: Sequence[Phrase]) -> list[Word]:
    return [
        replace(word, box=leveled(word.box, phrase.box))
        for phrase in phrases
        for word in phrase.words
    ]


def _drawn(
    lines: Sequence[Sequence[Word]], to_draw: Mapping[Word, Sequence[Word]]
) -> list[tuple[str, RotatedBox]]:
    """`to_draw` has what is drawn in the place of each word, if anything."""
    by_line = ([each for word in line for each in to_draw.get(word, ())] for line in lines)
    return [drawn for words in by_line for drawn in _draw_line(words)]


def _draw_line(words: list[Word]) -> Iterator[tuple[str, RotatedBox]]:
    """A PDF holds a line as it looks, from left to right. Viewers restore the reading order."""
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
