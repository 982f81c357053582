"""Check a font's claims: read a few of its words from the picture, and compare.

A broken encoding looks like any other text from the inside, and only the glyphs tell the truth.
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
from pagemeter.engine.ocr.recognition import read_strip
from pagemeter.engine.text_layer.words import Handle, Word, as_font

# This much of a font's letters, and again of its digits, settles it for the whole document.
SAMPLE_CHARACTERS: Final = 40
# OCR errs too, so a font may differ from it by one character and this share.
WRONG_SHARE_MAX: Final = 0.2
# The recogniser guesses at scripts that it lacks. Only a reading this sure contradicts one.
CONFIDENCE_SURE: Final = 0.97
# Past this many fonts, they are forgotten and checked afresh.
FONTS_MAX: Final = 256
# Words that are read on one page. By then OCR would have been as quick.
READINGS_MAX: Final = 200

_LATIN: Final = re.compile("[0-9A-Za-z\xc0-\u024f]")
_CHINESE_OR_JAPANESE: Final = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
# Shapes that are alike: among Latin letters and digits, and in Cyrillic and Greek.
_ALIKE: Final = str.maketrans(
    "1l|0" + "\u0430\u0432\u0435\u043a\u043c\u043d\u043e\u0440\u0441\u0442\u0443\u0445\u0456"
    "\u03b1\u03b2\u03b5\u03b6\u03b7\u03b9\u03ba\u03bc\u03bd\u03bf\u03c1\u03c4\u03c5\u03c7",
    "iiio" + "abekmhopctyxi" + "abezhikmnoptyx",
)


def fold(text: str) -> str:
    """Letters and digits alone, without the differences that OCR cannot be held to."""
    plain = unicodedata.normalize("NFKD", text).casefold().translate(_ALIKE)
    return "".join(filter(str.isalnum, plain))


def is_foreign(word: Word) -> bool:
    """Whether OCR could not stand in for the word: it lacks the script, or nothing is drawn."""
    if _CHINESE_OR_JAPANESE.search(word.text):
        return not pdfium.FPDFFont_GetIsEmbedded(as_font(word.font))
    letters = "".join(filter(str.isalpha, word.text))
    return 2 * len(_LATIN.findall(letters)) < len(letters)


@dataclass
class _Evidence:
    read: int = 0
    wrong: int = 0
    words: set[str] = field(default_factory=set)

    @property
    def holds(self) -> bool:
        return self.wrong <= 1 + WRONG_SHARE_MAX * self.read

    def add(self, word: Word, sheet: PdfPage) -> None:
        strip, claimed = word.strip, fold(word.text)
        padded = replace(strip, length=strip.length + strip.height / 4, height=strip.height * 1.1)
        reading = read_strip(sheet.picture.pixels, padded)
        seen = fold(reading.text)
        size = max(len(claimed), len(seen))
        if reading.confidence >= CONFIDENCE_SURE or (claimed and not is_foreign(word)):
            blocks = SequenceMatcher(None, claimed, seen, autojunk=False).get_matching_blocks()
            self.wrong += size - sum(block.size for block in blocks)
        self.read += max(size, 1)
        self.words.add(word.text)


class Fonts:
    """What is known of one document's fonts."""

    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf
        self._evidence: dict[tuple[Handle, bool], _Evidence] = defaultdict(_Evidence)
        self._anchors: dict[Handle, Any] = {}
        pdf.on_close.callback(self._forget)

    def doubted(self, words: Sequence[Word], sheet: PdfPage) -> set[Word]:
        """Those of a page's visible words whose font does not draw what it says."""
        if len(self._anchors) > FONTS_MAX:
            self._forget()
        groups = defaultdict(list)
        for word in words:
            groups[word.font, any(map(str.isdigit, word.text))].append(word)
        doubted, readings = set(), 0
        for (font, digits), group in groups.items():
            self._anchor(font)
            evidence = self._evidence[font, digits]
            if evidence.read < SAMPLE_CHARACTERS:
                for word in sorted(group, key=lambda word: -len(set(word.text))):
                    if evidence.read < SAMPLE_CHARACTERS and word.text not in evidence.words:
                        if (readings := readings + 1) > READINGS_MAX:
                            return set(words)
                        evidence.add(word, sheet)
            if not evidence.holds:
                doubted.update(group)
        return doubted

    def _anchor(self, font: Handle) -> None:
        """PDFium frees a font with its page, and another could then take its address."""
        if font not in self._anchors:
            self._anchors[font] = pdfium.FPDFPageObj_CreateTextObj(self._pdf.file, as_font(font), 1)

    def _forget(self) -> None:
        self._evidence.clear()
        while self._anchors:
            pdfium.FPDFPageObj_Destroy(self._anchors.popitem()[1])
