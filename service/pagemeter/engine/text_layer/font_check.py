"""Checks a font's Unicode mapping, by comparing a few of its words with OCR of the page.

A wrong mapping cannot be seen in the text layer itself. Only the rendered glyphs show it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Any, Final

import pypdfium2.raw as pdfium

from pagemeter.documents.pdf import Pdf, PdfPage
from pagemeter.engine.ocr.recognition import BoxReader, Recognizer
from pagemeter.engine.text_layer.words import Handle, LayerWord, as_font

# This much of a font's letters, and again of its digits, decides it for the whole document.
SAMPLE_CHARACTERS: Final = 40
# OCR errs too, so a font may differ from it by one character and this share.
WRONG_SHARE_MAX: Final = 0.2
# The recognizer guesses at scripts that it lacks. Only this confidence contradicts one.
CONFIDENCE_SURE: Final = 0.97
# Past this many fonts, they are forgotten and checked afresh.
FONTS_MAX: Final = 256
# Words that are read on one page. By then OCR would have been as quick.
WORDS_PER_PAGE_MAX: Final = 200

_LATIN: Final = re.compile("[0-9A-Za-z\xc0-\u024f]")
_CHINESE_OR_JAPANESE: Final = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
# Shapes that are alike: among Latin letters and digits, and in Cyrillic and Greek.
_HOMOGLYPHS: Final = str.maketrans(
    "1l|0" + "\u0430\u0432\u0435\u043a\u043c\u043d\u043e\u0440\u0441\u0442\u0443\u0445\u0456"
    "\u03b1\u03b2\u03b5\u03b6\u03b7\u03b9\u03ba\u03bc\u03bd\u03bf\u03c1\u03c4\u03c5\u03c7",
    "iiio" + "abekmhopctyxi" + "abezhikmnoptyx",
)


def fold(text: str) -> str:
    """Letters and digits alone, without the differences that OCR cannot be held to."""
    plain = unicodedata.normalize("NFKD", text).casefold().translate(_HOMOGLYPHS)
    return "".join(filter(str.isalnum, plain))


def is_beyond_ocr(word: LayerWord) -> bool:
    """Whether OCR could not stand in for the word: it lacks the script, or nothing is drawn."""
    if _CHINESE_OR_JAPANESE.search(word.text):
        return not pdfium.FPDFFont_GetIsEmbedded(as_font(word.font_handle))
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

    def add(self, word: LayerWord, reader: BoxReader) -> None:
        box, claimed = word.box, fold(word.text)
        padded = replace(box, length=box.length + box.height / 4, height=box.height * 1.1)
        [recognition] = reader.read([padded])
        seen = fold(recognition.text)
        size = max(len(claimed), len(seen))
        if recognition.confidence >= CONFIDENCE_SURE or (claimed and not is_beyond_ocr(word)):
            blocks = SequenceMatcher(None, claimed, seen, autojunk=False).get_matching_blocks()
            self.wrong += size - sum(block.size for block in blocks)
        self.read += max(size, 1)
        self.words.add(word.text)


class FontCheck:
    """What is known of one document's fonts."""

    def __init__(self, pdf: Pdf, recognizer: Recognizer) -> None:
        self._pdf, self._recognizer = pdf, recognizer
        self._evidence: dict[tuple[Handle, bool], _Evidence] = defaultdict(_Evidence)
        self._pins: dict[Handle, Any] = {}
        pdf.on_close.callback(self._clear)

    def suspect_words(self, words: Sequence[LayerWord], page: PdfPage) -> set[LayerWord]:
        """Those of a page's visible words whose font does not draw what it says."""
        if len(self._pins) > FONTS_MAX:
            self._clear()
        groups = defaultdict(list)
        for word in words:
            groups[word.font_handle, any(map(str.isdigit, word.text))].append(word)
        suspects, words_read = set(), 0
        for (font, digits), group in groups.items():
            self._pin(font)
            evidence = self._evidence[font, digits]
            if evidence.read < SAMPLE_CHARACTERS:
                for word in sorted(group, key=lambda word: -len(set(word.text))):
                    if evidence.read < SAMPLE_CHARACTERS and word.text not in evidence.words:
                        if (words_read := words_read + 1) > WORDS_PER_PAGE_MAX:
                            return set(words)
                        evidence.add(word, BoxReader(page.image.pixels, self._recognizer))
            if not evidence.is_consistent:
                suspects.update(group)
        return suspects

    def _pin(self, font: Handle) -> None:
        """PDFium frees a font with its page, and another could then take its address."""
        if font not in self._pins:
            self._pins[font] = pdfium.FPDFPageObj_CreateTextObj(self._pdf.file, as_font(font), 1)

    def _clear(self) -> None:
        self._evidence.clear()
        while self._pins:
            pdfium.FPDFPageObj_Destroy(self._pins.popitem()[1])
