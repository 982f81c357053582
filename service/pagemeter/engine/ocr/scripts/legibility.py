"""Marks the print that was not read, so that it is neither garbage nor silence in a result.

The detector finds lines in any script. Given one that it does not know, the recognizer is unsure,
or is sure of the few letters that look Latin and skips the rest.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Final

from pagemeter.datamodel.page import LEGIBLE_GAP_SHARE_MAX
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.detection.ink import PAGE_PIXELS_MIN
from pagemeter.engine.ocr.detection.missed_text import LINE_ASPECT_MIN
from pagemeter.engine.ocr.recognition.lines import Recognition
from pagemeter.engine.ocr.recognition.tokens import UNREAD, Token, tokenize, with_tokens
from pagemeter.engine.ocr.scripts import script_detection
from pagemeter.engine.ocr.scripts.skipped_print import mark_skipped
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE

# False detections are short and few, so it takes one long word or a few short ones to show text.
LONG_WORD_STROKES_MIN: Final = 12
LONG_WORD_ASPECT_MIN: Final = 6  # Arabic has few strokes for its length.
SHORT_WORDS_MIN: Final = 3

# Of the page's longer side. Print this large reads well, unless it is a stroke of a drawing.
DRAWING_HEIGHT_MIN: Final = 1 / 8
DRAWING_CHARACTERS_MAX: Final = 2

_LONE_GLYPHS: Final = re.compile(r"[-+(]?[\d$€£%+A-Za-z][\d.,%A-Za-z]*\)?")


def without_drawings(lines: Sequence[Recognition], side_pixels: int) -> list[Recognition]:
    """As a gap, a part of a drawing would make its page illegible."""
    height_min = DRAWING_HEIGHT_MIN * max(side_pixels, PAGE_PIXELS_MIN)

    def is_drawing(line: Recognition) -> bool:
        is_short = len(line.text) <= DRAWING_CHARACTERS_MAX and not _is_long(line)
        return is_short and line.box.height > height_min and line.confidence < Confidence.PLAUSIBLE

    return [line for line in lines if not is_drawing(line)]


def mark_gaps(lines: Sequence[Recognition]) -> list[Recognition]:
    """The lines to deliver. Pass every detected box's recognition, however poor."""
    marked = {line: mark_skipped(line) if _is_bundled(line) else line for line in lines}
    misread = {
        line for line in lines if _is_bundled(line) and script_detection.is_misread(marked[line])
    }
    if len(misread) < SHORT_WORDS_MIN:
        misread = {line for line in misread if _is_long(line) or _has_sure_word(marked[line])}
    is_rare = total_length(misread) <= LEGIBLE_GAP_SHARE_MAX * total_length(lines)
    return [
        _with_gaps(marked[line], is_rare) if line in misread else line
        for line in lines
        if line in misread or line.confidence >= Confidence.NOISE or UNREAD in line.text
    ]


def mark_guesses(lines: Sequence[Recognition]) -> list[Recognition]:
    """A word that is more likely wrong than right is a gap too, whatever its line is like."""
    sure = (line for line in lines if line.confidence >= Confidence.PLAUSIBLE)
    vocabulary = Counter(word for line in sure for word in line.text.split() if word.isalpha())

    def marked(line: Recognition) -> Recognition:
        if line.language or all(c.confidence >= Confidence.PLAUSIBLE for c in line.characters):
            return line
        tokens, width = tokenize(line), line.image.width
        guesses = [token for token in tokens if _is_guess(token) and vocabulary[token.text] < 2]
        if not guesses:
            return line
        return with_gaps(line, [t.as_unread(width) if t in guesses else t for t in tokens])

    return list(map(marked, lines))


def _is_guess(token: Token) -> bool:
    if token.is_unread or CHINESE_OR_JAPANESE.search(token.text):
        return False
    if digits := [c.confidence for c in token.characters if c.text.isdecimal()]:
        return token.confidence < Confidence.PLAUSIBLE or min(digits) < Confidence.NOISE
    return sum(map(str.isalpha, token.text)) > 1 and token.confidence < Confidence.GUESS


def is_real_text(line: Recognition) -> bool:
    """Whether to keep a line that the first search missed. Most are of pictures or dirt."""
    text = line.text
    if len(text) > 3 and 2 * Counter(text).most_common(1)[0][1] > len(text):
        return False  # A barcode, or a rule of equals signs.
    is_text = _LONE_GLYPHS.fullmatch(text) or sum(map(str.isalnum, text)) > 2
    if is_text and line.confidence >= Confidence.SURE:
        return True
    is_long = line.box.aspect >= LINE_ASPECT_MIN and script_detection.is_print(line)
    return is_long and (line.confidence >= Confidence.RELIABLE or _is_long(line))


def total_length(lines: Iterable[Recognition]) -> float:
    return sum(line.box.aspect for line in lines)


def _has_sure_word(line: Recognition) -> bool:
    return any(map(script_detection.is_sure, tokenize(line)))


def _is_bundled(line: Recognition) -> bool:
    """A line that was read in another language has had its gaps marked already."""
    return line.language is None


def _is_long(line: Recognition) -> bool:
    return line.image.strokes >= LONG_WORD_STROKES_MIN or line.box.aspect >= LONG_WORD_ASPECT_MIN


def _with_gaps(line: Recognition, is_rare: bool) -> Recognition:
    """`is_rare`: nearly all of the page was read."""
    tokens, width = tokenize(line), line.image.width
    if not tokens:
        return with_gaps(line, [Token([], 0, width).as_unread(width)])
    is_worn = is_rare and UNREAD not in line.text
    doubtful = sum(token.width for token in tokens if not _is_plausible(token, is_worn))
    is_foreign = 2 * doubtful > sum(token.width for token in tokens)
    is_vietnamese = bool(script_detection.VIETNAMESE.search(line.text))

    def judged(token: Token) -> Token:
        if is_vietnamese and any(map(str.isalpha, token.text)):
            return token.as_unread(width)  # Any word may have lost a letter.
        if script_detection.is_unambiguous(token) or (
            not is_foreign and _is_plausible(token, is_worn)
        ):
            return token
        return script_detection.read_alone(line, token) or token.as_unread(width)

    return with_gaps(line, [judged(token) for token in tokens])


def _is_plausible(token: Token, is_worn: bool) -> bool:
    if token.is_unread or script_detection.looks_foreign(token.text):
        return False
    # Guesses at an unknown script come as small letters. Capitals lose confidence to their case.
    is_lenient = is_worn and 2 * sum(map(str.islower, token.text)) <= len(token.text)
    return token.confidence >= (Confidence.WORN if is_lenient else Confidence.RELIABLE)


def with_gaps(line: Recognition, tokens: Sequence[Token]) -> Recognition:
    """The line with these tokens, of which neighbouring unread ones become one gap."""
    joined: list[Token] = []
    for is_unread, run in groupby(tokens, lambda token: token.is_unread):
        group = list(run)
        characters = [character for token in group for character in token.characters]
        joined += [replace(group[0], characters=characters)] if is_unread else group
    return with_tokens(line, joined)
