"""Judges what the bundled model read: which words are sure, and which show another script."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Final

from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS
from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.ocr.recognition.tokens import UNREAD, Token, split_at_spaces, tokenize
from pagemeter.engine.ocr.scripts.skipped_print import SPACE_PIXELS_MIN, is_pattern
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE, LATIN_TWINS, is_turned_hebrew

CERTAIN_LETTERS_MIN: Final = 4
GUESS_LETTERS_MIN: Final = 3
# Most of what the detector finds in photos and drawings is shorter, or has fewer strokes.
PRINT_ASPECT_MIN: Final = 2
PRINT_STROKES_PER_HEIGHT_MIN: Final = 1.2
# A Latin letter has about two strokes, and few words average more than this.
STROKES_PER_LETTER_MAX: Final = 3

# The model knows some letters of Greek and Vietnamese, and confidently drops the others. A Greek
# word is longer than the terms of a formula. Vietnamese shows by letters that only it has.
_LETTER: Final = r"[A-Za-z\u00c0-\u03ff]"
GREEK_WORD: Final = re.compile(
    rf"\b(?:(?={_LETTER}{{5}}){_LETTER}*[\u0391-\u03c9]|[\u03b1-\u03c9]{{3}})"
)
VIETNAMESE: Final = re.compile(
    rf"[ƠơƯư]|\b[đĐ][àáâăèéêìíòóôùú]|{UNREAD}[^{UNREAD}]*[ăđĐ]|[ăđĐ][^ăđĐ]*{UNREAD}"
)
# What the model gives for Cyrillic and Greek letters that resemble Latin ones. Two digits in a row
# make a number.
_LOOK_ALIKE: Final = re.compile(r"(?!.*\d\d)[ABCEHKMOPTXYabcekmnopruxyèéí0346]+")
# Capitals that Latin and Cyrillic share. `II`, `III` and `bI` are what remains of wider letters.
_LOOK_ALIKE_CAPITALS: Final = re.compile(r"\b(?:[ABCEHKMOPTX]|I{2,3}+|bI){5,}\b")
# Small Cyrillic letters look like Latin capitals, so a word comes back as `MockBa` or `py6`.
_INNER_CAPITAL: Final = re.compile(r"[a-z][BHKMT]|[a-z]{2}6")
_LATIN: Final = re.compile(r"[!-\u024f\u2010-\u20bf]+")


def is_print(line: Recognition) -> bool:
    """Whether the box holds text, as opposed to a picture, a signature or a pattern."""
    aspect = line.box.aspect
    if aspect < PRINT_ASPECT_MIN or line.image.strokes < PRINT_STROKES_PER_HEIGHT_MIN * aspect:
        return False
    is_row_of_shapes = len(line.text) > 2 and len(set(line.text) - {" "}) == 1
    return (UNREAD in line.text or not is_row_of_shapes) and not is_pattern(line.image)


def is_misread(line: Recognition) -> bool:
    """Whether a line, with its skipped print marked, holds print that the model could not read."""
    is_doubtful = (
        UNREAD in line.text
        or line.confidence < Confidence.RELIABLE
        or any(map(_is_guess, split_at_spaces(line.characters)))
        or VIETNAMESE.search(line.text)
        or len(GREEK_WORD.findall(line.text)) > 1
        or (looks_foreign(line.text) and any(map(is_foreign_guess, tokenize(line))))
    )
    return bool(is_doubtful) and is_print(line)


def _is_guess(word: Sequence[Character]) -> bool:
    letters = [character.confidence for character in word if character.text.isalpha()]
    return len(letters) >= GUESS_LETTERS_MIN and fmean(letters) < Confidence.GUESS


def looks_foreign(text: str) -> bool:
    """Whether text that reads well may hold a word of another script in look-alike letters."""
    words = text.split()
    return is_turned_hebrew(text) or any(
        GREEK_WORD.search(w) or is_transliterated(w) for w in words
    )


def is_foreign_guess(token: Token) -> bool:
    return token.confidence < Confidence.SURE and looks_foreign(token.text)


def has_foreign_capitals(characters: Sequence[Character]) -> bool:
    """Whether look-alike capitals also hold a doubtful or a wide letter, which Latin may lack."""
    for word in split_at_spaces(characters):
        sure = "".join(c.text for c in word if c.confidence >= Confidence.SURE)
        whole = "".join(character.text for character in word)
        is_alike = _LOOK_ALIKE_CAPITALS.search(whole) or _LOOK_ALIKE_CAPITALS.search(sure)
        if is_alike and ("I" in whole or sure != whole):
            return True
    return False


def shows_its_script(word: str) -> bool:
    """Whether it has a letter of a shape that Latin lacks. `CAPEX` is as Latin as Cyrillic."""
    return any(c.isalpha() and not c.isascii() and c not in LATIN_TWINS for c in word)


def may_be_foreign(line: Recognition) -> bool:
    """Whether a line is worth reading in a language that is known to be on its page."""
    return not line.text or any(
        not is_sure(token) or (is_look_alike(token.text) and not token.text.isdigit())
        for token in tokenize(line)
    )


def is_transliterated(word: str) -> bool:
    return len(word) > 2 and is_look_alike(word) and bool(_INNER_CAPITAL.search(word))


def is_look_alike(word: str) -> bool:
    return bool(_LOOK_ALIKE.fullmatch(re.sub(r"\W", "", word)))


def is_sure(token: Token) -> bool:
    """Whether it is a number or a word in a script that the model knows, and surely read."""
    is_known = is_latin(token.text) or CHINESE_OR_JAPANESE.search(token.text)
    return token.confidence >= Confidence.SURE and bool(is_known) and not token.is_unread


def is_unambiguous(token: Token) -> bool:
    """Whether it is sure, and cannot be a Cyrillic or Greek word of the same shapes."""
    text = token.text
    if not is_look_alike(text):
        return is_sure(token)
    is_word = sum(map(str.islower, text)) >= CERTAIN_LETTERS_MIN and not is_transliterated(text)
    return is_word and token.confidence >= Confidence.FLAWLESS


def is_latin(word: str) -> bool:
    """Numbers count."""
    return any(map(str.isalnum, word)) and bool(_LATIN.fullmatch(word))


def read_alone(line: Recognition, token: Token) -> Token | None:
    """The number or Latin word in the token's place, if there surely is one.

    The model often skips such a word along with its foreign neighbours, yet reads it by itself.
    """
    if token.width < LINE_PIXELS // 2:
        return None
    start = max(0, token.start - SPACE_PIXELS_MIN)
    image = line.image.columns(start, token.stop + SPACE_PIXELS_MIN)
    [characters] = line.recognizer.recognize([image.pixels])
    words = tokenize(replace(line, image=image, characters=characters))
    if len(words) != 1 or not is_unambiguous(word := words[0]):
        return None
    if len(word.text) < 2 or word.confidence < Confidence.FLAWLESS:
        return None
    strokes_max = STROKES_PER_LETTER_MAX * len(word.text)
    if not word.text.isascii() or image.strokes > strokes_max:
        return None
    width, line_width = image.width, line.image.width
    moved = [
        c._replace(position=(start + c.position * width) / line_width) for c in word.characters
    ]
    return replace(token, characters=moved)
