"""Checks that a font draws the characters that its Unicode mapping claims.

A wrong mapping cannot be seen in the text layer itself. Only the rendered glyphs show it.
A sample of its words decides a font as a whole. Each distinct glyph of a number is also checked.
Glyphs are first compared with standard shapes. OCR reads only the words that those leave in doubt.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Any, Final

import pypdfium2.raw as pdfium

from pagemeter.documents.pdf import Pdf, PdfPage
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.lines import BoxReader, Recognition, Recognizer
from pagemeter.engine.text_layer.glyph_verification import (
    find_contradictions,
    is_checked,
    is_misshapen,
)
from pagemeter.engine.text_layer.glyphs import Glyph, Ink
from pagemeter.engine.text_layer.handles import Handle, as_font
from pagemeter.engine.text_layer.normalize import fold
from pagemeter.engine.text_layer.shapes import ShapeMatcher
from pagemeter.engine.text_layer.symbols import BOXES, MARKS
from pagemeter.engine.text_layer.words import Claim, LayerWord

# This much of a font's letters decides it for the whole document, or half if none is wrong.
SAMPLE_CHARACTERS: Final = 40
# OCR errs too, so a font may differ from it by one character and this share.
WRONG_SHARE_MAX: Final = 0.2
# Past this many fonts, they are forgotten and checked afresh.
FONTS_MAX: Final = 256
# The best of this many words is read for a glyph, so that the choice stays cheap on a dense page.
CANDIDATES_MAX: Final = 50
# Words that are read on one page. By then OCR would have been as quick.
WORDS_PER_PAGE_MAX: Final = 200
# A glyph may be spoilt in one place, by a ligature or a rule, and be clear in the next.
SHAPE_TRIES_MAX: Final = 2
# Glyphs whose shape is compared on one page. The rest are left to OCR.
SHAPES_PER_PAGE_MAX: Final = 2_000

_IDEOGRAPH: Final = re.compile("[\u3400-\u9fff]")
_LATIN: Final = re.compile("[0-9A-Za-z\xc0-\u024f]")
_CHINESE_OR_JAPANESE: Final = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


def is_beyond_ocr(word: LayerWord) -> bool:
    """Whether OCR could not stand in for the word: it lacks the script, or nothing is drawn."""
    if _CHINESE_OR_JAPANESE.search(word.text):
        return not word.has_embedded_font
    letters = "".join(filter(str.isalpha, word.text))
    return 2 * len(_LATIN.findall(letters)) < len(letters)


@dataclass
class _Evidence:
    read: int = 0
    wrong: int = 0
    words: set[str] = field(default_factory=set)

    @property
    def is_consistent(self) -> bool:
        return self.wrong <= 1 + WRONG_SHARE_MAX * self.read

    @property
    def is_enough(self) -> bool:
        return self.read >= SAMPLE_CHARACTERS / (1 if self.wrong else 2)

    def add_recognition(self, word: LayerWord, recognition: Recognition) -> None:
        claimed = fold(word.text)
        seen = fold(recognition.text)
        size, wrong = max(len(claimed), len(seen)), 0
        if recognition.confidence >= Confidence.CERTAIN or (claimed and not is_beyond_ocr(word)):
            blocks = SequenceMatcher(None, claimed, seen, autojunk=False).get_matching_blocks()
            wrong = size - sum(block.size for block in blocks)
        self.add(word, max(size, 1), wrong)

    def add(self, word: LayerWord, read: int, wrong: int) -> None:
        self.read += read
        self.wrong += wrong
        self.words.add(word.text)


class _OverBudgetError(Exception):
    pass


class _PageReader:
    """Looks at single glyphs and words of one page, which is rendered only where they stand."""

    def __init__(self, page: PdfPage, recognizer: Recognizer) -> None:
        self._page, self._recognizer, self._matcher = page, recognizer, ShapeMatcher(page)
        self._shapes_left, self._words_left = SHAPES_PER_PAGE_MAX, WORDS_PER_PAGE_MAX

    def is_on_page(self, word: LayerWord) -> bool:
        return self._page.bounds.contains(word.box.x, word.box.y)

    def confirms(self, glyph: Glyph) -> bool:
        self._shapes_left -= 1
        return self._shapes_left >= 0 and self._matcher.confirms(glyph)

    def read(self, word: LayerWord, margin: float = 1 / 8) -> Recognition:
        """`margin` is the paper at each end, in heights."""
        self._words_left -= 1
        if self._words_left < 0:
            raise _OverBudgetError
        box = word.box
        box = replace(box, length=box.length + 2 * margin * box.height, height=box.height * 1.1)
        area = box.bounds.padded(2, 2)
        rows, columns = area.slices
        in_crop = box.transformed(dx=-columns.start, dy=-rows.start)
        return BoxReader(self._page.crop(area), self._recognizer).read([in_crop])[0]


class FontCheck:
    """What is known of one document's fonts."""

    def __init__(self, pdf: Pdf, recognizer: Recognizer) -> None:
        self._pdf, self._recognizer = pdf, recognizer
        self._evidence: dict[tuple[Handle, bool], _Evidence] = defaultdict(_Evidence)
        self._verdicts: dict[Claim, bool] = {}
        self._shapes: dict[tuple[Handle, str, Ink | None], list[bool]] = defaultdict(list)
        self._pins: dict[Handle, Any] = {}
        pdf.on_close.callback(self._clear)

    def suspect_words(self, words: Sequence[LayerWord], page: PdfPage) -> set[LayerWord]:
        """Those of a page's visible words whose font does not draw what it says."""
        if len(self._pins) > FONTS_MAX:
            self._clear()
        groups = defaultdict(list)
        for word in words:
            if word.text not in BOXES and word.text not in MARKS:
                groups[word.font_handle, any(map(str.isdigit, word.text))].append(word)
        suspects, reader = set[LayerWord](), _PageReader(page, self._recognizer)
        try:
            for (font, has_digits), group in groups.items():
                self._pin(font)
                evidence = self._evidence[font, has_digits]
                self._check_sample(group, evidence, reader)
                self._check_claims(group, evidence, reader)
                suspects.update(
                    word
                    for word in group
                    if not evidence.is_consistent
                    or not all(self._verdicts.get(claim, True) for _, claim in word.claims)
                )
        except _OverBudgetError:
            # So many readings with no fault show a sound producer, whose other fonts are trusted.
            return set(words) if suspects or not evidence.is_consistent else set()
        return suspects

    def _has_its_shape(self, glyph: Glyph, reader: _PageReader) -> bool:
        tries = self._shapes[glyph.style.font, glyph.text, glyph.ink]
        if not any(tries) and len(tries) < SHAPE_TRIES_MAX:
            tries.append(reader.confirms(glyph))
        return any(tries)

    def _check_sample(
        self, words: list[LayerWord], evidence: _Evidence, reader: _PageReader
    ) -> None:
        for word in _samples(words, evidence):
            glyphs = word.glyphs
            unknown = sum(not self._has_its_shape(glyph, reader) for glyph in glyphs)
            # So few could not condemn the font, even if OCR found every one of them wrong.
            if unknown <= WRONG_SHARE_MAX * len(glyphs):
                evidence.add(word, len(glyphs), unknown)
            elif reader.is_on_page(word):
                evidence.add_recognition(word, reader.read(word))

    def _check_claims(
        self, words: list[LayerWord], evidence: _Evidence, reader: _PageReader
    ) -> None:
        """Reads few words that between them hold each glyph that has no verdict yet."""
        holders: dict[Claim, list[LayerWord]] = defaultdict(list)
        for word in words:
            for index, claim in word.claims:
                if claim in self._verdicts or not is_checked(claim):
                    continue
                if self._has_its_shape(word.glyphs[index], reader):
                    self._verdicts[claim] = True
                    evidence.read += 1
                else:
                    holders[claim].append(word)

        def yield_per_length(word: LayerWord) -> float:
            new = {claim for _, claim in word.claims if claim not in self._verdicts}
            return len(new) / (len(word.text) + 3)

        self._verdicts.update((claim, False) for claim in holders if is_misshapen(claim))
        for claim, holding in holders.items():
            if evidence.is_enough and not evidence.is_consistent:
                return
            if claim in self._verdicts:
                continue
            word = max(holding[:CANDIDATES_MAX], key=yield_per_length)
            recognition = reader.read(word)
            evidence.add_recognition(word, recognition)
            doubts = find_contradictions(word, recognition.characters)
            for held in {held for _, held in word.claims if held in holders} - set(self._verdicts):
                self._verdicts[held] = True
                if held in doubts:
                    # A second reading, of another word if there is one, must see the same.
                    other = next((w for w in holders[held] if w.text != word.text), word)
                    again = find_contradictions(other, reader.read(other, 1 / 16).characters)
                    self._verdicts[held] = again.get(held) != doubts[held]

    def _pin(self, font: Handle) -> None:
        """PDFium frees a font with its page, and another could then take its address."""
        if font not in self._pins:
            self._pins[font] = pdfium.FPDFPageObj_CreateTextObj(self._pdf.file, as_font(font), 1)

    def _clear(self) -> None:
        self._evidence.clear()
        self._verdicts.clear()
        self._shapes.clear()
        while self._pins:
            pdfium.FPDFPageObj_Destroy(self._pins.popitem()[1])


def _samples(words: list[LayerWord], evidence: _Evidence) -> Iterator[LayerWord]:
    """The most varied words, until there is enough evidence."""
    if evidence.is_enough:
        return
    # Where every glyph is checked by itself, a sample of the same glyphs would add nothing.
    words = [w for w in words if sum(is_checked(claim) for _, claim in w.claims) < len(w.text)]
    for word in sorted(words, key=lambda word: -len(set(word.text))):
        for sample in _upright_ideographs(word) if word.is_vertical else [word]:
            if evidence.is_enough:
                return
            if sample.text not in evidence.words:
                yield sample


def _upright_ideographs(word: LayerWord) -> Iterator[LayerWord]:
    """The recognizer reads across, so a column is checked a character at a time."""
    for found in _IDEOGRAPH.finditer(word.text):
        square = word.box.part(found.start() / len(word.text), found.end() / len(word.text))
        yield replace(word, text=found[0], box=square.turned(-1))
