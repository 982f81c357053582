"""Merges two recognitions of a line: numbers and Latin words from the bundled model, and the
words of another script from Tesseract."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean
from typing import Final

from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.ocr.recognition.tokens import Token, tokenize
from pagemeter.engine.ocr.scripts import script_detection
from pagemeter.engine.ocr.scripts.legibility import with_gaps
from pagemeter.engine.writing_systems import is_right_to_left

# Tesseract is this sure only of a word in its dictionary.
DICTIONARY_CONFIDENCE_MIN: Final = 0.945
# Short English words, such as `on` and `copy`, can have the shapes of a Russian one.
COINCIDENT_LETTERS_MAX: Final = 4
# Tesseract's words below this are mostly wrong, even in a line that it reads well.
WORD_CONFIDENCE_MIN: Final = 0.3
# Tesseract's word is preferred to a sure one with the same shapes from this confidence on.
OVERRULING_CONFIDENCE_MIN: Final = 0.7


@dataclass(frozen=True)
class MixedLine:
    recognition: Recognition
    language: str
    letters: int
    """How many letters Tesseract added."""
    shows_script: bool
    """Whether those could not all be Latin letters of the same shapes."""
    confidence: float
    """Of all that the bundled model left to Tesseract."""


def merge(
    line: Recognition, characters: Sequence[Character], language: str, is_foreign_page: bool
) -> MixedLine:
    """`line` is the bundled model's, with its skipped print marked."""
    ours, theirs = tokenize(line), tokenize(replace(line, characters=characters))
    latin = sum(t.width for t in ours if _is_latin_word(t) and not _is_foreign(t))
    unsure = sum(t.width for t in ours if not script_detection.is_sure(t) or _is_foreign(t))
    is_foreign = unsure > latin if latin else is_foreign_page or unsure > 0
    kept = [
        token
        for token in ours
        if script_detection.is_sure(token)
        or (script_detection.is_latin(token.text) and _is_surer(token, theirs))
        if not any(
            other.overlaps(token) and _overrules(other, token, language, is_foreign)
            for other in theirs
        )
    ]
    added = []
    for token in _outside(theirs, kept):
        is_known = token.confidence >= DICTIONARY_CONFIDENCE_MIN or language == "vie"
        if not is_known and (word := script_detection.read_alone(line, token)):
            kept.append(word)
        else:
            added.append(token)
    width = line.image.width
    missed = _outside([t for t in ours if t.is_unread or t.text.isalnum()], kept + added)
    added += [token.as_unread(width) for token in missed]
    confidence = fmean([t.confidence for t in added], [t.width for t in added]) if added else 0
    letters = sum(c.isalpha() for t in added if not t.text.isascii() for c in t.text)
    added = [t if t.confidence >= WORD_CONFIDENCE_MIN else t.as_unread(width) for t in added]
    merged = with_gaps(replace(line, language=language), _in_reading_order(kept + added))
    shows_script = any(script_detection.shows_its_script(token.text) for token in theirs)
    return MixedLine(merged, language, letters, shows_script, confidence)


def _is_latin_word(token: Token) -> bool:
    has_letters = any(map(str.isalpha, token.text))
    return has_letters and script_detection.is_unambiguous(token)


def _is_foreign(token: Token) -> bool:
    return script_detection.is_transliterated(token.text) or script_detection.has_foreign_capitals(
        token.characters
    )


def _is_surer(token: Token, others: Sequence[Token]) -> bool:
    rivals = [other.confidence for other in others if other.overlaps(token)]
    return token.confidence > max([Confidence.RELIABLE, *rivals])


def _outside(tokens: Sequence[Token], others: Sequence[Token]) -> list[Token]:
    return [token for token in tokens if not any(token.overlaps(other) for other in others)]


def _overrules(theirs: Token, ours: Token, language: str, is_foreign_line: bool) -> bool:
    """Whether Tesseract's word replaces one of which the bundled model is sure."""
    if theirs.text.isascii() or theirs.confidence < OVERRULING_CONFIDENCE_MIN:
        return False
    is_known = theirs.confidence >= DICTIONARY_CONFIDENCE_MIN
    if not script_detection.is_latin(ours.text) or theirs.text.startswith("№"):
        return is_known  # Korean can pass for Chinese, and the numero sign for an N.
    is_longer = len(theirs.text) >= 2 * len(ours.text) > 2 or theirs.width > 2 * ours.width
    if language == "vie" or (is_longer and not any(map(str.isdigit, ours.text))):
        return True  # The bundled model dropped letters.
    is_small_look_alike = script_detection.is_look_alike(ours.text) and any(
        map(str.islower, ours.text)
    )
    is_no_coincidence = len(theirs.text) > min(len(ours.text), COINCIDENT_LETTERS_MAX)
    if is_known and (_is_foreign(ours) or (is_small_look_alike and is_no_coincidence)):
        return True
    if script_detection.is_unambiguous(ours):
        return is_known and is_foreign_line and script_detection.is_look_alike(ours.text)
    return is_foreign_line or script_detection.is_transliterated(ours.text)


def _in_reading_order(tokens: Sequence[Token]) -> list[Token]:
    """The line runs as most of its letters do, and each run of the other direction is reversed."""
    is_reversed = is_right_to_left("".join(token.text for token in tokens))
    placed = sorted(tokens, key=lambda token: token.start, reverse=is_reversed)

    def is_opposed(token: Token) -> bool:
        return any(map(str.isalpha, token.text)) and is_right_to_left(token.text) != is_reversed

    ordered: list[Token] = []
    for opposed, run in groupby(placed, is_opposed):
        ordered += list(run)[:: -1 if opposed else 1]
    return ordered
