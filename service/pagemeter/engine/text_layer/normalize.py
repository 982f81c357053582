"""Normalizes a word's characters: as PDFium gives them, and for a comparison with OCR."""

import re
import unicodedata
from typing import Final

UNKNOWN: Final = "\ufffd"

# Control characters and private codes are what a glyph with no Unicode mapping gives.
_UNMAPPED: Final = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff\U000f0000-\U0010ffff]")
# Office programs draw their bullets from symbol fonts, whose codes are all private.
_BULLET: Final = re.compile("[\uf020-\uf0ff]")
# Ligatures, Arabic and vertical forms, and the radicals that share a glyph with an ideograph.
_PRESENTATION_FORM: Final = re.compile(
    "[\u2f00-\u2fd5\ufb00-\ufdff\ufe10-\ufe18\ufe35-\ufe44\ufe70-\ufefc]"
)
# Numbers and Latin letters run to the right in any script.
_UNITS: Final = re.compile(r"[\dA-Za-z]+(?:[.,/:-][\dA-Za-z]+)*|.", re.DOTALL)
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


def normalize(characters: list[str], is_reversed: bool) -> str:
    text = "".join(characters)
    if text.isascii() and text.isprintable():
        return text
    if _BULLET.fullmatch(text):
        return "•"
    # PDFium gives a character beyond the first plane as two surrogates.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if is_reversed:
        text = "".join(reversed(_UNITS.findall(text)))
    text = _PRESENTATION_FORM.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", _UNMAPPED.sub(UNKNOWN, text))
