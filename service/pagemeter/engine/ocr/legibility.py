"""Marks the print that was not read, so that it is neither garbage nor silence in a result.

The detector finds lines in any script. Given one that it does not know, the recognizer is unsure,
or is sure of the few letters that look Latin and skips the rest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Final

from pagemeter.datamodel.page import LEGIBLE_GAP_SHARE_MAX
from pagemeter.engine.ocr import doubts
from pagemeter.engine.ocr.recognition import Recognition
from pagemeter.engine.ocr.skipped_print import mark_skipped
from pagemeter.engine.ocr.tokens import UNREAD, Token, tokenize, with_tokens

# Below this, a recognition that is not of print is mostly of specks, rules or pictures.
CONFIDENCE_MIN: Final = 0.5
# Where nothing points to another script, a word above this is worn print, and mostly right.
WORN_CONFIDENCE_MIN: Final = 0.6
# False detections are short and few, so it takes one long word or a few short ones to show text.
LONG_WORD_STROKES_MIN: Final = 12
LONG_WORD_ASPECT_MIN: Final = 6  # Arabic has few strokes for its length.
SHORT_WORDS_MIN: Final = 3


def mark_gaps(lines: Sequence[Recognition]) -> list[Recognition]:
    """The lines to deliver. Pass every detected box's recognition, however poor."""
    marked = {line: mark_skipped(line) if _is_bundled(line) else line for line in lines}
    misread = {line for line in lines if _is_bundled(line) and doubts.is_misread(marked[line])}
    if len(misread) < SHORT_WORDS_MIN:
        misread = {line for line in misread if _is_long(line) or _has_sure_word(marked[line])}
    is_rare = total_length(misread) <= LEGIBLE_GAP_SHARE_MAX * total_length(lines)
    return [
        _with_gaps(marked[line], is_rare) if line in misread else line
        for line in lines
        if line in misread or line.confidence >= CONFIDENCE_MIN or UNREAD in line.text
    ]


def total_length(lines: Iterable[Recognition]) -> float:
    return sum(line.box.aspect for line in lines)


def _has_sure_word(line: Recognition) -> bool:
    return any(map(doubts.is_sure, tokenize(line)))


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
    is_vietnamese = bool(doubts.VIETNAMESE.search(line.text))

    def judged(token: Token) -> Token:
        if is_vietnamese and any(map(str.isalpha, token.text)):
            return token.as_unread(width)  # Any word may have lost a letter.
        if doubts.is_unambiguous(token) or (not is_foreign and _is_plausible(token, is_worn)):
            return token
        return doubts.read_alone(line, token) or token.as_unread(width)

    return with_gaps(line, [judged(token) for token in tokens])


def _is_plausible(token: Token, is_worn: bool) -> bool:
    if token.is_unread or doubts.looks_foreign(token.text):
        return False
    # Guesses at an unknown script come as small letters. Capitals lose confidence to their case.
    is_lenient = is_worn and 2 * sum(map(str.islower, token.text)) <= len(token.text)
    return token.confidence >= (
        WORN_CONFIDENCE_MIN if is_lenient else doubts.RELIABLE_CONFIDENCE_MIN
    )


def with_gaps(line: Recognition, tokens: Sequence[Token]) -> Recognition:
    """The line with these tokens, of which neighbouring unread ones become one gap."""
    joined: list[Token] = []
    for is_unread, run in groupby(tokens, lambda token: token.is_unread):
        group = list(run)
        characters = [character for token in group for character in token.characters]
        joined += [replace(group[0], characters=characters)] if is_unread else group
    return with_tokens(line, joined)
