"""Compares single glyphs of a number with what OCR sees there.

OCR errs too, so only a difference that it does not make by itself counts against a glyph.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Final

from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.lines import Character
from pagemeter.engine.text_layer.words import Claim, LayerWord

# What OCR can be trusted to see, and what it would know if it were there.
_NUMBER_CHARACTERS: Final = frozenset("0123456789+-=<>%$€£¥±\xd7().,/")
_CHECKED: Final = re.compile(r"(?![_*§°·ª²³¹º'\"`^])[!-~\xa1-\xff€]")
_LOOKALIKES: Final = (
    *("0OoDQØø", "1lIi|!/[]j", "2Zz", "5Ss$", "6Gb", "8B&", "9gq", "7T"),
    *("xX\xd7", "-~", "([{", ")]}", "¥Y", "£Lf", "€EeC", "+t±", "<«", ">»", ",;"),
)


def is_checked(claim: Claim) -> bool:
    return bool(_CHECKED.fullmatch(claim.character))


def is_misshapen(claim: Claim) -> bool:
    """No digit is wider than tall and clear of the baseline, as `=` and `-` are."""
    left, bottom, right, top = claim.ink
    return claim.character.isdigit() and right - left > top - bottom and 4 * bottom > top


def find_contradictions(word: LayerWord, seen: Sequence[Character]) -> dict[Claim, str]:
    """The word's claims in whose place OCR is sure of another character, with that character."""
    seen = [character for character in seen if not character.text.isspace()]
    text = [character.text.replace("\u2212", "-").replace("\u2013", "-") for character in seen]
    if len(text) == len(word.text):
        places = {index: index for index in range(len(text))}
    else:
        changes = SequenceMatcher(None, list(word.text), text, autojunk=False).get_opcodes()
        places = {
            start + step: other + step
            for _, start, stop, other, other_stop in changes
            if stop - start == other_stop - other
            for step in range(stop - start)
        }
    return {
        claim: text[place]
        for index, claim in word.claims
        if (place := places.get(index)) is not None
        and seen[place].confidence >= Confidence.LIKELY
        and _contradicts(text[place], claim)
    }


def _contradicts(seen: str, claim: Claim) -> bool:
    claimed = claim.character
    if seen == claimed or seen not in _NUMBER_CHARACTERS or not is_checked(claim):
        return False
    if {seen, claimed} == {".", ","}:
        # OCR confuses these, but only a comma hangs well below the baseline.
        return (4 * -claim.ink.bottom > claim.ink.top - claim.ink.bottom) == (seen == ",")
    return not any(seen in alike and claimed in alike for alike in _LOOKALIKES)
